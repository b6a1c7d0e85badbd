import { describe, expect, it } from 'vitest';
import { holdsNetwork, spanOf } from '../../../cluster/addons/traffic/spans.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { BUILT, site, vaulted } from '../../inventory/site.ts';
import { HAS_UPSTREAM, rendered, type Made, type RenderSetting } from '../rendered.ts';
import { FLAT, LAYERS, METALLB } from './cases.ts';
import { containerOf, idsOf, podOf, running } from './parts.ts';

const SMALL = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: controller}, spec: {template: {spec: {containers: [
  {name: controller, ports: [{name: metricshttps, containerPort: 9120}]}]}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: speaker}, spec: {template: {spec: {containers: [{name: speaker}]}}}}
`;

const made = (vars: object, setting: RenderSetting = {}): Promise<Made> =>
  rendered('metallb', { ...METALLB, ...vars }, { upstream: SMALL, ...setting });
const read = (vars: object): ReturnType<typeof site> => site({ ...vars, ...BUILT, ...METALLB });

const PEER = { peer_address: '192.0.2.1', peer_asn: 1, my_asn: 2, address_pool: ['a'] };
const withPeers = (metallb_peers: object, ip_range = ['198.51.100.0/24'], communities = {}): object => ({
  metallb_config: { address_pools: { a: { ip_range } }, layer3: { metallb_peers, communities } },
});
const inLayer2 = (pools: Record<string, string[]>): { metallb_config: object } => ({
  metallb_config: {
    address_pools: Object.fromEntries(Object.entries(pools).map(([name, ip_range]) => [name, { ip_range }])),
    layer2: Object.keys(pools),
  },
});

describe('metallb_config', () => {
  it("makes resources under Kubespray's names, each after those that it names", async () => {
    const { resources, warnings } = await made({ metallb_config: LAYERS });
    expect(warnings).toEqual([]);
    expect(idsOf(resources)).toEqual([
      ...['IPAddressPool/lan', 'IPAddressPool/public', 'IPAddressPool/vpn', 'L2Advertisement/lan'],
      ...['Community/well-known', 'Community/vpn-only', 'Community/no-advertise', 'BGPPeer/border', 'BGPPeer/tunnel'],
      ...['BGPAdvertisement/border-local', 'BGPAdvertisement/border-external', 'BGPAdvertisement/tunnel-external'],
    ]);
  });

  it('gives pools, peers and advertisements their settings', async () => {
    const { get } = await made({ metallb_config: LAYERS });
    expect(get('IPAddressPool/public').spec).toEqual({
      addresses: ['198.51.100.0/24'],
      autoAssign: true,
      avoidBuggyIPs: true,
    });
    expect(get('IPAddressPool/vpn').spec).toMatchObject({ autoAssign: false, avoidBuggyIPs: false });
    expect(get('L2Advertisement/lan').spec).toEqual({ ipAddressPools: ['lan'] });
    expect(get('Community/no-advertise').spec).toEqual({
      communities: [{ name: 'NO_ADVERTISE', value: '65535:65282' }],
    });
    expect(get('BGPPeer/border').spec).toEqual({
      peerAddress: '192.0.2.1',
      peerASN: 64512,
      myASN: 4200000000,
      peerPort: 1179,
      holdTime: '120s',
      password: 'between routers',
    });
    expect(get('BGPPeer/tunnel').spec).toMatchObject({
      peerPort: 179,
      holdTime: '9s',
      routerID: '192.0.2.99',
      ebgpMultiHop: true,
    });
    expect(get('BGPAdvertisement/border-local').spec).toEqual({
      ipAddressPools: ['public'],
      aggregationLength: 32,
      localPref: 200,
      communities: ['no-advertise'],
    });
    expect(get('BGPAdvertisement/border-external').spec).toEqual({ ipAddressPools: ['public'], aggregationLength: 24 });
    expect(get('BGPAdvertisement/tunnel-external').spec).toEqual({
      ipAddressPools: ['vpn'],
      communities: ['vpn-only', 'NO_ADVERTISE', '64512:7'],
    });
  });

  it("takes tolerations as Kubespray's older samples spell them", async () => {
    const tollerations = [{ operator: 'Exists' }];
    const { get } = await made({ metallb_config: { controller: { tollerations } } });
    expect(podOf(get('Deployment/controller')).tolerations).toEqual(tollerations);
  });

  it('defines no community twice', async () => {
    const { resources } = await made(withPeers({ p: PEER }, undefined, { 'no-export': '65535:65281' }));
    expect(JSON.stringify(resources).match(/"name":"no-export","value"/g)).toHaveLength(1);
  });

  it("keeps a peer's password out of the spec and of errors", async () => {
    expect(JSON.stringify((await read({ metallb_config: LAYERS })).spec)).not.toContain('between routers');
    expect(
      JSON.stringify(
        (await read({ metallb_peers: [{ peer_address: '192.0.2.1', peer_asn: 1, my_asn: 2, password: 'hush' }] })).spec,
      ),
    ).not.toContain('hush');
    const { errors } = await read(withPeers({ p: { ...PEER, peer_asn: 0, password: 'hush' } }));
    expect(errors).toEqual([expect.stringContaining('peer_asn')]);
    expect(errors.join()).not.toContain('hush');
  });

  it.each([{ metallb_config: LAYERS }, FLAT])('reads the same from a vault', async (vars) => {
    const inventoryFiles = { 'group_vars/all/vault.yml': vaulted(JSON.stringify(vars)) };
    const { resources, warnings } = await made({}, { inventoryFiles });
    expect(resources).toEqual((await made(vars)).resources);
    expect(warnings).toEqual([]);
  });
});

describe('the older variables', () => {
  it('make one pool in layer 2', async () => {
    const { resources, get } = await made({ metallb_ip_range: ['192.0.2.50-192.0.2.99'], metallb_auto_assign: false });
    expect(idsOf(resources)).toEqual(['IPAddressPool/loadbalanced', 'L2Advertisement/loadbalanced']);
    expect(get('IPAddressPool/loadbalanced').spec).toEqual({
      addresses: ['192.0.2.50-192.0.2.99'],
      autoAssign: false,
      avoidBuggyIPs: false,
    });
  });

  it('announce each pool by its own protocol, to peers named by address', async () => {
    const { resources, get } = await made(FLAT);
    expect(idsOf(resources).filter((id) => /Advertisement|Peer/.test(id))).toEqual([
      'L2Advertisement/office',
      'BGPPeer/peer-192-0-2-1',
      'BGPPeer/peer-192-0-2-1.2',
      'BGPAdvertisement/loadbalanced',
    ]);
    expect(get('BGPPeer/peer-192-0-2-1.2').spec).toMatchObject({
      sourceAddress: '192.0.2.21',
      nodeSelectors: [
        { matchLabels: { rack: 'a' }, matchExpressions: [{ key: 'zone', operator: 'In', values: ['west'] }] },
      ],
    });
  });

  it('give a pool a name that the API takes, and say so', async () => {
    const second_pool = { ip_range: ['203.0.113.0/24'], protocol: 'layer2' };
    const { resources, warnings } = await made({ ...FLAT, metallb_additional_address_pools: { second_pool } });
    expect(idsOf(resources)).toEqual(
      expect.arrayContaining(['IPAddressPool/second-pool', 'L2Advertisement/second-pool']),
    );
    expect(warnings).toEqual([expect.stringContaining('second_pool is called second-pool')]);
  });

  it('yield to metallb_config, with a warning unless it is made from them', async () => {
    const metallb_ip_range = ['203.0.113.0/24'];
    const beside = await made({
      metallb_ip_range,
      metallb_protocol: 'layer2',
      ...inLayer2({ a: ['198.51.100.0/24'] }),
    });
    expect(idsOf(beside.resources)).toEqual(['IPAddressPool/a', 'L2Advertisement/a']);
    expect(beside.warnings).toEqual([expect.stringContaining('metallb_ip_range has no effect beside metallb_config')]);
    const metallb_config = { address_pools: { a: { ip_range: '{{ metallb_ip_range }}' } }, layer2: ['a'] };
    expect((await made({ metallb_ip_range, metallb_config })).warnings).toEqual([]);
  });
});

it.each([
  [inLayer2({ a: ['192.0.2.9-192.0.2.1'] }), 'a range such as'],
  [inLayer2({ a: ['198.51.100.7'] }), 'a range such as'],
  [inLayer2({ a: [] }), 'it is empty'],
  [inLayer2({ a: ['198.51.100.0/24'], b: ['198.51.100.255-198.51.101.3'] }), 'pools a and b overlap'],
  [inLayer2({ a: ['198.51.100.0/24', '198.51.100.0/25'] }), 'ranges of MetalLB'],
  [{ metallb_config: { adress_pools: {} } }, 'adress_pools'],
  [withPeers({ p: { ...PEER, bfd_profile: 'x' } }), 'bfd_profile'],
  [withPeers({ p: { ...PEER, hold_time: '1s' } }), '0 or from 3s'],
  [withPeers({ p: { ...PEER, address_pool: undefined } }), 'has no address_pool'],
  [withPeers({ p: PEER }, undefined, { vpn: 74041 }), 'in quotes'],
  [withPeers({ p: PEER }, undefined, { A_B: '1:1', 'a-b': '1:2' }), 'would be named a-b'],
  [withPeers({ p: PEER }, ['2001:db8::/120']), 'has IPv6 addresses'],
  [withPeers({ p: { ...PEER, aggregation_length: 23 } }), 'smaller than the /23'],
  [withPeers({ p: { ...PEER, aggregation_length: 24 }, q: PEER }), 'differ in local preference'],
])('refuses %j', async (vars, words) => {
  const { errors } = await read(vars);
  expect(errors).toEqual([expect.stringContaining(words)]);
  expect(errors[0]).toMatch(/^group_vars\/all\/main.yml:1: /);
});

it.each([
  [{ metallb_config: { address_pools: { a: { ip_range: ['198.51.100.0/24'] } } } }, 'Nothing announces'],
  [{ metallb_ip_range: ['198.51.100.0/24'], metallb_protocol: 'bgp' }, 'Nothing announces'],
  [{ metallb_config: { layer2: ['nowhere'] } }, 'layer2[0] names a pool'],
  [withPeers({ p: { ...PEER, communities: ['no-export', 'vpn'] } }), 'communities[1] names a community'],
  [withPeers({ p: { ...PEER, source_address: '192.0.2.21' } }), 'source_address has no effect'],
  [withPeers({ p: { ...PEER, localpref: 5 } }), 'localpref has no effect'],
  [inLayer2({ a: ['192.0.2.20-192.0.2.21'] }), 'has the address of w1'],
  [inLayer2({ a: ['10.233.0.0/24'] }), 'overlaps the range of pods or Services'],
  [{ metallb_avoid_buggy_ips: true }, 'no effect without metallb_ip_range'],
])('warns of %j', async (vars, words) => {
  expect(await read(vars)).toMatchObject({ errors: [], warnings: [expect.stringContaining(words)] });
});

it('finds whole networks in a range', () => {
  const span = spanOf('10.0.0.5 - 10.0.1.255')!;
  expect([23, 24, 32].map((prefix) => holdsNetwork(span, prefix))).toEqual([false, true, true]);
  expect(['10.0.0.1-::1', '10.0.0.0/33', '10.1/16', '010.0.0.0/8'].map(spanOf)).toEqual(Array(4).fill(undefined));
});

describe('versions', () => {
  const silent = { metallb_version: undefined };

  it('follow the tag, and begin where MetalLB has resources', async () => {
    expect((await made({ ...silent, metallb_image_tag: 'v0.14.9' })).sources[0]?.url).toContain('/v0.14.9/');
    await expect(made({ metallb_version: 'v0.12.1' })).rejects.toThrow('Use 0.13.2 or later');
  });

  it('still announce from control planes, and say that metrics are served over TLS', async () => {
    const { get, images } = await made(silent);
    expect(images).toEqual(['quay.io/metallb/controller:v0.16.1', 'quay.io/metallb/speaker:v0.16.1']);
    expect(containerOf(get('DaemonSet/speaker')).args).toContain('--ignore-exclude-lb');
    expect(get('Deployment/controller')).toHaveProperty(
      ['spec', 'template', 'metadata', 'annotations', 'prometheus.io/scheme'],
      'https',
    );
    expect(containerOf(get('Deployment/controller')).ports).toEqual([{ name: 'metricshttps', containerPort: 7472 }]);
    for (const vars of [{}, { ...silent, keelson_metallb_ignore_exclude_lb: false }]) {
      expect(containerOf((await made(vars)).get('DaemonSet/speaker')).args).not.toContain('--ignore-exclude-lb');
    }
  });

  it('do not move unasked on a cluster that Kubespray set up', async () => {
    const on = (tag: string): RenderSetting => ({
      live: [running('Deployment', `mirror:5000/metallb/controller:${tag}`)],
    });
    expect((await made(silent, on('v0.13.9'))).version).toBe('0.13.9');
    await expect(made(silent, on('v0.12.1'))).rejects.toThrow('Set metallb_version to 0.13.2 or later');
    expect((await made({ metallb_version: '0.16.1' }, on('v0.12.1'))).version).toBe('0.16.1');
  });
});

it("refuses to give a live pool's addresses to another name", async () => {
  const live: JsonObject[] = [
    {
      apiVersion: 'metallb.io/v1beta1',
      kind: 'IPAddressPool',
      metadata: { name: 'old' },
      spec: { addresses: ['198.51.100.0/25'] },
    },
  ];
  expect((await made(inLayer2({ old: ['198.51.100.0/24'], b: ['203.0.113.0/24'] }), { live })).problems).toEqual([]);
  expect((await made(inLayer2({ renamed: ['198.51.100.0/24'] }), { live })).problems).toMatchObject([
    { severity: 'error', remedy: expect.stringContaining('Keep the name old') },
  ]);
});

describe.skipIf(!HAS_UPSTREAM)("the maker's manifest", () => {
  const real = (vars: object): Promise<Made> => made(vars, { upstream: undefined });

  it('moves whole to another namespace, without the CA that its controller writes', async () => {
    const { objects, get } = await real({ metallb_namespace: 'balancer' });
    expect(JSON.stringify(objects)).not.toMatch(/metallb-system|caBundle/);
    expect(get('ClusterRoleBinding/balancer:speaker').roleRef).toMatchObject({ name: 'balancer:speaker' });
  });

  it('takes ports, a class, images and a place', async () => {
    const { get } = await real({
      metallb_config: LAYERS,
      metallb_port: '7473',
      metallb_memberlist_port: '7947',
      metallb_log_level: 'debug',
      metallb_loadbalancer_class: 'example.org/metal',
      metallb_speaker_digest_checksum: 'a'.repeat(64),
      quay_image_repo: 'mirror.example',
    });
    const speaker = get('DaemonSet/speaker');
    expect(containerOf(speaker)).toMatchObject({
      image: `mirror.example/metallb/speaker:v0.13.9@sha256:${'a'.repeat(64)}`,
      args: ['--port=7473', '--log-level=debug', '--lb-class=example.org/metal'],
      ports: [{ containerPort: 7473 }, { containerPort: 7947 }, { containerPort: 7947, protocol: 'UDP' }],
      env: expect.arrayContaining([{ name: 'METALLB_ML_BIND_PORT', value: '7947' }]),
    });
    expect(podOf(speaker)).toMatchObject({
      nodeSelector: { 'kubernetes.io/os': 'linux', edge: 'true' },
      tolerations: [{ key: 'node-role.kubernetes.io/control-plane' }, { key: 'edge' }],
    });
    expect(podOf(get('Deployment/controller'))).toMatchObject({
      priorityClassName: 'system-cluster-critical',
      tolerations: LAYERS.controller.tolerations,
    });
  });

  it('loses the speaker and its rights when that is off', async () => {
    const { objects, images } = await real({ metallb_speaker_enabled: false });
    expect(idsOf(objects).filter((id) => id.includes('speaker'))).toEqual([]);
    expect(images).toEqual(['quay.io/metallb/controller:v0.13.9']);
  });
});
