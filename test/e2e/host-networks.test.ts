// What networks and DNS do to hosts: macvlan, nftables, kube-vip and the resolver. Each test goes on from the one before.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { create, expectPodsToTalk, get, WEB_POD } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { serveStandIns, STAND_INS } from './stand-ins.ts';

const VIP = '10.77.0.100';
const OWN_RESOLVER = 'search corp.example\nnameserver 10.77.0.1\noptions edns0 rotate\n';

// As kube-vip does, it holds the address only once the API takes the credentials that are mounted.
const KUBE_VIP = `[ "$1" = manager ]; grep -q client-key-data /etc/kubernetes/admin.conf; nc kubernetes $port -e true
ip address add $address/$vip_subnet dev $vip_interface || true
trap 'ip address del $address/$vip_subnet dev $vip_interface; exit' TERM; sleep 9999 & wait`;

const VARS = {
  kube_network_plugin: 'macvlan',
  kube_proxy_mode: 'nftables',
  resolvconf_mode: 'host_resolvconf',
  kube_vip_enabled: true,
  kube_vip_controlplane_enabled: true,
  kube_vip_arp_enabled: true,
  kube_vip_address: VIP,
  kube_vip_interface: 'eth0',
  loadbalancer_apiserver: { address: VIP, port: 6443 },
  containerd_registries_mirrors: [
    { prefix: 'registry.k8s.io', mirrors: [{ host: 'http://10.77.0.1:5000' }] },
    { prefix: 'quay.io', mirrors: [{ host: 'http://10.77.0.1:5000' }] },
    { prefix: 'ghcr.io', mirrors: [{ host: STAND_INS }] },
  ],
  coredns_rewrite_block: 'rewrite name alias.example.org server.default.svc.cluster.local\n',
  enable_coredns_k8s_external: true,
  keelson_health_timeout: 90,
};

const keelson = new Keelson();
const inventory = (vars = {}) => lab.inventory({ controlPlanes: [1], workers: [1, 2], vars: { ...VARS, ...vars } });
const resolvConf = (node: number) => lab.on(node, 'cat /etc/resolv.conf');
const servers = async (node: number) => (await resolvConf(node)).match(/(?<=^nameserver ).*/gm)?.join(' ');
const resolve = async (node: number, name: string) => (await lab.on(node, `getent ahostsv4 ${name}`)).split(' ')[0];

beforeAll(async () => {
  await lab.reset(2);
  await serveStandIns({ 'kube-vip/kube-vip': { base: 'busybox:lab', script: KUBE_VIP } });
  for (const node of [1, 2]) await lab.on(node, 'cat >/etc/resolv.conf', { stdin: OWN_RESOLVER });
  await keelson.succeed('apply', '--yes', '-i', inventory());
});
afterAll(() => keelson.stop());

test("a worker joins through kube-vip's address, which the cluster publishes", async () => {
  expect(await lab.on(2, 'grep server: /etc/kubernetes/kubelet.conf')).toContain(`https://${VIP}:6443`);
  expect((await get(1, '-n kube-public configmap cluster-info')).data.kubeconfig).toContain(VIP);
});

test('macvlan pods talk across nodes, and on one node, through Services in nftables', async () => {
  await expectPodsToTalk(1, 2);
  const neighbour = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'near' }, spec: { ...WEB_POD, nodeName: 'node2' } };
  await create(1, neighbour);
  const fetch = 'kubectl exec near -- timeout 4 wget -qO- http://server';
  expect(await until('a neighbour to reach the Service', () => lab.on(1, fetch), 40)).toBe('hello\n');
  expect(await lab.on(2, 'ip -d link show mac0')).toContain('macvlan mode bridge');
  expect(await lab.on(2, 'nft list table ip kube-proxy')).toContain('default/server');
  expect(await lab.on(2, 'iptables-save')).not.toContain('KUBE-SVC');
});

test("a host resolves a Service's name, and CoreDNS is not told to ask itself", async () => {
  const { clusterIP } = (await get(1, 'service server')).spec;
  for (const node of [1, 2]) {
    expect(await until('the name', () => resolve(node, 'server'), 30)).toBe(clusterIP);
    expect(await servers(node)).toBe('10.233.0.3 10.77.0.1');
  }
  expect(await resolve(2, 'alias.example.org')).toBe(clusterIP);
  expect(await resolvConf(2)).toMatch(/^search default.svc.cluster.local svc.cluster.local corp.example$/m);
  expect(await resolvConf(2)).toMatch(/^options ndots:2 timeout:2 attempts:2 edns0$/m);
  const dns = 'kubectl -n kube-system exec deployment/coredns -- busybox grep nameserver /etc/resolv.conf';
  expect(await lab.on(1, dns)).toBe('nameserver 10.77.0.1\n');
});

test('a second apply has nothing to do', async () => {
  expect((await keelson.plan('-i', inventory())).changes).toEqual([]);
});

test("the resolver follows a DHCP client that rewrites it, and is the host's own while cluster DNS is down", async () => {
  await lab.on(2, 'echo nameserver 10.77.0.11 >/etc/next; mv /etc/next /etc/resolv.conf');
  await until('the new server to be second', async () => (await servers(2)) === '10.233.0.3 10.77.0.11', 30);
  await lab.on(2, 'cat >/etc/resolv.conf', { stdin: OWN_RESOLVER });
  await until('the old server to be back', async () => (await servers(2)) === '10.233.0.3 10.77.0.1', 30);
  await lab.on(1, 'kubectl -n kube-system scale deployment coredns --replicas 0');
  await until("the host's own resolver", async () => (await resolvConf(2)) === OWN_RESOLVER, 60);
  await lab.on(1, 'kubectl -n kube-system scale deployment coredns --replicas 2');
  await until('cluster DNS to be first again', async () => (await servers(2)) === '10.233.0.3 10.77.0.1', 60);
});

test('a host has its network and its resolver again after a power cut', async () => {
  await lab.restart(2);
  const fetch = 'curl -fsS -m 3 http://server';
  expect(await until('the host to reach a Service by name', () => lab.on(2, fetch), 120)).toBe('hello\n');
});

test("turning the resolver off gives the host its own back, and kube-vip's pod follows its settings", async () => {
  const changed = inventory({ resolvconf_mode: 'none', kube_vip_leaseduration: 9 });
  await keelson.succeed('apply', '--yes', '-i', changed, '--limit', 'node1');
  expect(await resolvConf(1)).toBe(OWN_RESOLVER);
  expect(await lab.on(1, 'cat /var/lib/kubelet/config.yaml')).not.toContain('pods-resolv.conf');
  const [{ env }] = (await get(1, '-n kube-system pod kube-vip-node1')).spec.containers;
  expect(env).toContainEqual({ name: 'vip_leaseduration', value: '9' });
});

test('reset takes away the interface, the address, the rules and the edits', async () => {
  expect(await resolvConf(2)).not.toBe(OWN_RESOLVER);
  await keelson.succeed('reset', '--yes', '-i', inventory());
  for (const node of [1, 2]) {
    expect(await resolvConf(node)).toBe(OWN_RESOLVER);
    expect(await lab.on(node, 'ip address; nft list ruleset')).not.toMatch(/mac0|10\.77\.0\.100|kube-proxy|KEELSON/);
  }
});
