import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import type { JsonObject } from '../../../cluster/json.ts';
import { BUILT, site, vaulted } from '../../inventory/site.ts';
import { HAS_UPSTREAM, rendered, type Made, type RenderSetting } from '../rendered.ts';
import { KUBE_ROUTER } from './cases.ts';
import { containerOf, documentOf, liveConfig, templateOf } from './workloads.ts';

const [WORKLOAD, CONFIG] = ['DaemonSet/kube-router', 'ConfigMap/kube-router-cfg'];
const ON = { kube_network_plugin: 'kube-router' };

/** The parts that Keelson edits. */
const SMALL = `
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-router-cfg, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-router, namespace: kube-system}
spec: {template: {spec: {containers: [{name: kube-router}], initContainers: [{name: install-cni}]}}}
`;
const router = (vars: object, setting: RenderSetting = {}) =>
  rendered('kube-router', { ...ON, ...vars }, { upstream: SMALL, ...setting });
const argsOf = (made: Made) => containerOf(made.get(WORKLOAD), 'kube-router').args as string[];
const node = (name: string): JsonObject => ({ apiVersion: 'v1', kind: 'Node', metadata: { name } });

describe.skipIf(!HAS_UPSTREAM)("from its maker's manifest", () => {
  it('has a tagged image, and needs nothing of kube-proxy', async () => {
    const made = await rendered('kube-router', { ...KUBE_ROUTER, kube_router_enable_dsr: true });
    const workload = made.get(WORKLOAD);
    const image = { image: 'docker.io/cloudnativelabs/kube-router:v2.1.1', imagePullPolicy: 'IfNotPresent' };
    expect(templateOf(workload).spec).toMatchObject({ containers: [image], initContainers: [image], hostIPC: true });
    expect(JSON.stringify(workload)).not.toContain('kube-proxy');
    expect(containerOf(workload, 'kube-router').volumeMounts).toMatchObject(
      ['/lib/modules', '/etc/cni/net.d', '/run/xtables.lock', '/etc/kube-router', '/run/containerd'].map(
        (mountPath) => ({ mountPath }),
      ),
    );
  });
});

it('routes and enforces policies beside kube-proxy, by default', async () => {
  expect(argsOf(await router({}))).toEqual([
    '--run-router=true',
    '--run-firewall=true',
    '--run-service-proxy=false',
    '--bgp-graceful-restart=true',
    '--kubeconfig=/etc/kube-router/kubeconfig',
    '--service-cluster-ip-range=10.233.0.0/18',
  ]);
  expect((await site({ ...BUILT, ...ON })).cluster.kubeProxy).toMatchObject({ mode: 'ipvs' });
});

it('replaces kube-proxy, and then reaches the API without a Service', async () => {
  const vars = { kube_router_run_service_proxy: true, loadbalancer_apiserver_port: 8443 };
  expect((await site({ ...BUILT, ...ON, ...vars })).cluster.kubeProxy).toBeUndefined();
  const made = await router(vars);
  expect(documentOf(made.get(CONFIG), 'kubeconfig').clusters).toMatchObject([
    { cluster: { server: 'https://127.0.0.1:8443' } },
  ]);
  expect(made.problems).toMatchObject([
    { severity: 'warning', remedy: expect.stringContaining('--loadbalancer-ip-range') },
  ]);
  const decided = await router({ ...vars, kube_router_extra_args: ['--strict-external-ip-validation=false'] });
  expect(decided.problems).toEqual([]);
});

it('warns when Services change hands', async () => {
  const live = [(await router({ kube_router_run_service_proxy: true })).get(WORKLOAD)];
  expect((await router({}, { live })).problems).toMatchObject([{ message: expect.stringContaining('Services pass') }]);
  expect((await router({}, { live: [(await router({})).get(WORKLOAD)] })).problems).toEqual([]);
});

it('peers with routers, in both families', async () => {
  const made = await router({
    ipv6_stack: true,
    kube_apiserver_node_port_range: '20000-22767',
    kube_router_cluster_asn: 64512,
    kube_router_peer_router_ips: '192.0.2.1,192.0.2.2',
    kube_router_peer_router_asns: [65000, 65001],
    kube_router_peer_router_ports: null,
    kube_router_advertise_loadbalancer_ip: true,
  });
  expect(argsOf(made).slice(4)).toEqual([
    '--advertise-loadbalancer-ip=true',
    '--cluster-asn=64512',
    '--peer-router-ips=192.0.2.1,192.0.2.2',
    '--peer-router-asns=65000,65001',
    '--kubeconfig=/etc/kube-router/kubeconfig',
    '--service-cluster-ip-range=10.233.0.0/18,fd85:ee78:d8a6:8607::1000/116',
    '--service-node-port-range=20000-22767',
    '--enable-ipv6=true',
  ]);
});

it("lets an extra argument take the place of Keelson's", async () => {
  const args = argsOf(await router({ kube_router_extra_args: ['--service-cluster-ip-range=10.0.0.0/8'] }));
  expect(args.filter((word) => word.includes('cluster-ip-range'))).toEqual(['--service-cluster-ip-range=10.0.0.0/8']);
});

it.each([
  [{ kube_router_peer_router_ips: '192.0.2.1,192.0.2.2', kube_router_peer_router_asns: 65000 }, 'has 1 entries'],
  [{ kube_router_peer_router_ips: 'router' }, 'IP address'],
  [{ kube_router_annotations_all: ['a=b --all'] }, 'key=value'],
  [{ kube_router_version: '1.6.0' }, '2.0.0 or later'],
])('refuses %j', async (vars, words) => {
  await expect(router(vars)).rejects.toThrow(new RegExp(`main\\.yml:\\d+: .*${words}`));
});

describe('annotations', () => {
  const vars = {
    kube_router_annotations_master: ['kube-router.io/rr.server=42'],
    kube_router_annotations_node: ['kube-router.io/rr.client=42'],
    kube_router_annotations_all: ['kube-router.io/node.asn="64512"'],
  };

  it("follow each node's roles and its own variables", async () => {
    const inventoryFiles = { 'host_vars/w2.yml': `kube_router_annotations_all: ["'kube-router.io/node.asn=64513'"]` };
    const { amendments } = await router(vars, { inventoryFiles });
    expect(amendments.map(({ metadata }) => metadata)).toEqual([
      { name: 'cp1', annotations: { 'kube-router.io/rr.server': '42', 'kube-router.io/node.asn': '64512' } },
      { name: 'w1', annotations: { 'kube-router.io/rr.client': '42', 'kube-router.io/node.asn': '64512' } },
      { name: 'w2', annotations: { 'kube-router.io/rr.client': '42', 'kube-router.io/node.asn': '64513' } },
    ]);
  });

  it('restart it once the nodes that they are for have joined', async () => {
    const template = async (...names: string[]) =>
      templateOf((await router(vars, { live: names.map(node) })).get(WORKLOAD));
    expect(await template('cp1', 'w1')).not.toEqual(await template('cp1'));
    expect(await template('cp1', 'stranger')).toEqual(await template('cp1'));
  });

  it('of a node that is still to join call for an apply', async () => {
    const agent = {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'kube-router', namespace: 'kube-system' },
    };
    const problems = async (...live: JsonObject[]) => (await router(vars, { live })).problems;
    expect(await problems(agent, node('cp1'), node('w1'))).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('such as w2') },
    ]);
    expect(await problems(agent, ...['cp1', 'w1', 'w2'].map(node))).toEqual([]);
    expect(await problems()).toEqual([]);
  });

  it('and arguments keep their passwords out of the spec', async () => {
    const secrets = {
      kube_router_annotations_all: ['kube-router.io/peer.passwords=c2VjcmV0MQ=='],
      kube_router_annotations_node: ['example.test/token={{ vault_token }}'],
      kube_router_extra_args: ['--peer-router-passwords=c2VjcmV0Mg=='],
    };
    const files = { 'group_vars/all/vault.yml': vaulted('vault_token: c2VjcmV0Mw') };
    expect(JSON.stringify((await site({ ...BUILT, ...ON, ...secrets }, { files })).spec)).not.toContain('c2VjcmV0');
    const made = await router(secrets, { inventoryFiles: files });
    expect(argsOf(made).at(-1)).toBe('--peer-router-passwords=c2VjcmV0Mg==');
    expect(made.get('Node/w1').metadata).toMatchObject({
      annotations: { 'kube-router.io/peer.passwords': 'c2VjcmV0MQ==', 'example.test/token': 'c2VjcmV0Mw' },
    });
  });
});

describe('its CNI configuration', () => {
  it('keeps the name that leases are stored under', async () => {
    const name = async (live: JsonObject[]) =>
      documentOf((await router({}, { live })).get(CONFIG), 'cni-conf.json').name;
    expect(await name([])).toBe('kubernetes');
    expect(await name([liveConfig('kube-router-cfg', { 'cni-conf.json': '{"name": "mynet"}' })])).toBe('mynet');
  });

  it('is replaced on a node only when its source changes', async () => {
    const root = mkdtempSync(join(tmpdir(), 'keelson-kube-router-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    for (const folder of ['etc/cni/net.d', 'etc/kube-router']) mkdirSync(join(root, folder), { recursive: true });
    const installed = join(root, 'etc/cni/net.d/10-kuberouter.conflist');
    const start = async (vars: object) => {
      const made = await router(vars);
      writeFileSync(
        join(root, 'etc/kube-router/cni-conf.json'),
        JSON.stringify(documentOf(made.get(CONFIG), 'cni-conf.json')),
      );
      const script = (containerOf(made.get(WORKLOAD), 'install-cni').command as string[])[2]!;
      execFileSync('sh', ['-c', script.replaceAll('/etc/', `${root}/etc/`)]);
      return readFileSync(installed, 'utf8');
    };
    expect(await start({})).toContain('"hairpinMode":false');
    writeFileSync(installed, 'with the range of the node');
    expect(await start({})).toBe('with the range of the node');
    expect(await start({ kube_router_support_hairpin_mode: true })).toContain('"hairpinMode":true');
  });
});
