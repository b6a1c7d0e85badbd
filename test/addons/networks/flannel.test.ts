import { describe, expect, it } from 'vitest';
import { merge } from '../../../cluster/json.ts';
import { BUILT, machine, site } from '../../inventory/site.ts';
import { HAS_UPSTREAM, rendered, type Made } from '../rendered.ts';
import { FLANNEL } from './cases.ts';
import { containerOf, documentOf, liveAgent, liveConfig, templateOf } from './workloads.ts';

const WORKLOAD = 'DaemonSet/kube-flannel';
const network = (made: Made) => documentOf(made.get('ConfigMap/kube-flannel-cfg'), 'net-conf.json');

/** The parts that Keelson edits, with the health check of recent releases. */
const PROBED = `
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-flannel-cfg, namespace: kube-flannel}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-flannel-ds, namespace: kube-flannel}
spec:
  template:
    spec:
      initContainers: [{name: install-cni-plugin, image: a/flannel-cni-plugin:v0}]
      containers:
        - {name: kube-flannel, image: a/flannel:v0, args: [--healthz-port=8081], ports: [{name: healthz, containerPort: 8081}]}
`;
const flannel = (vars: object, live = [] as ReturnType<typeof liveAgent>[]) =>
  rendered('flannel', { kube_network_plugin: 'flannel', ...vars }, { upstream: PROBED, live });

describe.skipIf(!HAS_UPSTREAM)("from its maker's manifest", () => {
  it('is where Kubespray puts it, with the images that it lists', async () => {
    const made = await rendered('flannel', { ...FLANNEL, docker_image_repo: 'mirror.test' });
    expect(made.get(WORKLOAD)).toMatchObject({ metadata: { namespace: 'kube-system' } });
    expect(made.get('ClusterRoleBinding/flannel').subjects).toMatchObject([{ namespace: 'kube-system' }]);
    expect(made.objects.map(({ kind }) => kind)).not.toContain('Namespace');
    expect(made.images).toEqual([
      'mirror.test/flannel/flannel:v0.28.4',
      'mirror.test/flannel/flannel-cni-plugin:v1.9.1-flannel3',
    ]);
    const used = ['kube-flannel', 'install-cni-plugin', 'install-cni'].map((name) =>
      containerOf(made.get(WORKLOAD), name),
    );
    expect(used.map(({ image }) => image)).toEqual([...made.images, made.images[0]]);
    expect(used[0]?.args).toEqual(['--ip-masq', '--kube-subnet-mgr']);
  });
});

it("has the cluster's range and Kubespray's VXLAN", async () => {
  expect(network(await flannel({}))).toEqual({
    EnableIPv4: true,
    Network: '10.233.64.0/18',
    EnableIPv6: false,
    EnableNFTables: false,
    Backend: { Type: 'vxlan', VNI: 1, Port: 8472, DirectRouting: false },
  });
});

it('follows an IPv6-only cluster, nftables and another backend', async () => {
  const vars = { ipv4_stack: false, ipv6_stack: true, kube_proxy_mode: 'nftables', flannel_backend_type: 'host-gw' };
  const hosts = '[kube_control_plane]\na ip6=2001:db8::1\n[etcd]\na\n[kube_node]\na\n';
  const made = await rendered('flannel', { kube_network_plugin: 'flannel', ...vars }, { upstream: PROBED, hosts });
  expect(network(made)).toEqual({
    EnableIPv4: false,
    EnableIPv6: true,
    IPv6Network: 'fd85:ee78:d8a6:8607::1:0000/112',
    EnableNFTables: true,
    Backend: { Type: 'host-gw' },
  });
});

it("keeps its health check off the port of the API's balancer", async () => {
  expect(containerOf((await flannel({})).get(WORKLOAD), 'kube-flannel')).toMatchObject({
    args: ['--healthz-port=8471'],
    ports: [{ name: 'healthz', containerPort: 8471 }],
  });
});

it.each([String.raw`10\\.0\\.\\d+`, String.raw`10\.0\.\d+`])(
  'reads the pattern %s as Kubespray would',
  async (pattern) => {
    const made = await flannel({ flannel_interface: 'eth1', flannel_interface_regexp: pattern });
    expect(containerOf(made.get(WORKLOAD), 'kube-flannel').args).toEqual(
      expect.arrayContaining(['--iface=eth1', String.raw`--iface-regex=10\.0\.\d+`]),
    );
  },
);

it('is told where the API is only when there is no kube-proxy', async () => {
  const env = async (vars: object) => containerOf((await flannel(vars)).get(WORKLOAD), 'kube-flannel').env;
  expect(await env({})).toEqual([]);
  expect(await env({ kube_proxy_remove: true })).toEqual([
    { name: 'KUBERNETES_SERVICE_HOST', value: '127.0.0.1' },
    { name: 'KUBERNETES_SERVICE_PORT', value: '6443' },
  ]);
});

it('restarts when its configuration changes, and warns if that breaks the overlay', async () => {
  const live = [liveConfig('kube-flannel-cfg', { 'net-conf.json': '{"Backend": {"Type": "vxlan", "Port": 8472}}' })];
  const [same, moved] = [await flannel({}, live), await flannel({ flannel_vxlan_port: 4789 }, live)];
  expect(templateOf(moved.get(WORKLOAD)).metadata).not.toEqual(templateOf(same.get(WORKLOAD)).metadata);
  expect(same.problems).toEqual([]);
  expect(moved.problems).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('from 8472 to 4789') },
  ]);
});

it("keeps the version that Kubespray installed, and refuses to run beside the maker's own DaemonSet", async () => {
  const idle = liveAgent('kube-flannel-ds-arm64', 'flannel:v0.26.7', { pods: 0 });
  const adopted = await flannel({}, [liveAgent('kube-flannel', 'docker.io/flannel/flannel:v0.26.7'), idle]);
  expect([adopted.version, adopted.problems]).toEqual(['0.26.7', []]);
  const beside = await flannel({}, [liveAgent('kube-flannel-ds', 'flannel:v0.26.7', { namespace: 'kube-flannel' })]);
  expect(beside.problems).toMatchObject([
    { severity: 'error', message: expect.stringContaining('kube-flannel/kube-flannel-ds') },
  ]);
});

it('keeps the running CNI plugin until its own version moves', async () => {
  const initContainers = [{ name: 'install-cni-plugin', image: 'mirror.test:5000/flannel-cni-plugin:v1.7.1-flannel1' }];
  const live = [
    merge(liveAgent('kube-flannel', 'flannel:v0.27.3'), { spec: { template: { spec: { initContainers } } } }),
  ];
  const plugin = async (vars: object) =>
    containerOf((await flannel(vars, live)).get(WORKLOAD), 'install-cni-plugin').image;
  expect(await plugin({})).toBe('docker.io/flannel/flannel-cni-plugin:v1.7.1-flannel1');
  expect(await plugin({ flannel_version: '0.28.9' })).toBe('docker.io/flannel/flannel-cni-plugin:v1.9.1-flannel3');
  expect(await plugin({ flannel_cni_version: '1.8.0-flannel2' })).toBe(
    'docker.io/flannel/flannel-cni-plugin:v1.8.0-flannel2',
  );
});

it('refuses WireGuard on a kernel without it', async () => {
  const machines = { w1: { ...machine('w1', '192.0.2.21'), kernel: '5.4.0-200-generic' } };
  const vars = { ...BUILT, kube_network_plugin: 'flannel', flannel_backend_type: 'wireguard' };
  expect((await site(vars, { machines })).errors).toEqual([expect.stringMatching(/main\.yml:\d+: .*w1 runs 5\.4\.0/)]);
});

it('warns of what it has no use for', async () => {
  const { warnings } = await flannel({
    flannel_digest_checksum: 'sha256:0',
    flannel_cni_download_url: 'https://a.test/',
  });
  expect(warnings.toSorted()).toEqual([
    expect.stringMatching(/main\.yml:\d+: flannel_digest_checksum has no effect.*TAG@sha256/),
    expect.stringMatching(/main\.yml:\d+: flannel_cni_download_url has no effect/),
  ]);
});
