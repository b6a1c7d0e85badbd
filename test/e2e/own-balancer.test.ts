// A site with a balancer and a network of its own. Each test goes on from the one before.
import { connect, createServer } from 'node:net';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { converge } from '../../activities/host/converge.ts';
import { createShells } from '../../activities/ssh/pool.ts';
import { loadInventory } from '../../inventory/load.ts';
import { get } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab } from './lab.ts';

const keelson = new Keelson();
const clients = new Set<string>();
const balancer = createServer((client) => {
  clients.add(client.remoteAddress!);
  const server = connect(6443, lab.address(1));
  for (const [from, to] of [
    [client, server],
    [server, client],
  ])
    from.on('error', () => to.destroy()).pipe(to);
});
let inventory: string;

beforeAll(async () => {
  await lab.reset(2);
  balancer.listen(8443, '10.77.0.1').unref();
  await lab.on(1, 'echo 65000 >/proc/sys/net/core/somaxconn');
  await lab.on(2, 'echo 128 >/proc/sys/net/core/somaxconn');
  const vars = {
    kube_network_plugin: 'cni',
    loadbalancer_apiserver: { address: '10.77.0.1', port: 8443 },
    apiserver_loadbalancer_domain_name: 'api.example.org',
    cluster_config: { apiServer: { extraArgs: [{ name: 'event-ttl', value: '3h' }] } },
    kubelet_config: { maxPods: 55 },
    kubeproxy_config: { iptables: { syncPeriod: '45s' } },
  };
  inventory = lab.inventory({ controlPlanes: [1], workers: [2], vars });
  await keelson.succeed('apply', '--yes', '-i', inventory);
});
afterAll(() => keelson.stop());

test('workers and kube-proxy use the external endpoint, and a control plane its own server', async () => {
  const serverOf = (node: number) => lab.on(node, "awk '/server:/ {print $2}' /etc/kubernetes/kubelet.conf");
  expect([await serverOf(1), await serverOf(2)]).toEqual([
    'https://127.0.0.1:6443\n',
    'https://api.example.org:8443\n',
  ]);
  expect((await get(1, '-n kube-system configmap kube-proxy')).data['kubeconfig.conf']).toContain(
    'api.example.org:8443',
  );
  expect(clients).toContain(lab.address(2));
  expect(await lab.on(2, 'ls /etc/kubernetes/manifests')).toBe('');
  expect((await keelson.succeed('kubeconfig', '-i', inventory)).stdout).toContain('https://api.example.org:8443');
  expect((await keelson.plan('-i', inventory)).changes).toEqual([]);
});

test("the user's own kubeadm, kubelet and kube-proxy settings arrive", async () => {
  expect(await lab.on(1, 'pgrep -a -x kube-apiserver')).toContain('--event-ttl=3h');
  expect((await get(1, 'node node2')).status.capacity.pods).toBe('55');
  expect((await get(1, '-n kube-system configmap kube-proxy')).data['config.conf']).toContain('syncPeriod: 45s');
});

test('a kernel limit is raised to its floor, and never lowered', async () => {
  expect(await Promise.all([1, 2].map((node) => lab.on(node, 'cat /proc/sys/net/core/somaxconn')))).toEqual([
    '65000\n',
    '32768\n',
  ]);
});

test.each([
  ['an unknown key', '[Service]\nExecStart=/bin/true\nNoSuchKey=1\n'],
  ['a program that is not there', '[Service]\nExecStart=/bin/absent\n'],
])('a unit with %s does not replace the old one', async (_, content) => {
  const { cluster, hosts } = (await loadInventory({ inventory })).spec().spec;
  const path = '/etc/systemd/system/kubelet.service';
  const before = await lab.on(2, `echo '9 test' >/var/lib/keelson/lease; cat ${path}`);
  const shells = createShells();
  const session = {
    cluster,
    host: hosts[1],
    shells,
    signal: new AbortController().signal,
    lease: { epoch: 9, runId: 'test' },
  };
  const component = { name: 'test', programs: [], files: [{ path, content, mode: '0644' }] };
  await expect(converge(session, component).finally(() => shells.close())).rejects.toThrow('systemd rejects a unit');
  expect(await lab.on(2, `cat ${path}`)).toBe(before);
});
