// A cluster's life from a bundle with no server to download from, and then a cache that fetches once. Each test
// goes on from the one before.
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createServer, get as httpGet, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { sha256 } from '../../cluster/bundle/format.ts';
import { archiveOf, LOGIN, serveCharts } from '../addons/chart.ts';
import { expectNothingLeft, expectPodsToTalk, get, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const GATEWAY = '10.77.0.1';
const MANIFEST = 'application/vnd.docker.distribution.manifest.v2+json';
/** In the bundle, and run by no pod. */
const SPARE = 'docker.io/library/haproxy:lab';
const keelson = new Keelson();
const folder = mkdtempSync(join(tmpdir(), 'keelson-offline-'));

afterAll(async () => {
  await keelson.stop();
  rmSync(folder, { recursive: true });
});

/** Stands before the lab's file server and registry, notes who asks for what, and has some files of its own. */
async function frontDoor() {
  const requests: { from: string; path: string }[] = [];
  const own = new Map<string, string | Buffer>();
  const server = createServer(({ url = '', headers, socket }, response) => {
    const path = url.replace(/\?.*/, '');
    requests.push({ from: socket.remoteAddress ?? '', path });
    if (own.has(path)) return void response.end(own.get(path));
    const port = path.startsWith('/v2/') ? 5000 : 8080;
    httpGet({ host: GATEWAY, port, path, headers: { accept: headers.accept ?? '*/*' } }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    ).on('error', () => response.destroy());
  });
  await once(server.listen(0, GATEWAY).unref(), 'listening');
  const url = `http://${GATEWAY}:${(server.address() as AddressInfo).port}`;
  const vars = {
    dl_k8s_io_url: `${url}/dl.k8s.io`,
    github_url: `${url}/github.com`,
    containerd_registries_mirrors: ['registry.k8s.io', 'quay.io', 'docker.io'].map((prefix) => ({
      prefix,
      mirrors: [{ host: url, capabilities: ['pull', 'resolve'] }],
    })),
  };
  return { server, url, vars, requests, own };
}

function close(server: Server): void {
  server.close().closeAllConnections();
}

const images = async (host: number) => (await lab.on(host, 'ctr -n k8s.io images list --quiet')).split('\n');

const bundle = join(folder, 'site.tar');
const later = parse(readFileSync(lab.newerVars, 'utf8')).containerd_version;
const upgraded = ['-e', `containerd_version=${later}`];
let door: Awaited<ReturnType<typeof frontDoor>>;
let vars: object;
let inventory: string;

beforeAll(async () => {
  await lab.reset(4);
  door = await frontDoor();
  const charts = await serveCharts(GATEWAY, ['0.1.0']);
  // As most public images are named: by the digest of a list of platforms, of which a bundle holds only some.
  const reply = await fetch(`${door.url}/v2/busybox/manifests/lab`, { headers: { accept: MANIFEST } });
  const amd64 = { digest: reply.headers.get('docker-content-digest'), size: (await reply.arrayBuffer()).byteLength };
  const index = JSON.stringify({
    schemaVersion: 2,
    mediaType: 'application/vnd.docker.distribution.manifest.list.v2+json',
    manifests: Object.entries({ arm64: { digest: `sha256:${'0'.repeat(64)}`, size: 1 }, amd64 }).map(
      ([architecture, build]) => ({ mediaType: MANIFEST, ...build, platform: { os: 'linux', architecture } }),
    ),
  });
  const digest = sha256(index);
  const byDigest = `registry.k8s.io/busybox:lab@${digest}`;
  door.own.set(`/v2/busybox/manifests/${digest}`, index);
  const container = { name: 'sleep', image: byDigest, imagePullPolicy: 'Always', command: ['sleep', '9999'] };
  const labels = { app: 'everywhere' };
  door.own.set(
    '/everywhere.yaml',
    JSON.stringify({
      ...{ apiVersion: 'apps/v1', kind: 'DaemonSet', metadata: { name: 'everywhere' } },
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { terminationGracePeriodSeconds: 1, containers: [container] } },
      },
    }),
  );
  vars = {
    ...door.vars,
    kube_version: '1.32.3',
    keelson_health_timeout: 120,
    keelson_bundle_images: ['haproxy:lab', 'registry.k8s.io/etcd:3.5.16-0'],
    keelson_addons: [
      { name: 'everywhere', namespace: 'default', manifests: [`${door.url}/everywhere.yaml`] },
      { name: 'web', namespace: 'shop', chart: 'web', repository: `${charts.url}/charts`, ...LOGIN },
    ],
  };
  inventory = lab.inventory({ controlPlanes: [1], workers: [1], vars });
  const path = ['--from', 'containerd=1.7.24', '--to', '1.33.4', ...upgraded];
  await keelson.succeed('bundle', 'create', bundle, '-i', inventory, ...path);
  for (const { server } of [door, charts]) close(server);
  await lab.services('stop');
});

describe('with the file server and the registry stopped', () => {
  async function expectRefusal(file: string, reason: RegExp, ...args: string[]) {
    const { code, output } = await keelson.run('install', '--yes', '-i', inventory, '--bundle', file, ...args);
    expect([code, output]).toEqual([2, expect.stringMatching(reason)]);
    expect(await lab.on(1, 'ls -d /var/lib/keelson /var/cache/keelson 2>/dev/null || true')).toBe('');
  }

  test('a bundle with one changed byte, cut short, or without a release is refused before any host changes', async () => {
    const copy = join(folder, 'changed.tar');
    copyFileSync(bundle, copy);
    const [file, middle] = [await open(copy, 'r+'), statSync(copy).size >> 1];
    const { buffer } = await file.read(Buffer.alloc(1), 0, 1, middle);
    await file.write(Buffer.from([buffer[0] ^ 1]), 0, 1, middle);
    await file.close();
    await expectRefusal(copy, /changed\.tar is damaged/);
    truncateSync(copy, middle);
    await expectRefusal(copy, /is cut short/);
    rmSync(copy);
    await expectRefusal(bundle, /lacks kubeadm-1\.34\.3-amd64.*kube-proxy:v1\.34\.3/, '-e', 'kube_version=1.34.3');
  });

  test('it installs a cluster with a chart and a manifest, and a second plan is empty', async () => {
    await keelson.succeed('install', '--yes', '-i', inventory, '--bundle', bundle);
    expect(await nodes()).toMatchObject({ node1: { ready: true, kubelet: 'v1.32.3' } });
    expect((await get(1, 'daemonset everywhere')).status.numberReady).toBe(1);
    expect((await get(1, '-n shop deployment web')).status.availableReplicas).toBe(1);
    expect((await keelson.plan('-i', inventory, '--bundle', bundle)).changes).toEqual([]);
  });

  test('it upgrades the cluster and its runtime', async () => {
    await keelson.succeed('upgrade', '--yes', '-i', inventory, '--bundle', bundle, '--to', '1.33.4', ...upgraded);
    await keelson.record('upgradeCluster', 'upgrade-from-a-bundle');
    const node = { ready: true, cordoned: false, kubelet: 'v1.33.4', runtime: expect.stringContaining(later) };
    expect(await nodes()).toMatchObject({ node1: node });
    expect(JSON.parse(await lab.on(1, 'kubectl get --raw /version')).gitVersion).toBe('v1.33.4');
    await expectNothingLeft([1]);
  });

  test('it joins a host, named by the variable, and pods talk across nodes', async () => {
    vars = { ...vars, kube_version: '1.33.4', containerd_version: later };
    inventory = lab.inventory({ controlPlanes: [1], workers: [1, 2], vars: { ...vars, keelson_bundle: bundle } });
    await keelson.succeed('scale', '--yes', '-i', inventory);
    await until('the pod by digest', async () => (await get(1, 'daemonset everywhere')).status.numberReady === 2);
    await expectPodsToTalk(1, 2);
    expect((await keelson.plan('-i', inventory)).changes).toEqual([]);
  });

  test('apply brings back an image that a node has lost, and lets an earlier version go', async () => {
    const earlier = 'docker.io/library/haproxy:earlier';
    await lab.on(
      2,
      `images() { ctr -n k8s.io images "$@"; }
       images tag ${SPARE} ${earlier}; images remove ${SPARE}
       images label ${earlier} io.cri-containerd.pinned=pinned keelson.io/bundle=pinned`,
    );
    expect((await keelson.succeed('apply', '--yes', '-i', inventory)).output).toContain('load 1 image from the bundle');
    const pinned = await lab.on(2, `ctr -n k8s.io images list --quiet 'labels."io.cri-containerd.pinned"==pinned'`);
    expect(pinned.split('\n').filter((name) => name.includes('haproxy:'))).toEqual([SPARE]);
  });
});

describe('with a cache, and the servers back', () => {
  const cached = (more: object = {}) => {
    const cache = { download_run_once: true, download_cache_dir: join(folder, 'cache') };
    return lab.inventory({ controlPlanes: [1], workers: [1, 2, 3, 4], vars: { ...vars, ...cache, ...more } });
  };

  beforeAll(async () => {
    await lab.services('start');
    await once(door.server.listen(Number(new URL(door.url).port), GATEWAY), 'listening');
    door.requests.length = 0;
  });

  test('a control plane fetches each file and image once for two new hosts', async () => {
    await keelson.succeed('scale', '--yes', '-i', cached());
    expect(await nodes()).toMatchObject({ node3: { ready: true }, node4: { ready: true } });
    await until('the pod by digest', async () => (await get(1, 'daemonset everywhere')).status.numberReady === 4);
    const paths = door.requests.map(({ path }) => path);
    expect(paths).toEqual([...new Set(paths)]);
    expect(paths).toContain('/dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubelet');
    expect(paths).toContain('/v2/kube-proxy/manifests/v1.33.4');
    expect([...new Set(door.requests.map(({ from }) => from))]).toEqual([lab.address(1)]);
  });

  test('with download_localhost the worker fetches, once for all four', async () => {
    const archive = archiveOf({ crictl: '#!/bin/sh\necho crictl\n' });
    door.own.set('/crictl', archive);
    const crictl = { crictl_download_url: `${door.url}/crictl`, crictl_binary_checksum: sha256(archive) };
    await keelson.succeed(
      'apply',
      '--yes',
      '-i',
      cached({ ...crictl, download_localhost: true, keelson_addon_wait: false }),
    );
    expect(await Promise.all([1, 2, 3, 4].map((host) => lab.on(host, 'crictl')))).toEqual(Array(4).fill('crictl\n'));
    expect(door.requests.filter(({ path }) => path === '/crictl')).toEqual([{ from: GATEWAY, path: '/crictl' }]);
  });
});

test("a kubelet that is short of disk deletes an unused image, and spares the bundle's", async () => {
  const freed = 'registry.k8s.io/etcd:3.5.16-0';
  const config = parse(await lab.on(2, 'cat /var/lib/kubelet/config.yaml'));
  const pressed = {
    ...config,
    imageMinimumGCAge: '1s',
    evictionHard: { 'imagefs.available': '99%', 'nodefs.available': '0%' },
  };
  await lab.on(
    2,
    `ctr -n k8s.io images label ${freed} io.cri-containerd.pinned=
     cat >/var/lib/kubelet/config.yaml; systemctl restart kubelet`,
    { stdin: JSON.stringify(pressed) },
  );
  await until('a collection', async () => !(await images(2)).includes(freed), 45);
  // It goes through all unused images in one pass.
  await lab.on(2, 'sleep 3');
  expect(await images(2)).toContain(SPARE);
});
