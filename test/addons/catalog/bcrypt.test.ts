import { expect, test } from 'vitest';
import { bcrypt, isHashOf } from '../../../cluster/addons/catalog/bcrypt.ts';

/** From libxcrypt. */
const HASHES: [string, string][] = [
  ['a', '$2a$05$CCCCCCCCCCCCCCCCCCCCC.crbyEJ0XFaJ9sONRyOTHdI7c4ZT.ndu'],
  ['', '$2b$04$abcdefghijklmnopqrstuubyCG3zY1GIXMyxfivm.ClDiInHzxjiq'],
  ['pässwörd 🔑', '$2b$06$0123456789ABCDEFGHIJKOk3o6qgVN1W61GSjGKvmRv/sCPUDGzRK'],
  [
    'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxyz',
    '$2y$04$ZYXWVUTSRQPONMLKJIHGFesQzP8Cx926jbQdq9JoThOLSNaJWgopW',
  ],
  ['correct horse', '$2a$10$......................nv4jBSA75t.uN3qW4leIgHZlQfUKZUi'],
];

test.each(HASHES)('knows the hash of %j, and of nothing else', (password, hash) => {
  expect(isHashOf(password, hash)).toBe(true);
  expect(isHashOf(`!${password}`, hash)).toBe(false);
});

test('writes the cost and the salt before the hash', () => {
  expect(bcrypt('correct horse', Buffer.alloc(32))).toBe(
    '$2a$10$......................nv4jBSA75t.uN3qW4leIgHZlQfUKZUi',
  );
});

test('spends no time on what is not a hash, or costs too much', () => {
  expect(isHashOf('a', '')).toBe(false);
  expect(isHashOf('a', `$2a$31$${'C'.repeat(53)}`)).toBe(false);
});
