import { createHash, createHmac } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { failure, setUp } from './fixture.ts';
import { newKey } from './loopback-server.ts';

const hostKey = newKey();
const KEY = hostKey.public;
const OTHER = newKey().public;
const hashed = (name: string) =>
  `|1|${btoa('s'.repeat(20))}|${createHmac('sha1', 's'.repeat(20)).update(name).digest('base64')}`;

test.each<[string, (name: string) => string]>([
  ['hashed', (name) => `${hashed(name)} ${KEY}`],
  ['in a list', (name) => `other,${name} ${KEY} a comment`],
  ['by wildcards', () => `[127.0.?.1]:* ${KEY}`],
  ['without the port', () => `127.0.0.1 ${KEY}`],
  ['beside an old one', (name) => `${name} ${OTHER}\n${name} ${KEY}`],
  ['by an editor on Windows', (name) => `\uFEFF${name}\t${KEY}\r\n\r\n# end\r\n`],
])('trusts a key recorded %s', async (_how, text) => {
  const { hello, write, login, server } = await setUp({ hostKeys: [hostKey] });
  const knownHostsFiles = [join(server.directory, 'absent'), write('second', text(`[127.0.0.1]:${login.port}`))];
  expect(await hello({ knownHostsFiles })).toBe('hello');
});

test('looks a host up by its alias', async () => {
  const { hello, write } = await setUp({ hostKeys: [hostKey] });
  expect(await hello({ knownHostsFiles: [write('aliases', `node1 ${KEY}`)], hostKeyAlias: 'Node1' })).toBe('hello');
});

test('asks for the type of key that is recorded', async () => {
  const { hello } = await setUp({ hostKeys: [newKey('ecdsa'), hostKey] });
  expect(await hello()).toBe('hello');
});

test('an unknown key stops with its fingerprint and the way to accept it', async () => {
  const { hello, write } = await setUp({ hostKeys: [hostKey] });
  const error = await failure(hello({ knownHostsFiles: [write('others', `*,!*127.0.0.1* ${KEY}\n#* ${KEY}`)] }));
  const digest = createHash('sha256')
    .update(Buffer.from(KEY.split(' ')[1]!, 'base64'))
    .digest('base64');
  expect(error).toContain(`SHA256:${digest.slice(0, -1)},`);
  expect(error).toMatch(/^NeedsPerson: .*`--accept-new-host-keys` or set `keelson_accept_new_host_keys: true`/);
});

test('an accepted key is recorded once, on a line of its own', async () => {
  const { hello, write, login } = await setUp({ hostKeys: [hostKey] });
  const file = write('new', `other ${OTHER}`);
  await Promise.all(['a', 'b'].map((user) => hello({ user, knownHostsFiles: [file], newHostKeys: 'accept' })));
  expect(readFileSync(file, 'utf8')).toBe(`other ${OTHER}\n[127.0.0.1]:${login.port} ${KEY.trim()}\n`);
});

test.each([
  ['has changed', `\n[127.0.0.1]:* ${OTHER}`],
  ['has changed', `\n[127.0.0.1]:* ${newKey('ecdsa').public}`],
  ['is revoked', `* ${KEY}\n@revoked * ${KEY}`],
])('a key that %s stops even where new ones are accepted', async (verdict, text) => {
  const { hello, write, server } = await setUp({ hostKeys: [hostKey] });
  const file = write('recorded', text);
  const error = await failure(hello({ knownHostsFiles: [file], newHostKeys: 'accept' }));
  expect(error).toMatch(new RegExp(`^NeedsPerson: .*${verdict}.*recorded:2`));
  expect([readFileSync(file, 'utf8'), server.seen.commands]).toEqual([text, []]);
});
