/** Describes the cluster that one control plane belongs to, for an inventory that does not exist yet. It only reads. */
import type { Found } from '../../cluster/adoption/found.ts';
import { isControlPlane, podFlag } from '../../cluster/adoption/layout.ts';
import type { DiscoveredHost, Discovery } from '../../cluster/discovery.ts';
import { hostOf } from '../../cluster/endpoints.ts';
import type { LiveCluster } from '../../cluster/facts.ts';
import { NeedsPerson, Refused, type Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { ClusterSpec, HostSpec } from '../../cluster/spec.ts';
import { hostsOf, type Sighting } from '../../inventory/discovery/hosts.ts';
import { variablesOf } from '../../inventory/discovery/variables.ts';
import { examine } from '../adoption/examine.ts';
import { sessionAmong } from '../adoption/survey.ts';
import { Api } from '../api/kubectl.ts';
import { readCluster } from '../api/live-cluster.ts';
import { observe } from '../host/observe.ts';
import { Secrets } from '../secrets.ts';
import { messageOf, remote, type Attempt } from '../session.ts';

interface Visit {
  cluster: ClusterSpec;
  host: HostSpec;
  found: Found;
  managed: boolean;
}

interface NodeAddresses {
  metadata: { name: string };
  status: { addresses?: { type: string; address: string }[] };
}

/** As an inventory of that one host would reach it. Its secrets join those that the activity hides. */
async function visit(attempt: Attempt, secrets: Secrets, request: InventoryRequest, address: string): Promise<Visit> {
  const vars = [request.vars ?? [], { kube_cp_group: 'ungrouped' }].flat();
  const own = new Secrets({ ...request, inventory: `${address},`, vars, limit: undefined });
  const inventory = await own.inventory();
  // For its refusal of a login that cannot be used.
  inventory.logins();
  const { cluster, hosts } = await own.unseal(inventory.spec().spec);
  secrets.include(own.known);
  const host = hosts[0] as HostSpec;
  const seen = await observe({ ...attempt, cluster, host });
  const found = await examine(remote(attempt, host), cluster.binDir, seen);
  return { cluster, host, found, managed: seen.state === 'member' };
}

async function askApi(
  attempt: Attempt,
  first: Visit,
): Promise<{ live: LiveCluster; sighting: Sighting; workloads: string[] }> {
  const { cluster, host, found } = first;
  const session = { ...attempt, cluster, clusterId: '', controlPlanes: [], etcdHosts: [] };
  const api = new Api(sessionAmong(session, [host], found.programs.kubectl?.path));
  const [live, listed] = await Promise.all([readCluster(api, false), api.list<NodeAddresses>('/api/v1/nodes')]).catch(
    (error: unknown) => {
      throw error instanceof Refused
        ? error
        : new NeedsPerson(`Only a working cluster can be read. ${messageOf(error)}`);
    },
  );
  const outside = new Map(
    listed.map(({ metadata, status }) => [metadata.name, status.addresses?.find(({ type }) => type === 'ExternalIP')]),
  );
  const servers = found.seen.manifests.etcd
    ? []
    : (podFlag(found, 'kube-apiserver', '--etcd-servers')?.split(',') ?? []);
  const addresses = servers.map((url) => hostOf(url.replace(/^\w+:\/\//, '')));
  const nodeName = found.nodeName ?? found.seen.machine.hostname.toLowerCase();
  const nodes = live.nodes.map((node) => ({ ...node, externalAddress: outside.get(node.name)?.address }));
  const etcdAddresses = addresses.map((one) => (/^(127\.0\.0\.1|localhost|::1)$/.test(one) ? nodeName : one));
  const list = ['get', 'daemonsets,deployments', '--namespace=kube-system', '--output=name'];
  const workloads = (await api.run('list its add-ons', list)).split('\n');
  return { live, workloads, sighting: { nodes, etcdAddresses, asked: { nodeName, as: host.name } } };
}

/** Kubespray names a host's certificates for etcd after it, and has made that its host name. */
function named(host: DiscoveredHost, found: Found | undefined, all: DiscoveredHost[]): DiscoveredHost {
  const name = found?.seen.machine.hostname.toLowerCase() ?? '';
  const usable = /^[a-z\d][a-z\d.-]*$/.test(name) && !all.some((other) => other.name === name);
  return !host.roles.controlPlane && !host.roles.worker && usable ? { ...host, name } : host;
}

export async function discover(attempt: Attempt, secrets: Secrets, request: InventoryRequest): Promise<Discovery> {
  const [from, ...more] = (await secrets.inventory()).inventory.hosts;
  if (from === undefined || more.length > 0) throw new Refused('Name one control plane as the inventory, as "HOST,".');
  const first = await visit(attempt, secrets, request, from);
  if (!isControlPlane(first.found)) {
    const { kubeletEndpoint } = first.found.seen;
    const state = kubeletEndpoint ? `Its kubelet talks to ${kubeletEndpoint}.` : 'It is in no cluster.';
    throw new Refused(`${from} is not a control plane. ${state} Name a host that runs an API server.`);
  }
  const { live, sighting, workloads } = await askApi(attempt, first);
  const hosts = hostsOf(sighting);
  const problems: Problem[] = [];
  const warn = (message: string, remedy: string, host?: string): undefined =>
    void problems.push({ severity: 'warning', message: secrets.hide(message), remedy, host });
  const found = await Promise.all(
    hosts.map(async ({ name, login = name }) => {
      if (name === sighting.asked.nodeName) return first.found;
      return visit(attempt, secrets, request, login).then(
        (other) => other.found,
        (error: unknown) => warn(`It was not read. ${messageOf(error)}`, 'Check its line in the inventory.', name),
      );
    }),
  );
  attempt.signal.throwIfAborted();
  if (first.managed) {
    const message = 'Keelson already manages this cluster, and takes back any setting that an inventory drops.';
    warn(message, 'Use the inventory that it has, or read the plan with care.');
  }
  return {
    hosts: hosts.map((host, index) => named(host, found[index], hosts)),
    variables: variablesOf(
      { hosts: [...new Set([first.found, ...found])].filter((one) => one !== undefined), live },
      workloads,
    ),
    problems,
  };
}
