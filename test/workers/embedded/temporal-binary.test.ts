import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findTemporal, TEMPORAL_VERSION } from '../../../workers/embedded/temporal-binary.ts';
import { startProxy } from '../../proxy-stand-in.ts';

const ARCHIVE = `temporal_cli_${TEMPORAL_VERSION}_${process.platform}_${process.arch.replace('x64', 'amd64')}.tar.gz`;

/** A machine with nothing on its PATH, and a mirror of the release on loopback. */
async function machine({ tampered = false } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'keelson-'));
  mkdirSync(join(root, 'bin'));
  const program = (path: string, body: string) => {
    writeFileSync(join(root, path), body, { mode: 0o755 });
    return join(root, path);
  };
  program('temporal', 'official');
  const archive = execFileSync('tar', ['-czf', '-', '-C', root, 'temporal']);
  const files = new Map<string | undefined, string | Buffer>([
    [
      `/v${TEMPORAL_VERSION}/checksums.txt`,
      `0  other.zip\r\n${createHash('sha256').update(archive).digest('hex')}  ${ARCHIVE}\r\n`,
    ],
    [`/v${TEMPORAL_VERSION}/${ARCHIVE}`, tampered ? Buffer.concat([archive, Buffer.of(0)]) : archive],
  ]);
  const requests: unknown[] = [];
  const mirror = createServer(({ url }, response) => {
    requests.push(url);
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url));
  }).listen(0, '127.0.0.1');
  await once(mirror, 'listening');
  onTestFinished(() => {
    mirror.close().closeAllConnections();
    rmSync(root, { recursive: true });
  });
  const KEELSON_TEMPORAL_MIRROR = `http://127.0.0.1:${(mirror.address() as AddressInfo).port}/`;
  return { root, program, requests, env: { PATH: join(root, 'bin'), XDG_CACHE_HOME: root, KEELSON_TEMPORAL_MIRROR } };
}

test('the setting comes before the PATH, and a wrong setting is not passed over', async () => {
  const { env, program, root, requests } = await machine();
  const onPath = program('bin/temporal', '');
  expect(await findTemporal(env)).toBe(onPath);
  expect(await findTemporal({ ...env, KEELSON_TEMPORAL_BIN: program('own', '') })).toBe(join(root, 'own'));
  await expect(findTemporal({ ...env, KEELSON_TEMPORAL_BIN: root })).rejects.toThrow('not an executable file');
  expect(requests).toEqual([]);
});

test('the release is fetched once', async () => {
  const { env, requests } = await machine();
  const path = await findTemporal(env);
  expect(readFileSync(path, 'utf8')).toBe('official');
  expect(await findTemporal(env)).toBe(path);
  expect(requests).toHaveLength(2);
});

test.each([
  ['', 2],
  ['127.0.0.1', 0],
])('with a proxy and NO_PROXY="%s", the release takes %i tunnels', async (NO_PROXY, tunnels) => {
  const [{ env }, proxy] = await Promise.all([machine(), startProxy()]);
  expect(readFileSync(await findTemporal({ ...env, http_proxy: proxy.address, NO_PROXY }), 'utf8')).toBe('official');
  expect(proxy.requests).toHaveLength(tunnels);
});

test('a wrong checksum leaves nothing behind, and the error says what to install', async () => {
  const { env, root } = await machine({ tampered: true });
  await expect(findTemporal(env)).rejects.toThrow(/should have.*micromamba is not on the PATH.*Install it/s);
  expect(readdirSync(join(root, 'keelson'))).toEqual([]);
});

test('micromamba is asked for the pinned version when the release cannot be had', async () => {
  const { env, program } = await machine({ tampered: true });
  program('bin/micromamba', '#!/bin/sh\n/bin/mkdir -p "$5/bin" && echo "$@" > "$5/bin/temporal"\n');
  expect(readFileSync(await findTemporal(env), 'utf8')).toContain(`-c conda-forge temporalio-cli=${TEMPORAL_VERSION}`);
});
