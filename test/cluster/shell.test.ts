import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sh, type Script } from '../../cluster/shell.ts';

const run = (script: Script) => execFileSync('bash', ['-euo', 'pipefail'], { input: script.source, encoding: 'utf8' });

const SPECIAL = ["'", '"', '\\', '$HOME', '${x}', '$(echo x)', '`echo x`', '*', '~', '!', '#', ';', ' ', '\n', '\r'];
const piece = fc.oneof(fc.constantFrom(...SPECIAL), fc.string({ unit: 'binary', maxLength: 3 }));
const word = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join('').replaceAll('\0', ''));
const words = ['', ...SPECIAL, ...fc.sample(word, { seed: 20263, numRuns: 300 })];
const printed = words.map((one) => `${one}\0`).join('');

test('any text reaches bash as one word, alone or in a list', () => {
  expect(run(sh`${words.map((one) => sh`printf '%s\0' ${one}`)}`)).toBe(printed);
  expect(run(sh`printf '%s\0' ${words}`)).toBe(printed);
});

test('a script survives being handed to another shell', () => {
  expect(run(sh`bash -c ${sh`printf '%s\0' ${words}`.source}`)).toBe(printed);
});

test("backslashes and bash's own braces arrive as typed, and an empty list is no word", () => {
  expect(run(sh`path=a/b; set -- ${[]} ${7}; printf '%s\n' "\${path##*/}" $# "$1"`)).toBe('b\n1\n7\n');
});

test('a NUL is refused, since bash would drop it', () => {
  expect(() => sh`echo ${'a\0b'}`).toThrow('NUL');
});
