// A custom network, a chart, tools, and every family's cases. Each test goes on from the one before.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { at } from '../../cluster/settings.ts';
import { Bench } from '../addons/bench.ts';
import { archiveOf, LOGIN, serveCharts, type Mirror } from '../addons/chart.ts';
import { allCases } from '../addons/families.ts';
import { HAS_UPSTREAM, UPSTREAM } from '../addons/rendered.ts';
import { expectNoSecrets, expectNothingLeft, expectPodsToTalk, get, nodes, processIds } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const VERSION = '1.34.3';
const NETWORK = join(import.meta.dirname, 'bridges.yml.j2');
const PASSWORD = 'what the pages need';

const cases = await allCases();
const keelson = new Keelson();
let mirror: Mirror;

function inventory(vars: object = {}): string {
  const all = {
    kube_version: VERSION,
    kube_network_plugin: 'custom_cni',
    custom_cni_manifests: [NETWORK],
    bridge_mtu: 1400,
  };
  return lab.inventory({ controlPlanes: [1], workers: [1, 2], vars: { ...all, keelson_health_timeout: 120, ...vars } });
}

function chart(version: string, values: object): object {
  const web = { name: 'web', namespace: 'shop', chart: 'web', repository: `${mirror.url}/charts`, ...LOGIN };
  return { keelson_addons: [{ ...web, version, values: { password: PASSWORD, ...values } }] };
}

const apply = (vars: object = {}) => keelson.succeed('apply', '--yes', '-i', inventory(vars));
const changes = async (vars: object = {}, ...args: string[]) =>
  (await keelson.plan('-i', inventory(vars), ...args)).changes;
const names = async (what: string) => (await lab.on(1, `kubectl get ${what} -o name`)).split('\n').filter(Boolean);
const page = () => lab.on(1, 'kubectl exec client -- timeout 4 wget -qO- http://web.shop.svc.cluster.local');

beforeAll(async () => {
  await lab.reset(2);
  mirror = await serveCharts('10.77.0.1', ['0.1.0', '0.2.0']);
  await apply();
  await keelson.record('applyCluster', 'install-with-a-network');
});
afterAll(() => keelson.stop());

test('pods talk across nodes over a custom manifest, and a second plan is empty', async () => {
  expect(Object.values(await nodes()).map(({ ready }) => ready)).toEqual([true, true]);
  await expectPodsToTalk(1, 2);
  expect((await get(1, 'pod server')).status.podIP).toMatch(/^10\.233\.101\./);
  expect(await changes()).toEqual([]);
});

test('a chart is installed once, though the worker is killed under Helm, and its pods run', async () => {
  const vars = chart('0.1.0', { pause: 8 });
  const inHook = () => until("Helm's hook", async () => (await names('jobs -n shop')).length > 0);
  const outcome = await keelson.throughCrashes(['apply', '--yes', '-i', inventory(vars)], [inHook]);
  expect(outcome.code, outcome.output).toBe(0);
  expect((await get(1, '-n shop deployment web')).status.availableReplicas).toBe(1);
  expect(await until('the page', page, 30)).toBe('hello 0.1.0\n');
  expect(await names('secrets -n shop -l owner=helm')).toEqual(['secret/sh.helm.release.v1.web.v1']);
  expect(await changes(vars)).toEqual([]);
  await expectNothingLeft([1, 2]);
  expect(
    await lab.on(1, 'ls -d /usr/local/bin/helm /run/keelson-helm-* /var/lib/keelson/jobs/helm-* 2>/dev/null || true'),
  ).toBe('');
});

test('status reports a hand edit, and --limit to a worker leaves it', async () => {
  const vars = chart('0.1.0', { pause: 8 });
  await lab.on(1, 'kubectl -n shop scale deployment web --replicas 0');
  const { drift } = JSON.parse((await keelson.succeed('status', '--json', '-i', inventory(vars))).stdout);
  expect(drift).toMatchObject([{ action: 'configure web 0.1.0', reason: 'it was edited by hand' }]);
  expect(await changes(vars, '--limit', 'node2')).toEqual([]);
});

test('the chart is upgraded, the network takes a new setting, and hosts get tools, with no restart', async () => {
  const sha256 = (path: string) => createHash('sha256').update(mirror.files.get(path)!).digest('hex');
  for (const name of ['crictl', 'nerdctl'])
    mirror.files.set(`/${name}`, archiveOf({ [name]: `#!/bin/sh\necho ${name}\n` }));
  const before = await processIds(2);
  const vars = {
    ...chart('0.2.0', { greeting: 'welcome', replicas: 2 }),
    bridge_mtu: 1300,
    helm_enabled: true,
    ...{ crictl_download_url: `${mirror.url}/crictl`, crictl_binary_checksum: sha256('/crictl') },
    ...{ nerdctl_download_url: `${mirror.url}/nerdctl`, nerdctl_archive_checksum: sha256('/nerdctl') },
  };
  expect((await apply(vars)).output).toContain('take web 0.1.0 to 0.2.0');
  await keelson.record('applyCluster', 'upgrade-a-chart');
  expect((await get(1, '-n shop deployment web')).status).toMatchObject({ updatedReplicas: 2, availableReplicas: 2 });
  await until('the new page', async () => (await page()) === 'welcome 0.2.0\n', 30);
  expect(await names('-n shop configmap old --ignore-not-found')).toEqual([]);
  expect(await lab.on(2, 'cat /etc/cni/net.d/10-bridges.conflist')).toContain('"mtu": 1300');
  expect(await lab.on(1, 'helm list -n shop')).toMatch(/deployed\s+web-0\.2\.0/);
  expect(await lab.on(2, 'crictl; nerdctl; head -n 1 /etc/crictl.yaml')).toMatch(/^crictl\nnerdctl\nruntime-endpoint/);
  expect(await processIds(2)).toEqual(before);
  expect(await changes(vars)).toEqual([]);
});

test('the chart and the tools are removed, and CRDs and volumes stay', async () => {
  await apply({ bridge_mtu: 1300 });
  expect(await names('-n shop deployments,services,secrets')).toEqual([]);
  expect(await names('-n shop pvc')).toEqual(['persistentvolumeclaim/data', 'persistentvolumeclaim/old-data']);
  expect(await names('crds')).toHaveLength(2);
  expect(await lab.on(1, 'ls /usr/local/bin/{helm,crictl,nerdctl} /etc/crictl.yaml 2>/dev/null || true')).toBe('');
  expectNoSecrets(await keelson.everythingKept(), [PASSWORD, LOGIN.password]);
});

describe.skipIf(!HAS_UPSTREAM)(`with the makers' manifests, which must be in ${UPSTREAM}`, () => {
  const kubeconfig = join(keelson.home, 'admin.conf');
  const benchWith = (files?: Record<string, string>) => new Bench(kubeconfig, { files, patienceSeconds: 120 });

  beforeAll(async () => {
    process.env.KUBEBUILDER_ASSETS = lab.programs(VERSION);
    writeFileSync(kubeconfig, (await keelson.succeed('kubeconfig', '-i', inventory())).stdout);
    // Their images are not here, and so most of their pods need not even be placed.
    await lab.on(1, 'kubectl cordon node1 node2');
  });

  test('the CLI applies two from a mirror, plans nothing more, and prunes them', async () => {
    for (const path of [
      'argoproj/argo-cd/v2.14.21/manifests/install.yaml',
      'metallb/metallb/v0.13.9/config/manifests/metallb-native.yaml',
    ]) {
      mirror.files.set(`/raw/${path}`, readFileSync(join(UPSTREAM, 'raw.githubusercontent.com', path)));
    }
    const base = { bridge_mtu: 1300, keelson_addon_wait: false, keelson_github_raw_url: `${mirror.url}/raw` };
    const pools = { address_pools: { lan: { ip_range: ['10.77.0.200-10.77.0.210'] } }, layer2: ['lan'] };
    const vars = {
      ...base,
      ...{ argocd_enabled: true, argocd_version: '2.14.21' },
      ...{ metallb_enabled: true, metallb_version: '0.13.9', metallb_config: pools },
    };
    await apply(vars);
    expect(await names('-n metallb-system ipaddresspools')).toEqual(['ipaddresspool.metallb.io/lan']);
    mirror.files.clear();
    expect(await changes(vars)).toEqual([]);
    await apply(base);
    await until('their namespaces to go', async () => !/argocd|metallb/.test((await names('namespaces')).join()));
  });

  test('a live Calico pool with block size 24 keeps it', async () => {
    const [bench, calico] = [benchWith(), { kube_network_plugin: 'calico', calico_version: '3.31.7' }];
    await bench.clear();
    await bench.apply(calico);
    await bench.apply({});
    const pool = 'ippools.crd.projectcalico.org/default-pool';
    const { apiVersion, kind, spec } = (await bench.get(pool))!;
    expect(spec).toMatchObject({ blockSize: 26 });
    await bench.kubectl(['delete', pool]);
    await bench.kubectl(['create', '-f-'], {
      apiVersion,
      kind,
      metadata: { name: 'default-pool' },
      spec: { ...(spec as object), blockSize: 24 },
    });
    await bench.prove(calico, async () => {
      expect(at(await bench.get(pool), 'spec', 'blockSize')).toBe(24);
      const { problems } = await bench.plan({ ...calico, calico_pool_blocksize: 26 });
      expect(problems).toMatchObject([
        { severity: 'error', message: expect.stringContaining('keeps its block size of 24') },
      ]);
    });
    expect(at(await bench.get(pool), 'spec', 'blockSize')).toBe(24);
  });

  test.for([...new Set(cases.map(({ family }) => family))])(
    'each case of %s is accepted, stays as it is, and is pruned',
    async (name) => {
      for (const { title, vars, files } of cases.filter(({ family }) => family === name)) {
        await benchWith().clear();
        await expect.soft(benchWith(files).prove(vars), title).resolves.toBeUndefined();
      }
    },
  );
});

test("reset takes the network's configuration from the hosts", async () => {
  await keelson.succeed('reset', '--yes', '-i', inventory());
  for (const node of [1, 2]) expect(await lab.on(node, 'ls -A /etc/cni/net.d; ip -o link')).not.toMatch(/bridges|cni0/);
});
