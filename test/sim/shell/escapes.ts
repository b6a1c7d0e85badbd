import type { Bytes } from '../disk.ts';

const LETTERS: Record<string, string> = { a: '\x07', b: '\b', e: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

const ESCAPES = {
  /** `$'…'` and the format of `printf`. */
  c: /\\(x[\da-fA-F]{1,2}|[0-7]{1,3}|[abefnrtv\\'"?])/g,
  /** `%b` and `echo -e`. */
  echo: /\\(x[\da-fA-F]{1,2}|0?[0-7]{1,3}|[abefnrtv\\])/g,
};

export function unescaped(text: Bytes, style: keyof typeof ESCAPES): Bytes {
  if (!text.includes('\\')) return text;
  return text.replace(ESCAPES[style], (_, code: string) => {
    if (code.startsWith('x')) return String.fromCharCode(parseInt(code.slice(1), 16));
    return /^\d/.test(code) ? String.fromCharCode(parseInt(code, 8) & 0xff) : (LETTERS[code] ?? code);
  });
}
