import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { Decrypter, generateIdentity, identityToRecipient } from 'age-encryption';
import { packTar } from 'modern-tar';
import { expect, test } from 'vitest';
import { Damaged, encrypterFor, openArchive, writeArchive } from '../../../activities/backup/archive.ts';
import { Refused } from '../../../cluster/problem.ts';
import { cutAfter, KEY_FILE, manifestOf, RECIPIENT, streamOf } from './sample.ts';

const SNAPSHOT = Buffer.alloc(150_000, 'etcd');
const KEYS = new Map([['pki/ca.key', 'the key, née secret\n']]);
const MANIFEST = manifestOf(SNAPSHOT, KEYS);

async function written(snapshot = streamOf(SNAPSHOT), recipients = [RECIPIENT]): Promise<Buffer> {
  return buffer(await writeArchive(await encrypterFor(recipients), MANIFEST, KEYS, snapshot));
}

async function read(source: Uint8Array | ReadableStream<Uint8Array>, keyFile = KEY_FILE) {
  const { manifest, keys, snapshot } = await openArchive(
    source instanceof Uint8Array ? streamOf(source) : source,
    keyFile,
  );
  return { manifest, keys, snapshot: await buffer(snapshot) };
}

async function forged(files: Record<string, string | Buffer>): Promise<Uint8Array> {
  const entries = Object.entries(files).map(([name, body]) => ({
    header: { name, size: Buffer.byteLength(body) },
    body,
  }));
  return (await encrypterFor([RECIPIENT])).encrypt(await packTar(entries));
}

const BACKUP = await written();

test('what is written is read back, by any of its recipients', async () => {
  const other = await generateIdentity();
  const bytes = await written(undefined, [RECIPIENT, await identityToRecipient(other)]);
  for (const key of [KEY_FILE, other]) {
    const { snapshot, ...rest } = await read(bytes, key);
    expect(rest).toEqual({ manifest: MANIFEST, keys: KEYS });
    expect(snapshot.equals(SNAPSHOT)).toBe(true);
  }
});

test('the backup of format 1 that the first release wrote still opens', async () => {
  const { manifest, keys, snapshot } = await read(readFileSync(new URL('fixtures/format-1.tar.age', import.meta.url)));
  expect(manifest).toMatchObject({
    clusterId: '0b0e8f5c-6f1d-4a52-9c3e-7d2a41c9e001',
    release: { kubernetes: '1.33.4', etcd: '3.5.16' },
    fixed: { 'the DNS domain': 'cluster.local' },
    etcd: { revision: 2 },
  });
  expect(keys.get('pki/etcd/ca.key')).toBe('Stands for etcd/ca.key.\n');
  expect(snapshot.includes('witness')).toBe(true);
});

test("the system's tar reads what is inside", async () => {
  const decrypter = new Decrypter();
  decrypter.addIdentity(/^AGE-.*/m.exec(KEY_FILE)![0]);
  const input = await decrypter.decrypt(BACKUP);
  expect(String(execFileSync('tar', ['-tf', '-'], { input }))).toBe('manifest.json\npki/ca.key\nsnapshot.db\n');
  expect(execFileSync('tar', ['-xOf', '-', 'snapshot.db'], { input }).equals(SNAPSHOT)).toBe(true);
});

test('a key file may have a byte-order mark, CRLF, blank lines and other keys', async () => {
  const keyFile = `\uFEFF${KEY_FILE}\n${await generateIdentity()}\n`.replaceAll('\n', '\r\n');
  expect((await read(BACKUP, keyFile)).keys).toEqual(KEYS);
});

test('a wrong key and a bad key are refused, and neither is quoted', async () => {
  await expect(read(BACKUP, await generateIdentity())).rejects.toThrow(/not encrypted to this identity/);
  const mistyped = (await generateIdentity()).slice(0, -1);
  for (const keyFile of [mistyped, RECIPIENT, '']) {
    const error = await read(BACKUP, keyFile).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Refused);
    expect(error.message).toMatch(/^The identity is not an age key file/);
  }
  await expect(encrypterFor([mistyped])).rejects.toThrow(/^Recipient 1 is not an age public key/);
  await expect(encrypterFor([])).rejects.toThrow(/always encrypted/);
});

test.each([0, 150, 200, 1000, 70_000, BACKUP.length - 500, BACKUP.length - 1])(
  'damage at byte %i is found',
  async (at) => {
    await expect(read(BACKUP.subarray(0, at))).rejects.toThrow(Damaged);
    const flipped = Buffer.from(BACKUP);
    flipped[at] ^= 1;
    await expect(read(flipped)).rejects.toThrow(Damaged);
  },
);

test.each([50, 100_000])('a store that fails after %i bytes is not taken for damage', async (at) => {
  const error = await read(cutAfter(BACKUP.subarray(0, at))).catch((thrown) => thrown);
  expect(error).not.toBeInstanceOf(Damaged);
  expect(error.message).toBe('The connection was cut.');
});

const whole = { 'manifest.json': JSON.stringify(MANIFEST), ...Object.fromEntries(KEYS), 'snapshot.db': SNAPSHOT };

test.each([
  ['another archive', { 'notes.txt': 'hello' }, /manifest.json is missing/],
  ['a later format', { 'manifest.json': '{"format": 2}' }, /format 2, from a newer Keelson/],
  ['a bad manifest', { 'manifest.json': JSON.stringify({ ...MANIFEST, clusterId: '../x' }) }, /"clusterId"/],
  ['a huge manifest', { 'manifest.json': ' '.repeat(2 ** 20 + 1) }, /too large/],
  ['another key', { ...whole, 'pki/ca.key': 'the key, née public\n' }, /ca.key does not have its digest/],
  ['another snapshot', { ...whole, 'snapshot.db': Buffer.alloc(SNAPSHOT.length) }, /snapshot.db does not have its/],
  ['an extra file', { ...whole, more: 'x' }, /more than its manifest lists/],
])('%s is not opened', async (_name, files, message) => {
  await expect(read(await forged(files))).rejects.toThrow(message);
});

test('a snapshot that arrives short, changed or cut off gives no backup', async () => {
  await expect(written(streamOf(SNAPSHOT.subarray(1)))).rejects.toThrow(/149999 bytes, not 150000/);
  await expect(written(streamOf(Buffer.alloc(SNAPSHOT.length)))).rejects.toThrow(/digest/);
  await expect(written(cutAfter(SNAPSHOT))).rejects.toThrow('The connection was cut.');
});

test('another kind of file is neither quoted nor read to its end', async () => {
  const endless = new ReadableStream({ pull: (controller) => controller.enqueue(Buffer.alloc(65_536, 'a')) });
  for (const source of [Buffer.from('password\n'), endless]) {
    await expect(read(source)).rejects.toThrow(/^it does not begin as an age file does$/);
  }
});

test('a backup opens in whatever pieces it comes', async () => {
  const large = Buffer.alloc(70_000, 'etcd');
  const bytes = await buffer(
    await writeArchive(await encrypterFor([RECIPIENT]), manifestOf(large), new Map(), streamOf(large)),
  );
  for (const size of [17, 2 ** 20]) {
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    expect((await read(ReadableStream.from(pieces))).snapshot.equals(large)).toBe(true);
  }
});
