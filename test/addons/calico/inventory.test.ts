import { describe, expect, test } from 'vitest';
import { BUILT, KUBESPRAY_HOSTS, site } from '../../inventory/site.ts';
import { BIRD, CALICO, calico, ETCD, inputOf } from './support.ts';

const REFLECTORS = `${KUBESPRAY_HOSTS}[calico_rr]\nw1 cluster_id=1.0.0.1\n`;

describe('BGP', () => {
  test('routers end the mesh, and are peers of all nodes or of one', async () => {
    const input = await inputOf(
      { ...BIRD, peer_with_router: true, peers: [{ router_id: '192.0.2.1', as: '64600', scope: 'global' }] },
      {
        inventoryFiles: {
          'host_vars/w1.yml':
            'local_as: 64513\nkube_override_hostname: one\npeers: [{router_id: "2001:db8::1", as: 64601, sourceaddress: None, filters: [f]}]',
        },
      },
    );
    expect(input.settings.bgp.mesh).toBe(false);
    expect(input.settings.bgp.peers).toEqual({
      'global-192.0.2.1': { peerIP: '192.0.2.1', asNumber: 64600, sourceAddress: 'UseNodeIP' },
      'one-2001-db8--1': { peerIP: '2001:db8::1', asNumber: 64601, node: 'one', sourceAddress: 'None', filters: ['f'] },
    });
    expect(calico.amendments!(input)).toEqual([
      {
        apiVersion: 'v1',
        kind: 'Node',
        metadata: { name: 'one', annotations: { 'projectcalico.org/ASNumber': '64513' } },
      },
    ]);
  });

  test('without peer_with_router, peers may be anything', async () => {
    const { settings } = await inputOf({ ...BIRD, peers: ['my', 'own'], local_as: 64513 });
    expect(settings.bgp).toMatchObject({ mesh: true, speakers: [] });
    expect(settings.bgp.peers).toEqual({});
  });

  test('the hosts of calico_rr reflect for all the rest', async () => {
    const input = await inputOf(BIRD, { hosts: REFLECTORS });
    const reflector = 'has(i-am-a-route-reflector)';
    expect(input.settings.bgp.mesh).toBe(false);
    expect(input.settings.bgp.peers).toEqual({
      'peer-to-rrs': { nodeSelector: `!${reflector}`, peerSelector: reflector },
      'rr-mesh': { nodeSelector: reflector, peerSelector: reflector },
    });
    expect(calico.amendments!(input).map(({ metadata }) => metadata)).toEqual([
      {
        name: 'w1',
        labels: { 'i-am-a-route-reflector': 'true' },
        annotations: { 'projectcalico.org/RouteReflectorClusterID': '1.0.0.1' },
      },
    ]);
  });

  test('racks have reflectors and cluster ids of their own', async () => {
    const rack = (name: string, hosts: string, id: string) =>
      `[${name}]\n${hosts}\n[${name}:vars]\ncluster_id=${id}\ncalico_rr_id=${name}\ncalico_group_id=${name}\n`;
    const hosts = `${KUBESPRAY_HOSTS}[calico_rr]\nw1\nw2\n${rack('a', 'cp1\nw1', '1.0.0.1')}${rack('b', 'w2', '1.0.0.2')}`;
    const { peers, speakers } = (await inputOf(BIRD, { hosts })).settings.bgp;
    expect(Object.keys(peers)).toEqual(['a-to-node', 'b-to-node', 'rr-mesh']);
    expect(peers['b-to-node']).toEqual({ nodeSelector: "calico-group-id == 'b'", peerSelector: "calico-rr-id == 'b'" });
    expect(speakers.map(({ clusterId }) => clusterId)).toEqual([undefined, '1.0.0.1', '1.0.0.2']);
    expect(speakers[0]?.labels).toEqual({ 'calico-group-id': 'a' });
  });

  test('a host that only reflects is a node that takes no pods', async () => {
    const hosts = `${KUBESPRAY_HOSTS}[calico_rr]\nrr0 ansible_host=192.0.2.31 cluster_id=1.0.0.1\n`;
    const { host, errors, unbuilt } = await site({ ...BUILT, ...BIRD }, { hosts });
    expect([errors, unbuilt]).toEqual([[], []]);
    expect(host('rr0').settings.taints).toEqual(['node-role.kubernetes.io/calico-rr:NoSchedule']);
  });
});

test("a mirror's crds.yaml leads to the manifests beside it, which are held to the maker's digests", async () => {
  const [original] = calico.sources!(await inputOf({}));
  const input = await inputOf({
    calico_crds_download_url: 'https://files.example/calico/raw/v{{ calico_version }}/manifests/crds.yaml',
  });
  expect(calico.sources!(input)).toEqual([
    { url: 'https://files.example/calico/raw/v3.31.7/manifests/calico.yaml', digest: original?.digest },
  ]);
  expect(original?.digest).toMatch(/^sha256:[\da-f]{64}$/);
});

const ROUTER = { ...BIRD, peer_with_router: true };

test.each<['errors' | 'unbuilt' | 'warnings', object, string, string?]>([
  ['errors', { calico_ip_auto_method: 'eth0' }, 'calico_ip_auto_method is "eth0"'],
  ['errors', { calico_mtu: 'large' }, 'calico_mtu is "large"'],
  ['errors', { ...ROUTER, peers: [{ router_id: 'router', as: 1, scope: 'global' }] }, 'router_id'],
  ['errors', { ...ROUTER, peers: [{ router_id: '192.0.2.1', as: 1, password: 'x' }] }, 'password'],
  [
    'errors',
    { ...ROUTER, peers: [1, 2].map((as) => ({ router_id: '192.0.2.1', as, scope: 'global' })) },
    'two entries',
  ],
  ['errors', { ...BIRD, calico_group_id: "a' || all()" }, 'calico_group_id', REFLECTORS],
  ['errors', { ...BIRD, cluster_id: 'one' }, 'Set one for w2', `${REFLECTORS}w2\n`],
  ['errors', { ...ETCD, typha_enabled: true }, 'is not kdd'],
  ['unbuilt', { calico_ipip_mode: 'Always', calico_vxlan_mode: 'Never' }, 'calico_network_backend: bird'],
  ['unbuilt', { calico_ipam_host_local: true }, 'tunnels no address'],
  ['unbuilt', { calico_version: '3.33.0' }, 'Use 3.27 to 3.32'],
  ['unbuilt', { calico_pool_name: 'My_Pool' }, 'no pool of that name'],
  ['warnings', { calico_vxlan_mode: 'Never' }, 'routes nothing between nodes'],
  ['warnings', { calico_veth_mtu: 1500 }, 'has room for 1450'],
  ['warnings', { calico_advertise_cluster_ips: true }, 'needs BGP'],
  ['warnings', { ...BIRD, peers: [{ router_id: '192.0.2.1', as: 1 }] }, 'peers has no effect without peer_with_router'],
  ['warnings', { ...BIRD, peers: ['my', 'own'], local_as: 64513 }, 'local_as has no effect without peer_with_router'],
  ['warnings', { calico_pool_ipv6_conf: { spec: { blockSize: 120 } } }, 'calico_pool_ipv6_conf has no effect'],
  ['warnings', ROUTER, 'no router for cp1, w1, w2'],
  ['warnings', { ...BIRD, peer_with_calico_rr: false }, 'w1 leave the full mesh', REFLECTORS],
  ['warnings', { ...ETCD, calico_ipam_strictaffinity: true }, 'no effect under etcd'],
  ['warnings', { calico_ipam_maxblocksperhost: 2 }, 'only with calico_ipam_strictaffinity'],
  ['warnings', { calico_node_ignorelooserpf: true }, 'has no effect'],
  ['warnings', { calico_crds_download_url: 'https://files.example/{{ calico_version }}.tar.gz' }, 'does not end in'],
])('%s for %j', async (list, vars, words, hosts = undefined) => {
  const read = await site({ ...BUILT, ...CALICO, ...vars }, { hosts });
  expect(read[list]).toEqual([expect.stringContaining(words)]);
  expect(read[list][0]).toMatch(/^group_vars\/all\/main.yml:\d+: /);
});
