// What networks and DNS do to hosts: macvlan, nftables, kube-vip, the resolver and the DNS cache.
// Each test goes on from the one before.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { corednsTag } from '../../cluster/releases.ts';
import { HAS_UPSTREAM, UPSTREAM } from '../addons/rendered.ts';
import { create, expectPodsToTalk, get, WEB_POD } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { serveStandIns, STAND_INS } from './stand-ins.ts';

const VIP = '10.77.0.100';
const OWN_RESOLVER = 'search corp.example\nnameserver 10.77.0.1\noptions edns0 rotate\n';

// As kube-vip does, it holds the address only once the API takes the credentials that are mounted.
const KUBE_VIP = `[ "$1" = manager ]; grep -q client-key-data /etc/kubernetes/admin.conf; nc -w 2 kubernetes $port </dev/null
ip address add $address/$vip_subnet dev $vip_interface || true
trap 'ip address del $address/$vip_subnet dev $vip_interface; exit' TERM; sleep 9999 & wait`;

// node-cache is CoreDNS, which first puts its address on an interface of a kind that the lab's kernel lacks.
const NODE_CACHE = 'busybox ip address add $2/32 dev lo || true; exec coredns -conf /etc/coredns/Corefile.base';

// No name server runs on the lab's gateway.
const NO_SUCH_NAME = 'template ANY ANY corp.example {\n  rcode NXDOMAIN\n}\n';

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
    { prefix: 'registry.k8s.io', mirrors: [{ host: 'http://10.77.0.1:5000' }, { host: STAND_INS }] },
    { prefix: 'quay.io', mirrors: [{ host: 'http://10.77.0.1:5000' }] },
    { prefix: 'ghcr.io', mirrors: [{ host: STAND_INS }] },
  ],
  coredns_rewrite_block: 'rewrite name alias.example.org server.default.svc.cluster.local\n',
  coredns_additional_configs: NO_SUCH_NAME,
  nodelocaldns_additional_configs: NO_SUCH_NAME,
  keelson_github_raw_url: `${STAND_INS}/raw.githubusercontent.com`,
  enable_coredns_k8s_external: true,
  keelson_health_timeout: 90,
};

const MORE_DNS = HAS_UPSTREAM && {
  dns_mode: 'coredns_dual',
  enable_nodelocaldns: true,
  enable_nodelocaldns_secondary: true,
};

const keelson = new Keelson();
const inventory = (vars = {}) => lab.inventory({ controlPlanes: [1], workers: [1, 2], vars: { ...VARS, ...vars } });
const resolvConf = (node: number) => lab.on(node, 'cat /etc/resolv.conf');
const servers = async (node: number) => (await resolvConf(node)).match(/(?<=^nameserver ).*/gm)?.join(' ');
const resolve = async (node: number, name: string) => (await lab.on(node, `getent ahostsv4 ${name}`)).split(' ')[0];

beforeAll(async () => {
  await lab.reset(2);
  await serveStandIns(
    {
      'kube-vip/kube-vip': { base: 'busybox:lab', script: KUBE_VIP },
      'dns/k8s-dns-node-cache': { base: `coredns/coredns:${corednsTag('1.33.4')}`, script: NODE_CACHE },
    },
    UPSTREAM,
  );
  for (const node of [1, 2]) await lab.on(node, 'cat >/etc/resolv.conf', { stdin: OWN_RESOLVER });
  const placed = () => until("kube-vip's manifest", () => lab.on(1, 'ls /etc/kubernetes/manifests/kube-vip.yml'), 240);
  const { code, output } = await keelson.throughCrashes(['apply', '--yes', '-i', inventory()], [placed]);
  expect(code, output).toBe(0);
});
afterAll(() => keelson.stop());

test("a worker joins through kube-vip's address, which the cluster publishes", async () => {
  expect(await lab.on(2, 'grep server: /etc/kubernetes/kubelet.conf')).toContain(`https://${VIP}:6443`);
  expect((await get(1, '-n kube-public configmap cluster-info')).data.kubeconfig).toContain(VIP);
});

test('macvlan pods talk across nodes, and on one node, through Services in nftables', async () => {
  await expectPodsToTalk(1, 2);
  const neighbour = {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'near' },
    spec: { ...WEB_POD, nodeName: 'node2' },
  };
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

test('kube-vip starts anew with renewed certificates, which leaves nothing to apply', async () => {
  const mounted = 'sha256sum </proc/$(pgrep -of "[s]tand-in manager")/root/etc/kubernetes/admin.conf';
  const before = await lab.on(1, mounted);
  await keelson.succeed('certs', 'renew', '--force', '--yes', '-i', inventory());
  const after = await lab.on(1, mounted);
  expect(after).not.toBe(before);
  expect(after).toBe(await lab.on(1, 'sha256sum </etc/kubernetes/admin.conf'));
  expect((await keelson.plan('-i', inventory())).changes).toEqual([]);
});

test.runIf(MORE_DNS)('a live cluster gets a second CoreDNS and two caches, which pods and hosts then ask', async () => {
  await keelson.succeed('apply', '--yes', '-i', inventory(MORE_DNS));
  await until('the cache to be first', async () => (await servers(2)) === '169.254.25.10 10.77.0.1', 30);
  expect(await resolve(2, 'server')).toBe((await get(1, 'service server')).spec.clusterIP);
  expect((await lab.on(2, 'ss -Hlun src 169.254.25.10:53')).trim().split('\n')).toHaveLength(2);
  expect((await get(1, '-n kube-system service kube-dns-secondary')).spec.clusterIP).toBe('10.233.0.4');
  await create(1, {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'late' },
    spec: { ...WEB_POD, nodeName: 'node1' },
  });
  const fetch = "kubectl exec late -- sh -c 'grep nameserver /etc/resolv.conf; timeout 4 wget -qO- http://server'";
  expect(await until('a new pod to reach the Service', () => lab.on(1, fetch), 40)).toBe(
    'nameserver 169.254.25.10\nhello\n',
  );
  expect((await keelson.plan('-i', inventory(MORE_DNS))).changes).toEqual([]);
});

test('a host has its network and its resolver again after a power cut', async () => {
  await lab.restart(2);
  const fetch = 'curl -fsS -m 3 http://server';
  expect(await until('the host to reach a Service by name', () => lab.on(2, fetch), 120)).toBe('hello\n');
});

test("turning the resolver off gives the host its own back, and kube-vip's pod follows its settings", async () => {
  const changed = inventory({ ...MORE_DNS, resolvconf_mode: 'none', kube_vip_leaseduration: 9 });
  await keelson.succeed('apply', '--yes', '-i', changed, '--limit', 'node1');
  expect(await resolvConf(1)).toBe(OWN_RESOLVER);
  expect(await lab.on(1, 'cat /var/lib/kubelet/config.yaml')).not.toContain('pods-resolv.conf');
  const [{ env }] = (await get(1, '-n kube-system pod kube-vip-node1')).spec.containers;
  expect(env).toContainEqual({ name: 'vip_leaseduration', value: '9' });
});

test('reset takes away the interface, the address, the rules and the edits', async () => {
  expect(await resolvConf(2)).not.toBe(OWN_RESOLVER);
  await keelson.succeed('reset', '--yes', '-i', inventory(MORE_DNS));
  for (const node of [1, 2]) {
    expect(await resolvConf(node)).toBe(OWN_RESOLVER);
    expect(await lab.on(node, 'ip address; nft list ruleset')).not.toMatch(/mac0|10\.77\.0\.100|kube-proxy|KEELSON/);
  }
});
