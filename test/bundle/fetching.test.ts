import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { tarOf } from '../../activities/bundle/archive.ts';
import { Cache } from '../../activities/bundle/cache.ts';
import { pullChart } from '../../activities/bundle/charts.ts';
import { fetchFile } from '../../activities/bundle/files.ts';
import { fromHost, fromWorker } from '../../activities/bundle/http.ts';
import { pullImage } from '../../activities/bundle/registry.ts';
import { Remote } from '../../activities/remote.ts';
import { blobsOfImage, sha256 } from '../../cluster/bundle/format.ts';
import { archiveFiles } from '../../cluster/bundle/image-archive.ts';
import { fullName, parseImage } from '../../cluster/bundle/image-name.ts';
import { imagesIn, withoutPulls } from '../../cluster/bundle/pods.ts';
import { entry } from '../../cluster/bundle/tar.ts';
import { setUp as sshServer } from '../activities/ssh/fixture.ts';
import { LOGIN as READER, serveCharts } from '../addons/chart.ts';
import { internet, LOGIN } from './internet.ts';

const { signal } = new AbortController();
const has = (program: string) => spawnSync(program, ['--version']).status === 0;

async function setUp(way: 'the worker' | 'a host' = 'the worker') {
  const folder = mkdtempSync(join(tmpdir(), 'keelson-cache-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const [net, cache] = [await internet(), await Cache.open(folder)];
  const ssh = way === 'a host' ? await sshServer() : undefined;
  const host = ssh && new Remote({ name: 'cp1', login: ssh.login } as never, { shells: ssh.shells, signal });
  const http = host ? fromHost(async () => host, { no_proxy: '*' }) : fromWorker(signal);
  const line = { http, attempts: 1, validateCertificates: true, signal };
  const mirror = (url: string, capabilities = ['pull', 'resolve']) => ({
    url,
    capabilities,
    skipVerify: false,
    overridePath: false,
  });
  const pull = (
    name: string,
    { arch = 'amd64' as const, hosts = [mirror(net.url)], credentials = net.credentials } = {},
  ) =>
    pullImage(
      line,
      cache,
      { name, arch },
      { mirrors: [{ prefix: '_default', server: `${net.url}/none`, hosts }], credentials },
    );
  const file = (urls: string[], digest?: string) => {
    const checksumUrls = urls.map((url) => `${url}.sha256`);
    return fetchFile(
      line,
      cache,
      { program: 'tool', version: '1', fileName: 'tool-1', publishedName: 'tool', urls, checksumUrls, digest },
      {},
    );
  };
  return { folder, net, cache, line, mirror, pull, file };
}

describe.each(['the worker', ...(has('curl') ? ['a host' as const] : [])] as const)('through %s', (way) => {
  test('an image comes with a token, which does not follow a redirect, and each part once', async () => {
    const { net, cache, pull } = await setUp(way);
    const [image, ...same] = await Promise.all([1, 2, 3].map(() => pull('app:1')));
    expect(same).toEqual([image, image]);
    expect(image).toMatchObject({ name: 'docker.io/library/app:1', index: net.index('library/app:1') });
    expect(JSON.parse(String(await buffer(cache.read(image.config)))).architecture).toBe('amd64');
    expect(net.requests).toEqual([...new Set(net.requests)]);
  });

  test('a layer that runs past its size is cut off, and nothing of it is kept', async () => {
    const { net, cache, pull } = await setUp(way);
    const [config, layer] = [net.keep('config', { architecture: 'amd64' }), net.keep('layer', Buffer.from('small'))];
    net.own.set('/v2/library/app/manifests/1', JSON.stringify({ config, layers: [layer] }));
    net.own.set(layer.digest, Buffer.alloc(3 * 2 ** 20));
    await expect(pull('app:1')).rejects.toThrow('it is larger than 1 MiB');
    expect(readdirSync(join(cache.folder, 'partial'))).toEqual([]);
    net.own.set('/v2/library/app/manifests/2', JSON.stringify({ config: { ...config, size: 2 ** 30 } }));
    await expect(pull('app:2')).rejects.toThrow('has a part of more than 16 MiB');
  });

  test('URLs are tried in order, past one that is missing and one with other bytes', async () => {
    const { net, file } = await setUp(way);
    net.own.set('/a', null);
    const urls = ['a', 'b', 'c', 'd'].map((name) => `${net.url}/${name}`);
    await Promise.all([file(urls, sha256('/c')), file(urls, sha256('/c'))]);
    expect(net.requests).toEqual(['/a', '/b', '/c']);
  });
});

test("without a digest, a file is held to its publisher's checksum file", async () => {
  const { net, file } = await setUp();
  net.own.set('/good.sha256', `${sha256('/good').slice(7)}  tool\n`).set('/bad.sha256', 'f'.repeat(64));
  expect((await file([`${net.url}/good`])).digest).toBe(sha256('/good'));
  await expect(file([`${net.url}/bad`])).rejects.toThrow(`not sha256:${'f'.repeat(64)}`);
  await expect(file([`${net.url}/other`])).rejects.toThrow('gives no checksum');
});

test('a damaged file in the cache fails its read, and is then fetched anew', async () => {
  const { net, cache, file } = await setUp();
  const blob = await file([`${net.url}/a`], sha256('/a'));
  writeFileSync(cache.path(blob), '/b');
  await expect(buffer(cache.read(blob))).rejects.toThrow('was damaged');
  expect(String(await buffer(cache.read(await file([`${net.url}/a`], sha256('/a')))))).toBe('/a');
});

test('a cache that others can write to is refused', async () => {
  const { folder, cache } = await setUp();
  chmodSync(cache.folder, 0o777);
  await expect(Cache.open(folder)).rejects.toThrow('can be changed by other users');
});

test('a registry is not believed about a layer, a digest or an architecture', async () => {
  const { net, pull, mirror } = await setUp();
  const [index, single] = [net.index('library/app:1'), net.build('single', 'arm64')];
  net.own.set(`/v2/library/app/manifests/${index.digest}`, '{"manifests": []}');
  await expect(pull(`app@${index.digest}`)).rejects.toThrow('it has the digest');
  await expect(pull(`app@${single.digest}`)).rejects.toThrow('has no build for linux/amd64');
  const config = net.keep('config', { architecture: 'amd64' });
  const layer = net.keep('layer', Buffer.from('right'));
  net.own.set('/v2/library/app/manifests/2', JSON.stringify({ config, layers: [layer] })).set(layer.digest, 'wrong');
  await expect(pull('app:2')).rejects.toThrow(`not ${layer.digest}`);
  await expect(pull('app:3', { credentials: [] })).rejects.toThrow('HTTP 401');
  await expect(pull('app:4', { hosts: [mirror(net.url, ['pull'])] })).rejects.toThrow('cannot be had');
});

test('a chart comes from a repository by its range, and from a registry', async () => {
  const { net, line, cache } = await setUp();
  const { url, server, files } = await serveCharts('127.0.0.1', ['0.1.0', '0.2.0']);
  onTestFinished(() => server.close().closeAllConnections());
  const none = { mirrors: [{ prefix: '_default', server: net.url, hosts: [] }], credentials: net.credentials };
  const web = {
    release: 'web',
    namespace: 'shop',
    values: {},
    chart: 'web',
    repository: `${url}/charts`,
    credentials: READER,
  };
  const digest = sha256(files.get('/charts/web-0.1.0.tgz')!);
  expect(await pullChart(line, cache, { ...web, version: '>=0.1.0, <0.2.0' }, none)).toMatchObject({
    version: '0.1.0',
    digest,
  });
  expect((await pullChart(line, cache, web, none)).version).toBe('0.2.0');
  await expect(pullChart(line, cache, { ...web, version: '9.9.9' }, none)).rejects.toThrow('no such chart and version');

  const layer = net.keep(
    'application/vnd.cncf.helm.chart.content.v1.tar+gzip',
    files.get('/charts/web-0.1.0.tgz') as Buffer,
  );
  net.own.set('/v2/charts/web/manifests/0.1.0_a', JSON.stringify({ config: net.keep('config', {}), layers: [layer] }));
  const inRegistry = { ...web, chart: `oci://${net.host}/charts/web`, repository: undefined, credentials: LOGIN };
  expect(
    await pullChart(line, cache, { ...inRegistry, version: '0.1.0+a' }, { ...none, credentials: [] }),
  ).toMatchObject({ digest });
});

test.skipIf(!has('skopeo'))("skopeo reads a host's archive as Docker's and as an OCI layout", async () => {
  const { folder, cache, pull } = await setUp();
  const image = await pull('app:1', { arch: (process.arch === 'arm64' ? 'arm64' : 'amd64') as never });
  const first = Buffer.concat(Object.entries(archiveFiles(image)).map(([name, text]) => entry(name, text)));
  const path = join(folder, 'image.tar');
  writeFileSync(path, await buffer(tarOf(first, blobsOfImage(image), cache)));
  for (const [index, source] of [`docker-archive:${path}`, `oci-archive:${path}:${image.name}`].entries()) {
    execFileSync('skopeo', ['--insecure-policy', 'copy', '--quiet', source, `dir:${join(folder, `${index}`)}`]);
    expect(readFileSync(join(folder, `${index}`, 'manifest.json'), 'utf8')).toContain(image.config.digest);
  }
});

test('names are read as runtimes read them', () => {
  const digest = sha256('');
  const names = [
    'nginx',
    'me/app:1',
    'index.docker.io/nginx:1',
    'localhost/app',
    '[::1]:5000/a/b:1',
    `quay.io/a:1@${digest}`,
  ];
  expect(names.map(fullName)).toEqual([
    ...['docker.io/library/nginx:latest', 'docker.io/me/app:1', 'docker.io/library/nginx:1', 'localhost/app:latest'],
    ...['[::1]:5000/a/b:1', `quay.io/a@${digest}`],
  ]);
  expect(['', 'a b', 'a/B', 'a@sha256:1', '<none>:<none>'].map(parseImage).filter(Boolean)).toEqual([]);
});

test('containers are found in any kind, and none is left insisting on a pull', () => {
  const containers = [{ image: 'a' }, { image: 'b:1' }, { image: 'c:1', imagePullPolicy: 'Always' }];
  const objects = [{ kind: 'CronJob', spec: { jobTemplate: { spec: { template: { spec: { containers } } } } } }];
  expect(imagesIn(objects)).toEqual(['a', 'b:1', 'c:1']);
  expect(JSON.stringify(withoutPulls(objects)).match(/"image":"[^"]+","imagePullPolicy":"IfNotPresent"/g)).toHaveLength(
    2,
  );
});
