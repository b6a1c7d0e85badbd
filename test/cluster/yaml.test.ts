import { expect, test } from 'vitest';
import { objectsOfManifest } from '../../cluster/addons/manifest.ts';
import { toYaml } from '../../cluster/yaml.ts';

const read = (value: string) =>
  [...objectsOfManifest(`{apiVersion: v1, kind: A, metadata: {name: a}, value: ${value}}`, 'a.yml')][0]!.value;

test.each([
  ['0o644', 420],
  ['-0O7', -7],
  ['0X1f', 31],
  ['0B11', 3],
  ['0_x1_0', 16],
  ['0644', 420],
])('%s is the number %d to Kubernetes, so as text it is quoted', (text, number) => {
  expect(read(text)).toBe(number);
  expect(toYaml({ value: text })).toBe(`value: "${text}"\n`);
});

test.each(['0bad', '0o8', '0XG', '0o'])('%s is text, and stays unquoted so that no file on a host changes', (text) => {
  expect(read(text)).toBe(text);
  expect(toYaml({ value: text })).toBe(`value: ${text}\n`);
});

test('a join token that is all digits stays text', () => {
  expect(toYaml({ token: '123456.1234567890123456' })).toBe('token: "123456.1234567890123456"\n');
});
