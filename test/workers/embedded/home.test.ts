import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defaultPayloadConverter } from '@temporalio/common';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { encryptingCodec } from '../../../workers/embedded/codec.ts';
import { dial, listen } from '../../../workers/embedded/control.ts';
import { payloadKey } from '../../../workers/embedded/home.ts';
import { lockHolder, takeLock } from '../../../workers/embedded/lock.ts';
import { SecretFolders } from '../../../workers/embedded/secret-folders.ts';
import { startServer } from '../../../workers/embedded/server.ts';

let home: string;
beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'keelson-'))));
afterEach(() => rmSync(home, { recursive: true }));

function put(path: string, content = '') {
  mkdirSync(join(home, path, '..'), { recursive: true });
  writeFileSync(join(home, path), content, { mode: 0o700 });
  return join(home, path);
}

test('the codec refuses plain payloads and those of another key', async () => {
  const codec = encryptingCodec(payloadKey(home));
  const plain = defaultPayloadConverter.toPayload({ inventory: 'hosts.ini' });
  const sealed = await codec.encode([plain]);
  expect(Buffer.from(sealed[0]!.data!).includes('hosts.ini')).toBe(false);
  expect(defaultPayloadConverter.fromPayload((await codec.decode(sealed))[0]!)).toEqual({ inventory: 'hosts.ini' });
  await expect(codec.decode([plain])).rejects.toThrow('keelson serve');
  await expect(encryptingCodec(randomBytes(32)).decode(sealed)).rejects.toThrow('not encrypted with the key');
});

test('a lost key is not replaced while its database exists', () => {
  put('embedded/temporal.db');
  expect(() => payloadKey(home)).toThrow('payload.key is missing');
});

test("a lock whose holder's process id now belongs to another process is taken over, once", () => {
  put('lock/7', JSON.stringify({ pid: process.pid, started: 'before the reboot' }));
  expect(lockHolder(home)).toBeUndefined();
  expect([takeLock(home), takeLock(home)]).toEqual([true, false]);
  expect(lockHolder(home)).toBe(process.pid);
});

test('another version of the server is not let at the database', async () => {
  put('embedded/temporal.db');
  put('embedded/server-version.json', JSON.stringify({ version: '1.29.1', binary: 'gone' }));
  const binary = put('temporal', '#!/bin/sh\necho "temporal version 1.7.0 (Server 1.31.0, UI 2.49.1)"\n');
  await expect(startServer({ home, form: 'embedded', binary })).rejects.toThrow(
    /server 1\.29\.1, and .* holds 1\.31\.0/,
  );
});

test('secrets go when their workflow has ended and no command is about to start it', async () => {
  for (const id of ['ended', 'running', 'claimed', 'unknown']) put(`${id}/password`);
  const folders = new SecretFolders(home, async (id) =>
    id === 'unknown' ? Promise.reject(new Error()) : id === 'running',
  );
  const command = {};
  folders.claim(command, 'claimed');
  await folders.sweep();
  expect(readdirSync(home)).toEqual(['claimed', 'running', 'unknown']);
  folders.release(command);
  await folders.sweep();
  expect(readdirSync(home)).toEqual(['running', 'unknown']);
});

test("a home too deep for a socket's path still has its socket", async () => {
  const deep = join(put(`${'deep/'.repeat(30)}file`), '..');
  const answer = { form: 'embedded' as const, address: 'here', errandQueue: '', runsOperations: false, differing: [] };
  expect(await dial(deep)).toBeUndefined();
  const server = await listen(deep, (_questions, reply) => reply(answer));
  const line = await dial(deep);
  expect(await line?.ask({ ask: 'describe' })).toEqual(answer);
  line?.close();
  server.close();
});
