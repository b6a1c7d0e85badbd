import { generateKeyPairSync } from 'node:crypto';
import { afterEach, expect, test, vi } from 'vitest';
import { Secrets } from '../../activities/secrets.ts';
import { seal } from '../../cluster/sealed.ts';

afterEach(() => vi.unstubAllEnvs());

async function having(...values: string[]): Promise<Secrets> {
  const secrets = new Secrets({ inventory: 'hosts.ini' });
  values.forEach((value, index) => vi.stubEnv(`SECRET_${index}`, value));
  expect(await secrets.unseal(values.map((_value, index) => seal({ env: `SECRET_${index}` })))).toEqual(values);
  return secrets;
}

test('an opened secret is hidden as it is, inside JSON, and line by line', async () => {
  const secrets = await having('pa"ss$&word', 'first line\nsecond line');
  expect(secrets.hide('a pa"ss$&word b')).toBe('a (hidden) b');
  expect(secrets.hide(JSON.stringify({ key: 'pa"ss$&word' }))).toBe('{"key":"(hidden)"}');
  expect(secrets.hide('+first line\n+second line')).toBe('+(hidden)\n+(hidden)');
});

test('a secret that holds another is hidden whole', async () => {
  expect((await having('hunter2', 'hunter2-prod-9f3a')).hide('is hunter2-prod-9f3a')).toBe('is (hidden)');
});

test('join tokens, private keys and passwords in URLs are hidden though nobody opened them', async () => {
  const secrets = await having();
  const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString();
  expect(secrets.hide('--token abcdef.0123456789abcdef')).toBe('--token abcdef.(hidden)');
  expect(secrets.hide(key)).toBe('(hidden key)\n');
  expect(secrets.hide(key.slice(0, 50))).toBe('(hidden key)');
  expect(secrets.hide('https://me:p@ss@proxy:3128/a@b')).toBe('https://(hidden)@proxy:3128/a@b');
});

test('a secret that the worker lacks asks for a person, by name', async () => {
  await expect((await having()).unseal(seal({ env: 'NO_SUCH_SECRET' }))).rejects.toMatchObject({
    name: 'NeedsPerson',
    message: expect.stringContaining('NO_SUCH_SECRET'),
  });
});
