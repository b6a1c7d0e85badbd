import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import type { Shell } from './shell.ts';

const LETTERS: Record<string, string> = { e: 'errexit', u: 'nounset', f: 'noglob' };
const KNOWN = new Set([...Object.values(LETTERS), 'pipefail', 'nullglob', 'dotglob', 'globstar', 'inherit_errexit']);

export function setOption(shell: Shell, name: string, on: boolean): void {
  if (!KNOWN.has(name)) throw new NotSimulated(`bash: the option ${name}`);
  if (on) shell.options.add(name);
  else shell.options.delete(name);
}

/** Takes the flags of `set` or `bash` from the front of `args`. Gives those among `own` that it met. */
export function takeOptions(shell: Shell, args: Bytes[], own = ''): string {
  let met = '';
  while (/^[-+][a-zA-Z]/.test(args[0] ?? '')) {
    const [sign, ...letters] = args.shift() ?? '';
    for (const letter of letters) {
      if (own.includes(letter)) met += letter;
      else setOption(shell, (letter === 'o' ? args.shift() : LETTERS[letter]) ?? letter, sign === '-');
    }
  }
  return met;
}

/** A builtin's flags, described as for `getopts`, and what follows them. */
export function flagsOf(builtin: string, args: Bytes[], known: string): [Partial<Record<string, Bytes>>, Bytes[]] {
  const flags: Record<string, Bytes> = {};
  const rest = [...args];
  while (/^-./.test(rest[0] ?? '')) {
    let letters = rest.shift()?.slice(1) ?? '';
    if (letters === '-') break;
    while (letters !== '') {
      const letter = letters.charAt(0);
      if (!known.includes(letter)) throw new NotSimulated(`bash: ${builtin} -${letter}`);
      const takesValue = known.includes(`${letter}:`);
      flags[letter] = takesValue ? letters.slice(1) || (rest.shift() ?? '') : letter;
      letters = takesValue ? '' : letters.slice(1);
    }
  }
  return [flags, rest];
}
