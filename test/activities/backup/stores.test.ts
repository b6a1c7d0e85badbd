import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { absolutePlace, openStore } from '../../../activities/backup/store.ts';
import { Refused } from '../../../cluster/problem.ts';
import { cutAfter, streamOf } from './sample.ts';

const NAME = 'keelson-c-20260131T030000Z.tar.age';

test('a place means the same from any directory', () => {
  expect(['backups/', '/srv//b/', 's3://vault/prod/', 's3://vault'].map((one) => absolutePlace(one, '/ops'))).toEqual([
    '/ops/backups',
    '/srv/b',
    's3://vault/prod',
    's3://vault',
  ]);
});

describe('a folder', () => {
  function scratch(): string {
    const folder = mkdtempSync(join(tmpdir(), 'store-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    return folder;
  }

  test('is made as needed, for its owner alone', async () => {
    const folder = join(scratch(), 'a/b');
    const store = openStore(folder, {});
    await store.write(NAME, streamOf('bytes'));
    mkdirSync(join(folder, 'older'));
    expect([folder, join(folder, NAME)].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
    expect(await store.list()).toEqual([{ name: NAME, bytes: 5 }]);
    expect(await text(await store.read(NAME))).toBe('bytes');
    await store.remove(NAME);
    await store.remove(NAME);
    expect(await store.list()).toEqual([]);
  });

  test('keeps what it had when a write is cut off', async () => {
    const folder = scratch();
    const store = openStore(folder, {});
    await store.write(NAME, streamOf('whole'));
    await expect(store.write(NAME, cutAfter(Buffer.from('ha')))).rejects.toThrow('The connection was cut.');
    expect(readdirSync(folder)).toEqual([NAME]);
    expect(await text(await store.read(NAME))).toBe('whole');
  });

  test("loses what dead workers left, and keeps another backup's unfinished file", async () => {
    const folder = scratch();
    const [own, old, busy] = [NAME, 'keelson-old', 'keelson-busy'].map((name) => `.${name}.0123abcd.partial`);
    for (const name of [own, old, busy, 'old.partial']) writeFileSync(join(folder, name), '');
    for (const name of [old, 'old.partial']) utimesSync(join(folder, name), 0, 0);
    await openStore(folder, {}).write(NAME, streamOf('bytes'));
    expect(readdirSync(folder).sort()).toEqual([busy, NAME, 'old.partial']);
  });

  test('refuses a path that is not there, or is of the wrong kind', async () => {
    const folder = scratch();
    writeFileSync(join(folder, 'file'), '');
    mkdirSync(join(folder, 'inner'));
    const [store, inFile] = [openStore(folder, {}), openStore(join(folder, 'file'), {})];
    await expect(store.read(NAME)).rejects.toThrow(`cannot use ${folder}/${NAME} (ENOENT)`);
    await expect(store.read('inner')).rejects.toThrow(/is a folder/);
    await expect(inFile.write(NAME, streamOf(''))).rejects.toThrow(Refused);
  });
});

// test/e2e/backup.test.ts has a real server. This one gives the answers that it would not.
describe('S3', () => {
  afterEach(() => vi.unstubAllEnvs());

  async function answering(answer: (request: IncomingMessage) => [number, string]) {
    const requests: IncomingMessage[] = [];
    const server = createServer((request, response) => {
      requests.push(request);
      const [status, body] = answer(request);
      request.resume().on('end', () => response.writeHead(status, { etag: '"e"', connection: 'close' }).end(body));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const settings = { endpoint, region: 'eu-west-1', accessKey: 'given', secretKey: 'secret' };
    return { requests, settings, store: openStore('s3://vault/prod', settings) };
  }

  test('is listed through every page, without the prefix', async () => {
    const page = (name: string, more: boolean) =>
      `<ListBucketResult><IsTruncated>${more}</IsTruncated><NextContinuationToken>next</NextContinuationToken>` +
      `<Contents><Key>prod/${name}</Key><Size>3</Size><LastModified>2026-01-31T03:00:00Z</LastModified></Contents></ListBucketResult>`;
    const { store, requests } = await answering(({ url }) => [
      200,
      url?.includes('next') ? page('b', false) : page('a', true),
    ]);
    expect(await store.list()).toEqual(['a', 'b'].map((name) => ({ name, bytes: 3 })));
    expect(requests[0].url).toMatch(/^\/vault\/\?.*prefix=prod%2F/);
  });

  test.each([1000, 9 * 2 ** 20])('gets no object from content that is cut off after %i bytes', async (size) => {
    const begun = '<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>';
    const { store, requests } = await answering(() => [200, begun]);
    await expect(store.write(NAME, cutAfter(Buffer.alloc(size)))).rejects.toThrow('The connection was cut.');
    expect(requests.filter(({ url }) => !/\?uploads$|partNumber=/.test(url!))).toEqual([]);
  });

  test.each([
    [403, 'SignatureDoesNotMatch', true],
    [404, 'NoSuchKey', true],
    [400, 'RequestTimeout', false],
    [503, 'SlowDown', false],
  ])('answers %i %s, which is final: %s', async (status, code, final) => {
    const { store } = await answering(() => [status, `<Error><Code>${code}</Code><Message>No.</Message></Error>`]);
    const error = await store.read(NAME).catch((thrown) => thrown);
    expect(error.message).toMatch(new RegExp(`^Could not read s3://vault/prod/${NAME} at http.*${code}: No`));
    expect(error instanceof Refused).toBe(final);
  });

  test("takes the inventory's credentials or the environment's, and never half of each", async () => {
    const { store, settings, requests } = await answering(() => [204, '']);
    const { endpoint, region } = settings;
    const env = { AWS_ACCESS_KEY_ID: 'ambient', AWS_SECRET_ACCESS_KEY: 'other', AWS_SESSION_TOKEN: 'token' };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await store.remove(NAME);
    await openStore('s3://vault', { endpoint, region }).remove(NAME);
    const half = openStore('s3://vault', { endpoint, accessKey: 'given' });
    await expect(half.remove(NAME)).rejects.toThrow(/S3 needs credentials/);
    expect(
      requests.map(({ url, headers }) => [
        url,
        /=(\w+)/.exec(headers.authorization!)![1],
        headers['x-amz-security-token'],
      ]),
    ).toEqual([
      [`/vault/prod/${NAME}`, 'given', undefined],
      [`/vault/${NAME}`, 'ambient', 'token'],
    ]);
  });
});
