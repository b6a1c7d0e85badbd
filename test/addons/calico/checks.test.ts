import { expect, test } from 'vitest';
import { matchPools } from '../../../cluster/addons/calico/pools.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { describeProblem } from '../../../cluster/problem.ts';
import { BIRD, calico, ETCD, inputOf, resource } from './support.ts';

const pool = (spec: JsonObject = {}, name = 'default-pool') =>
  resource('IPPool', name, { cidr: '10.233.64.0/18', blockSize: 26, vxlanMode: 'Always', natOutgoing: true, ...spec });

function running(version = '3.31.7', data: JsonObject = {}, namespace = 'kube-system'): JsonObject[] {
  const env = [{ name: 'IP_AUTODETECTION_METHOD', value: 'can-reach=$(NODEIP)' }];
  const containers = [{ name: 'calico-node', image: `registry.example:5000/calico/node:v${version}`, env }];
  const cni = '{"name": "k8s-pod-network", "plugins": [{"mtu": __CNI_MTU__, "ipam": {"type": "calico-ipam"}}]}';
  return [
    {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata: { name: 'calico-node', namespace },
      spec: { template: { spec: { containers } } },
    },
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'calico-config', namespace },
      data: { calico_backend: 'vxlan', veth_mtu: '0', cni_network_config: cni, ...data },
    },
  ];
}

const ADMIN_POLICY = {
  apiVersion: 'policy.networking.k8s.io/v1alpha1',
  kind: 'AdminNetworkPolicy',
  metadata: { name: 'tenants' },
};

async function findings(vars: object, live: JsonObject[], installed?: string[]): Promise<string[]> {
  const problems = calico.check!(await inputOf(vars, { live, installed }));
  return problems.map((one) => `${one.severity}: ${describeProblem(one)}`);
}

test('a cluster that matches the inventory raises nothing', async () => {
  const ipv6 = pool({ cidr: 'fd85:ee78:d8a6:8607::1:0/112', blockSize: 122, natOutgoing: false }, 'default-pool-ipv6');
  expect(await findings({ ipv6_stack: true }, [...running(), pool(), ipv6])).toEqual([]);
});

test('an upgrade raises nothing unless it drops a policy', async () => {
  expect(await findings({ calico_version: '3.32.1' }, running())).toEqual([]);
  expect(await findings({}, [...running('3.30.7'), ADMIN_POLICY])).toEqual([]);
});

test('a new cluster gets a release whose manifest is held to a digest', async () => {
  expect(calico.sources!(await inputOf({ calico_version: undefined }))).toEqual([
    { url: expect.stringContaining('/v3.32.1/manifests/calico.yaml'), digest: expect.stringMatching(/^sha256:/) },
  ]);
});

test('a pool keeps its block size, and only an inventory that names another is refused', async () => {
  const live = [pool({ blockSize: 24 })];
  expect(matchPools(await inputOf({ calico_pool_blocksize: 26 }, { live }))[0]?.wanted.blockSize).toBe(24);
  expect(await findings({}, live)).toEqual([]);
  expect(await findings({ calico_pool_blocksize: 26 }, live)).toEqual([
    expect.stringMatching(/^error: .* block size of 24/),
  ]);
});

test('a pool with no block size has that of Calico, and one of the same range keeps its name', async () => {
  const live = [pool({ blockSize: 0 }, 'default-ipv4-ippool')];
  expect(matchPools(await inputOf({ calico_pool_blocksize: 28 }, { live }))[0]?.wanted).toMatchObject({
    name: 'default-ipv4-ippool',
    blockSize: 26,
  });
});

test.each<[object, JsonObject[], RegExp]>([
  [{ calico_pool_cidr: '10.233.64.0/20' }, [pool()], /^error: .* cannot become 10.233.64.0\/20/],
  [{ calico_pool_cidr: '10.233.64.0/20', calico_pool_name: 'new' }, [pool()], /^error: .* would overlap/],
  [{ calico_pool_cidr: '10.9.0.0/20' }, [], /^error: .* outside the range of pods/],
  [{}, [pool({ cidr: '192.168.0.0/16' }, 'old')], /^warning: .* beside old/],
  [{}, [pool({ vxlanMode: 'Never', ipipMode: 'Always' })], /^error: .* from IP-in-IP to VXLAN/],
  [BIRD, [pool()], /^error: .* from VXLAN to no tunnel/],
  [{ calico_vxlan_mode: 'CrossSubnet' }, [pool()], /^warning: .* between Always and CrossSubnet/],
  [{ nat_outgoing: false }, [pool()], /^warning: .* stops hiding pods/],
  [ETCD, running(), /^error: .* Set calico_datastore: kdd/],
  [{}, running('3.31.7', { etcd_endpoints: 'https://192.0.2.11:2379' }), /^error: .* Set calico_datastore: etcd/],
  [{}, running('3.31.7', {}, 'calico-system'), /^error: Tigera's operator/],
  [{ calico_version: '3.30.7' }, running(), /^error: Calico 3.30.7 would read/],
  [{}, running('3.26.4'), /^error: .* knows only 3.27/],
  [{}, running('3.27.0'), /^warning: .* in one step/],
  [
    { ...BIRD, calico_ipam_host_local: true },
    running('3.31.7', { calico_backend: 'bird' }),
    /^error: .* calico_ipam_host_local: false/,
  ],
  [BIRD, running(), /^warning: Calico's backend goes from vxlan to bird/],
  [{ calico_vxlan_port: 8472 }, running(), /^warning: .* port goes from 4789 to 8472/],
  [{ calico_bpf_enabled: true }, running(), /^warning: .* Services are down/],
  [{ calico_mtu: 1400 }, running(), /^warning: .* Running pods keep the old one/],
  [{ calico_ip_auto_method: 'interface=eth1' }, running(), /^warning: .* to interface=eth1/],
  [
    { ...BIRD, global_as_num: 65000 },
    [...running('3.31.7', { calico_backend: 'bird' }), resource('BGPConfiguration', 'default', { asNumber: 64512 })],
    /^warning: .* AS number goes from 64512 to 65000/,
  ],
  [
    { ...ETCD, peer_with_router: true, local_as: 64513 },
    running('3.31.7', { etcd_endpoints: 'https://192.0.2.11:2379' }),
    /^warning: .* After a scale, run apply/,
  ],
  [
    { ...ETCD, peer_with_router: true, peers: [{ router_id: '192.0.2.1', as: 64600 }] },
    running('3.31.7', { etcd_endpoints: 'https://192.0.2.11:2379' }),
    /^warning: .* gets its peers.* After a scale, run apply/,
  ],
  [{ calico_version: '3.32.1' }, [...running(), ADMIN_POLICY], /^error: .* enforcing the AdminNetworkPolicy tenants/],
  [{ calico_version: '3.32.1', calico_iptables_lock_timeout_secs: 30 }, [], /^warning: .*_secs has no effect/],
  [{ typha_enabled: true, typha_replicas: 4 }, [], /^error: .* 3 nodes/],
  [{ calico_nftable_mode: 'Enabled', calico_version: '3.28.5' }, [], /^error: .* no nftables mode/],
])('%j against a cluster', async (vars, live, expected) => {
  expect(await findings(vars, live)).toEqual([expect.stringMatching(expected)]);
});

test("someone else's Calico is not upgraded by a default, nor taken over blind", async () => {
  expect(calico.running!(running('3.29.7'))).toBe('3.29.7');
  expect(await findings({ calico_version: '3.30.7' }, running('3.29.7'), [])).toEqual([
    expect.stringMatching(/^warning: .* takes it over/),
  ]);
  expect(await findings(ETCD, running('3.31.7', { etcd_endpoints: 'https://192.0.2.11:2379' }), [])).toEqual([
    expect.stringMatching(/^error: .* cannot see its pools/),
  ]);
});
