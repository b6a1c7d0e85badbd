import { createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Refused } from '../../cluster/problem.ts';

export interface PayloadKey {
  /** Made from the key, so that nobody has to name it and it tells nothing about it. */
  id: string;
  secret: Buffer;
}

const VARIABLE = 'KEELSON_PAYLOAD_KEYS';
const REMEDY = 'Make one with `openssl rand -base64 32`.';

function secretOf(word: string): Buffer | undefined {
  if (/^[\da-f]{64}$/i.test(word)) return Buffer.from(word, 'hex');
  return /^[\w+/-]{43}=?$/.test(word) ? Buffer.from(word, 'base64') : undefined;
}

function read(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    // The path stays out of the message: it may be the key, put in the wrong variable.
    throw new Refused(
      `The file that ${VARIABLE}_FILE names cannot be read (${(error as NodeJS.ErrnoException).code}).`,
    );
  }
}

/** The first key encrypts, and all of them decrypt. With none, payloads are not encrypted. */
export function payloadKeysIn(env: NodeJS.ProcessEnv): PayloadKey[] {
  const [value, file] = [env[VARIABLE], env[`${VARIABLE}_FILE`] || undefined];
  if (value && file) throw new Refused(`Both ${VARIABLE} and ${VARIABLE}_FILE are set. Keep one.`);
  if (!value && !file) return [];
  const refuse = (message: string, line?: number): never => {
    throw new Refused([{ severity: 'error', file: file ?? VARIABLE, line, message, remedy: REMEDY }]);
  };
  const keys = (file ? read(file) : (value ?? '')).split(/\r\n?|\n/).flatMap((text, index) =>
    (text.replace(/#.*/, '').match(/[^\s,]+/g) ?? []).map((word) => {
      const secret = secretOf(word) ?? refuse('A payload key is 32 bytes, in base64 or hex.', index + 1);
      return { id: createHmac('sha256', secret).update('keelson key id').digest('hex').slice(0, 8), secret };
    }),
  );
  return keys.length > 0 ? keys : refuse('It holds no key.');
}
