import { expect, test } from 'vitest';
import { HAPROXY_CONFIG } from '../../../../cluster/adoption/packages/haproxy.ts';
import type { JsonObject } from '../../../../cluster/json.ts';
import { hostsFile } from '../../../../inventory/discovery/files.ts';
import { hostsOf } from '../../../../inventory/discovery/hosts.ts';
import { variablesOf } from '../../../../inventory/discovery/variables.ts';
import { KUBEADM_HOSTS } from '../../../inventory/site.ts';
import { adopt, byHand } from '../by-hand.ts';

type Cluster = ReturnType<typeof byHand>;

const OWN_HOSTS = `${KUBEADM_HOSTS}w2 ansible_host=192.0.2.22\n`;

function replaced(cluster: Cluster, from: string, to: string): Cluster {
  return JSON.parse(JSON.stringify(cluster).replaceAll(from, to));
}

function plain(): Cluster {
  const cluster = byHand();
  cluster.live.nodes[0]!.labels['node-role.kubernetes.io/control-plane'] = '';
  return cluster;
}

function ofAnsibleKubeadm(servers = ['192.0.2.11']): Cluster {
  const cluster = replaced(replaced(plain(), '192.0.2.11:6443', '127.0.0.1:7443'), '/usr/local/bin/', '/usr/bin/');
  cluster.hosts.cp1.seen.certificateNames.push('127.0.0.1');
  for (const host of Object.values(cluster.hosts)) {
    const lines = servers.map((address, index) => `  server node${index} "${address}:6443" check\n`).join('');
    host.files[HAPROXY_CONFIG] =
      `frontend api\n    bind 127.0.0.1:7443\n    default_backend api\n\nbackend api\n${lines}`;
    const owners = ['kubeadm', 'kubelet', 'kubectl', 'containerd'].map((name) => `/usr/bin/${name} ${name}\n`);
    host.probes = { haproxy: 'service\n', packages: owners.join('') };
    host.seen.listeningPorts = [7443];
  }
  return cluster;
}

const old = (): Cluster => replaced(replaced(ofAnsibleKubeadm(), '1.33.4', '1.28.9'), 'v1beta4', 'v1beta3');

function discovered({ hosts, live }: Cluster): { variables: JsonObject; inventory: string } {
  const variables = variablesOf({ hosts: Object.values(hosts), live });
  const found = hostsOf({ nodes: live.nodes, etcdAddresses: [], asked: { nodeName: 'cp1', as: '192.0.2.11' } });
  return { variables, inventory: hostsFile({ hosts: found, variables, problems: [] }) };
}

test.each([
  ['plain kubeadm', plain],
  ['ansible-kubeadm', ofAnsibleKubeadm],
  ['ansible-kubeadm, at 1.28', old],
])('the inventory that is written for a cluster of %s leaves an empty plan', async (_, cluster) => {
  const { variables, inventory } = discovered(cluster());
  const { errors, next } = await adopt(variables, cluster(), inventory);
  expect([errors, next.errors, next.lines]).toEqual([[], [], []]);
});

test('the variables that are written', async () => {
  const { variables } = discovered(ofAnsibleKubeadm());
  await expect(`${JSON.stringify(variables, null, 2)}\n`).toMatchFileSnapshot('golden/variables.txt');
});

test("ansible-kubeadm's own inventory leaves an empty plan too, and its repository arrives", async () => {
  const kubernetes_repository = { repo_url: 'deb https://mirror.example/v{{ _repo_version }}/deb/ /', gpg_url: null };
  const { errors, next, spec } = await adopt({ kubernetes_repository }, ofAnsibleKubeadm(), OWN_HOSTS);
  expect([errors, next.errors, next.lines]).toEqual([[], [], []]);
  expect(spec.cluster.adopted?.builder).toBe('ansible-kubeadm');
  expect(spec.cluster.packageRepository).toEqual({ entry: 'deb https://mirror.example/v{minor}/deb/ /' });
});

test('a server that is no control plane any more shows in the plan, and restarts nothing', async () => {
  const { next } = await adopt({}, ofAnsibleKubeadm(['192.0.2.11', '192.0.2.12']), OWN_HOSTS);
  expect(next.changes.map(({ host, restarts }) => [host, restarts])).toEqual(
    ['cp1', 'w1', 'w2'].map((name) => [name, undefined]),
  );
});

test('a cluster at 1.28 is planned through each minor', async () => {
  const { errors, changes } = await (await adopt({}, old(), OWN_HOSTS)).later({ kube_version: '1.31.4' });
  expect(errors.filter((error) => !/not healthy/.test(error))).toEqual([]);
  const moves = changes.flatMap(({ host, action }) => (host === 'cp1' && /to (1\.\d+\.\d+)/.exec(action)?.[1]) || []);
  expect(moves).toEqual(['1.29.15', '1.30.14', '1.31.4']);
});

test('a minor alone keeps the patch release that runs, and leads to the newest of the next', async () => {
  const { next, later } = await adopt({ kube_version: '1.33' }, ofAnsibleKubeadm(), OWN_HOSTS);
  expect([next.errors, next.lines]).toEqual([[], []]);
  expect((await later({ kube_version: '1.34' })).lines.join()).toContain('1.33.4 to 1.34.11');
});

test("on a cluster of Kubespray's, what its defaults would install is written as it was found", () => {
  const { hosts, live } = plain();
  for (const host of Object.values(hosts)) host.units.kubelet += 'EnvironmentFile=-/etc/kubernetes/kubelet.env\n';
  expect(variablesOf({ hosts: Object.values(hosts), live }, ['daemonset.apps/cilium'])).toMatchObject({
    kube_network_plugin: 'cilium',
    enable_dns_autoscaler: false,
    resolvconf_mode: 'none',
  });
});
