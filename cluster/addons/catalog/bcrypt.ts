/** bcrypt, the only form in which Argo CD takes a password. Node has none. */

const ALPHABET = './ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789';
const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';
const SUBKEYS = 18;
const STATE_WORDS = SUBKEYS + 4 * 256;

/** Each step doubles the work, and a hash that is checked comes from the cluster. */
const HIGHEST_COST = 12;

function translated(text: string, from: string, to: string): string {
  return text.replace(/./g, (letter) => to[from.indexOf(letter)] ?? '');
}

/** Blowfish starts from the fraction of pi, here by Machin's formula. */
function fractionOfPi(): Int32Array {
  const spare = 64n;
  const one = 1n << (BigInt(STATE_WORDS * 32) + spare);
  const arctanOfInverse = (x: bigint): bigint => {
    let sum = 0n;
    for (let power = one / x, n = 1n; power !== 0n; power /= -x * x, n += 2n) sum += power / n;
    return sum;
  };
  const digits = ((16n * arctanOfInverse(5n) - 4n * arctanOfInverse(239n)) >> spare).toString(16).slice(1);
  return wordsOf(Buffer.from(digits, 'hex'), STATE_WORDS);
}

/** Repeats the bytes as often as it takes. */
function wordsOf(bytes: Buffer, count: number): Int32Array {
  const filled = Buffer.alloc(count * 4, bytes);
  return Int32Array.from({ length: count }, (_, index) => filled.readInt32BE(index * 4));
}

function encipher(state: Int32Array, block: Int32Array): void {
  let left = block[0] ?? 0;
  let right = block[1] ?? 0;
  for (let round = 0; round < 16; round++) {
    const half = left ^ (state[round] ?? 0);
    const sum = (state[SUBKEYS + (half >>> 24)] ?? 0) + (state[SUBKEYS + 256 + ((half >>> 16) & 255)] ?? 0);
    left =
      right ^ ((sum ^ (state[SUBKEYS + 512 + ((half >>> 8) & 255)] ?? 0)) + (state[SUBKEYS + 768 + (half & 255)] ?? 0));
    right = half;
  }
  block[0] = right ^ (state[17] ?? 0);
  block[1] = left ^ (state[16] ?? 0);
}

function expand(state: Int32Array, key: Int32Array, salt?: Int32Array): void {
  key.forEach((word, index) => (state[index] = (state[index] ?? 0) ^ word));
  const block = new Int32Array(2);
  for (let index = 0; index < STATE_WORDS; index += 2) {
    if (salt) block.forEach((word, half) => (block[half] = word ^ (salt[(index + half) % 4] ?? 0)));
    encipher(state, block);
    state.set(block, index);
  }
}

let initialState: Int32Array | undefined;

/** Takes the first 16 bytes of the salt, and the first 72 of the password. */
export function bcrypt(password: string, salt: Buffer, cost = 10): string {
  const saltBytes = salt.subarray(0, 16);
  const [key, saltWords] = [wordsOf(Buffer.from(`${password}\0`), SUBKEYS), wordsOf(saltBytes, SUBKEYS)];
  const state = (initialState ??= fractionOfPi()).slice();
  expand(state, key, saltWords);
  for (let round = 0; round < 2 ** cost; round++) {
    expand(state, key);
    expand(state, saltWords);
  }
  const words = wordsOf(Buffer.from('OrpheanBeholderScryDoubt'), 6);
  for (let round = 0; round < 64; round++) for (const start of [0, 2, 4]) encipher(state, words.subarray(start));
  const hash = Buffer.alloc(24);
  words.forEach((word, index) => hash.writeInt32BE(word, index * 4));
  const parts = [saltBytes, hash.subarray(0, 23)].map((part) => translated(part.toString('base64'), BASE64, ALPHABET));
  return `$2a$${String(cost).padStart(2, '0')}$${parts.join('')}`;
}

export function isHashOf(password: string, hash: string): boolean {
  const [, cost, salt] = /^\$2[aby]\$(\d\d)\$([./A-Za-z\d]{22})[./A-Za-z\d]{31}$/.exec(hash) ?? [];
  if (salt === undefined || Number(cost) > HIGHEST_COST) return false;
  const again = bcrypt(password, Buffer.from(translated(salt, ALPHABET, BASE64), 'base64'), Number(cost));
  return again.slice(-31) === hash.slice(-31);
}
