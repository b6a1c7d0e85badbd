/** The plan of `adopt`, and the facts that the cluster will have afterwards. */
import { versionOf } from '../components.ts';
import { reached, recordOf, type Facts, type HostFacts, type LiveCluster } from '../facts.ts';
import { staticPodsOf } from '../images.ts';
import { KUBERNETES } from '../layout.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import { clusterIdOf } from '../planner/membership.ts';
import { installedOn, runningRelease } from '../planner/versions.ts';
import { isNode, type NodeScope, type Scope } from '../scope.ts';
import { at } from '../settings.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import { NO_WORK, type Work } from '../work.ts';
import { checkCluster, checkHost } from './checks.ts';
import type { Found } from './found.ts';
import { factsAfter, hostAdoption, type Comparisons, type HostAdoption } from './host.ts';
import { nodeAnnotations, objectBaselines } from './objects.ts';
import { originsOf } from './table.ts';

/** It adopts the hosts that attend, and with `configure` the objects in the API. */
export interface AdoptionWork extends Work {
  /** What each of those hosts runs. */
  releases: Record<string, Release>;
}

/** A cluster that is not Keelson's yet, or not all of it. */
export interface Stranger {
  spec: Spec;
  facts: Facts & { cluster: LiveCluster };
  /** The hosts that await adoption, by name. */
  found: ReadonlyMap<string, Found>;
}

/** Found versions stand where Keelson's own stamps will. */
function withVersions({ seen, programs }: Found): Found['seen'] {
  const known = Object.entries(programs).flatMap(([name, { version }]) =>
    version === undefined ? [] : [[name, { version, replaced: false }]],
  );
  return { ...seen, programs: Object.fromEntries(known) as Found['seen']['programs'] };
}

function belongs({ facts }: Stranger, { name, nodeName }: HostSpec): boolean {
  const state = facts.hosts.get(name)?.state;
  if (state === 'unreachable') return facts.cluster.nodes.some((node) => node.name === nodeName);
  return state === 'foreign' || state === 'member';
}

/** The cluster as it runs, and each host that awaits adoption within it. */
export function scopesOf(stranger: Stranger): { scope: Scope; release: Release; hosts: NodeScope[] } {
  const { spec, facts, found } = stranger;
  const inside = spec.hosts.filter((host) => belongs(stranger, host));
  const core = inside
    .filter(({ roles }) => roles.controlPlane || roles.etcd)
    .flatMap(({ name }) => {
      const one = found.get(name);
      return one ? withVersions(one) : (reached(facts.hosts.get(name)) ?? []);
    });
  const recorded = at(facts.cluster.objects['ConfigMap/keelson'], 'data', 'clusterId');
  const scope: Scope = {
    cluster: spec.cluster,
    controlPlanes: inside.filter(({ roles }) => roles.controlPlane),
    etcdHosts: inside.filter(({ roles }) => roles.etcd),
    clusterId: [...facts.hosts.values()].map((one) => recordOf(one)?.clusterId).find(Boolean) ?? String(recorded ?? ''),
  };
  const release = runningRelease(spec.cluster, core);
  const hosts = inside.flatMap((host) => {
    const one = found.get(host.name);
    return one ? [{ ...scope, host, release: { ...release, ...installedOn(withVersions(one)) } }] : [];
  });
  return { scope, release, hosts };
}

export function checkAdoption(stranger: Stranger, findings: Findings): void {
  const { spec, facts, found } = stranger;
  clusterIdOf(spec, facts, findings);
  checkCluster(spec.cluster, facts.cluster, findings);
  const { hosts } = scopesOf(stranger);
  for (const scope of hosts) checkHost(scope, found.get(scope.host.name) as Found, facts.cluster, findings);

  const first = hosts.map(({ host }) => host).find(({ roles }) => roles.controlPlane);
  const authority = found.get(first?.name ?? '')?.authority;
  for (const [name, one] of found) {
    if (authority === undefined || one.authority === undefined || one.authority === authority) continue;
    findings.refuse(`It belongs to another cluster than ${first?.name}.`, 'Keep one cluster in an inventory.', name);
  }
  for (const { name, roles, selected } of spec.hosts) {
    const seen = facts.hosts.get(name);
    const isCore = roles.controlPlane || roles.etcd;
    if (seen?.state === 'unreachable' && selected)
      findings.block(seen.reason, 'Mend that, or leave the host out with --limit and adopt it later.', name);
    if (seen?.state === 'foreign' && isCore && !selected)
      findings.refuse('Control planes and etcd hosts are adopted first.', 'Widen --limit.', name);
  }
}

function hostChanges(scope: NodeScope, found: Found, made: HostAdoption): Omit<Change, 'host'>[] {
  const { cluster, host, release } = scope;
  const managed = [
    ...(isNode(host) ? [`the kubelet ${made.programs.kubelet}`, `containerd ${made.programs.containerd}`] : []),
    ...staticPodsOf(scope),
    ...(host.roles.etcd && cluster.etcd.deployment === 'host' ? [`etcd ${release.etcd}`] : []),
    ...(host.roles.controlPlane ? ['its certificates'] : []),
  ];
  const builder = originsOf(scope).find((origin) => origin.builder)?.builder ?? cluster.adopted?.builder;
  const links = Object.keys(made.links).join(', ');
  const lines = [
    { action: `adopt ${managed.join(', ')}`, reason: `${builder} set it up` },
    links && { action: `link ${links} into ${cluster.binDir}`, reason: 'Keelson runs them from there' },
    ...made.missing.map((name) => ({
      action: `install ${name === 'etcd' ? 'etcdctl and etcdutl' : name} ${versionOf(name, release)}`,
      reason: 'Keelson needs what the host lacks',
    })),
    made.adminEndpoint && {
      action: `point ${KUBERNETES.adminKubeconfig} at ${made.adminEndpoint}`,
      reason: 'Keelson asks each control plane for its own API server',
    },
    ...originsOf(scope)
      .flatMap((origin) => origin.additions?.(scope, found) ?? [])
      .map(({ action, reason }) => ({ action, reason })),
  ];
  return lines.filter((line) => typeof line === 'object');
}

export interface AdoptionPlan {
  changes: Change[];
  work: AdoptionWork;
  after: Facts;
}

/** Without `comparisons` for a host, it is not adopted. */
export function planAdoption(stranger: Stranger, comparisons: ReadonlyMap<string, Comparisons>): AdoptionPlan {
  const { spec, facts, found } = stranger;
  const { scope, release, hosts } = scopesOf(stranger);
  const nodes = spec.hosts.filter((host) => isNode(host) && belongs(stranger, host));
  const adopted = hosts.flatMap((one) => {
    const [seen, compared] = [found.get(one.host.name), comparisons.get(one.host.name)];
    if (!seen || !compared) return [];
    const made = hostAdoption(one, seen, compared);
    return [{ ...one, changes: hostChanges(one, seen, made), after: factsAfter(one, seen, compared, made) }];
  });
  const configure = Object.keys(facts.cluster.settings).length === 0;
  const objects: Change = {
    host: 'cluster',
    action: `adopt kubeadm's configuration${spec.cluster.kubeProxy ? ' and kube-proxy' : ''}`,
    reason: `${spec.cluster.adopted?.builder} built this cluster, which runs Kubernetes ${release.kubernetes}`,
  };
  const byNode = new Map(adopted.map(({ host }) => [host.nodeName, host]));
  const cluster: LiveCluster = {
    ...facts.cluster,
    settings: configure ? objectBaselines({ ...scope, release, nodes }, facts.cluster) : facts.cluster.settings,
    nodes: facts.cluster.nodes.map((node) => {
      const host = byNode.get(node.name);
      return host ? { ...node, annotations: { ...node.annotations, ...nodeAnnotations(host, node) } } : node;
    }),
  };
  const names = (peers: { name: string }[]): string[] => peers.map(({ name }) => name);
  const after = adopted.map(({ host, after: one }): [string, HostFacts] => [host.name, one]);
  return {
    changes: [
      ...(configure ? [objects] : []),
      ...adopted.flatMap(({ host, changes }) => changes.map((line) => ({ host: host.name, ...line }))),
    ],
    work: {
      ...NO_WORK,
      clusterId: scope.clusterId || undefined,
      controlPlanes: names(scope.controlPlanes),
      etcdHosts: names(scope.etcdHosts),
      nodes: names(nodes),
      release,
      attending: adopted.map(({ host }) => host.name),
      releases: Object.fromEntries(adopted.map((one) => [one.host.name, one.release])),
      configure,
    },
    after: { ...facts, cluster, hosts: new Map([...facts.hosts, ...after]) },
  };
}
