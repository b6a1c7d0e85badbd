import { float } from '../jinja/values.ts';
import type { Key, WholeFloat } from '../jinja/values.ts';
import { integer } from '../written.ts';

const spellings = (words: string, value: Key): [string, Key][] =>
  words
    .split(' ')
    .flatMap((word) =>
      [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)].map((one): [string, Key] => [
        one,
        value,
      ]),
    );

const WORDS = new Map([
  ...spellings('yes true on', true),
  ...spellings('no false off', false),
  ...spellings('null ~ ', null),
]);
const INTEGER = /^[-+]?(0b_*[01][01_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*|0x_*[\da-fA-F][\da-fA-F_]*)$/;
const FLOAT = /^([-+]?\d[\d_]*\.[\d_]*([eE][-+]\d+)?|\.\d[\d_]*([eE][-+]\d+)?|[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*)$/;

/** Types an unquoted scalar by YAML 1.1 as PyYAML reads it: `y` and `1e3` are text, `0640` is octal, `1:30` is 90. */
export function plainScalar(text: string): Key | WholeFloat {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  const sign = text.startsWith('-') ? -1 : 1;
  const parts = (): string[] => text.replace(/^[-+]|_/g, '').split(':');
  if (INTEGER.test(text)) {
    const digits = text.includes(':') ? parts() : parts().map((part) => part.replace(/^0(?=\d)/, '0o'));
    return integer(BigInt(sign) * digits.reduce((total, part) => total * 60n + BigInt(part), 0n));
  }
  if (FLOAT.test(text)) return float(sign * parts().reduce((total, part) => total * 60 + Number(part), 0));
  if (/^[-+]?\.(inf|Inf|INF)$/.test(text)) return sign * Infinity;
  return /^\.(nan|NaN|NAN)$/.test(text) ? NaN : text;
}

export function jsonScalar(text: string): Key | WholeFloat {
  if (/^-?\d+$/.test(text)) return integer(BigInt(text));
  const value = JSON.parse(text) as Key;
  return typeof value === 'number' ? float(value) : value;
}
