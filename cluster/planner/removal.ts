/** The plan of `remove`. It is a rescue: it needs nothing of the hosts that leave, and checks only what it uses. */
import { balancerConfig } from '../components.ts';
import { driftOf } from '../drift.ts';
import { directEndpoint, hostPort, localEndpoint } from '../endpoints.ts';
import { memberOf, quorumRiskOfRemoving } from '../etcd.ts';
import { reached, recordOf, type EtcdMember, type Facts, type LiveCluster } from '../facts.ts';
import { changedFixedSettings, fixedSettings } from '../fixed.ts';
import type { Change } from '../plan.ts';
import { routesOnHosts } from '../render/routed.ts';
import { isNode, type Scope } from '../scope.ts';
import { ENDPOINT_PARTS, liveParts } from '../shared-objects.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import { NO_WORK, type Departure, type RemovalWork } from '../work.ts';
import { hostNamed, leaverOf, type Leaver } from './departures.ts';
import { componentLines } from './describe.ts';
import { repointChanges } from './etcd-members.ts';
import { Findings } from './findings.ts';
import { clusterIdOf, membershipOf } from './membership.ts';
import type { Planned } from './plan.ts';
import { formerHosts, isRemoved } from './removed.ts';
import { sharedChanges } from './touch-ups.ts';
import { runningRelease } from './versions.ts';

/** What goes into the balancers, routes and endpoints that a removal rewrites. */
const SETTINGS_USED = /pod ranges|network plugin|port|folder of programs|way etcd|events cluster|address/;

function checkSettings({ cluster }: Spec, staying: HostSpec[], facts: Facts, findings: Findings): void {
  for (const host of staying) {
    const used = Object.entries(fixedSettings(cluster, host)).filter(
      ([name]) => SETTINGS_USED.test(name) && !name.includes('DNS'),
    );
    const recorded = recordOf(facts.hosts.get(host.name))?.fixed ?? {};
    for (const change of changedFixedSettings(recorded, Object.fromEntries(used))) {
      findings.refuse(`The inventory has changed, and ${change}`, 'Put the old value back.', host.name);
    }
  }
}

/** Members that are down go first, since each that goes leaves the rest a better quorum. */
function inSafeOrder(leavers: Leaver[], members: EtcdMember[], findings: Findings): Departure[] {
  const order = leavers.toSorted((a, b) => Number(a.member?.healthy ?? 0) - Number(b.member?.healthy ?? 0));
  let left = members;
  for (const { departure, member } of order) {
    if (member === undefined) continue;
    const risk = quorumRiskOfRemoving(left, [member]);
    const remedy = 'Mend or remove the members that are down first.';
    if (risk) findings.refuse(`Its etcd member cannot be removed: ${risk}`, remedy, departure.name);
    left = left.filter((other) => other !== member);
  }
  return order.map(({ departure }) => departure);
}

/** Others' clusters often have one control plane's name as their endpoint. */
function endpointsOf({ cluster }: Spec, gone: Departure): string[] {
  const { port, externalHostsEntry: entry } = cluster.api;
  const own = [gone.accessAddress, ...gone.addresses];
  const names = [gone.name, gone.nodeName, ...own, ...(entry && own.includes(entry.address) ? [entry.name] : [])];
  return names.map((name) => hostPort(name, port));
}

/** An adopted control plane's kubelet may use a peer's API server, and no setting of the inventory leads it away. */
function kubeletChanges(spec: Spec, controlPlanes: HostSpec[], gone: Departure[], facts: Facts): Change[] {
  return controlPlanes.flatMap((host) => {
    const from = reached(facts.hosts.get(host.name))?.kubeletEndpoint ?? '';
    const peer = gone.find((one) => endpointsOf(spec, one).includes(from));
    if (peer === undefined) return [];
    return {
      host: host.name,
      action: "change the kubelet's API endpoint",
      reason: `${peer.name} will leave`,
      diff: `-server: ${from}\n+server: ${localEndpoint(spec.cluster, host)}`,
      restarts: ['kubelet'],
    };
  });
}

/** With no balancer of any kind, every worker talks to the inventory's first control plane. */
function checkDependants(spec: Spec, staying: HostSpec[], gone: Departure, facts: Facts, findings: Findings): void {
  const endpoint = directEndpoint(spec.cluster, gone);
  const proxy = facts.cluster && liveParts(facts.cluster)['kube-proxy-pods'].endpoint;
  const workers = staying.filter(({ roles }) => !roles.controlPlane);
  const kubelets = workers.map(({ name }) => reached(facts.hosts.get(name))?.kubeletEndpoint);
  const leaving = endpointsOf(spec, gone);
  const used = [proxy, ...kubelets].find((one) => leaving.some((other) => other === one));
  if (used === undefined) return;
  const first =
    used === endpoint && spec.cluster.api.externalEndpoint === undefined
      ? 'List another control plane first in the inventory'
      : 'Lead loadbalancer_apiserver, and apiserver_loadbalancer_domain_name if it is set, elsewhere';
  findings.refuse(
    'Other nodes reach the API through it alone.',
    `${first}, and run \`keelson apply --limit '!${gone.name}'\`.`,
    gone.name,
  );
}

function departureChanges({ cluster }: Spec, facts: Facts, departure: Departure): Change[] {
  const { name, roles, kubelet, reset } = departure;
  const drains = cluster.rollout.drain.enabled && kubelet !== undefined && kubelet !== 'stopped';
  const lines: [boolean, string, string][] = [
    [drains, kubelet === 'running' ? 'drain' : 'drain, if its kubelet is alive', 'its pods have to move'],
    [!isRemoved(facts, departure), 'mark as removed', 'it stays out until `scale --limit` names it'],
    [roles.etcd, 'remove its etcd member', 'it leaves the cluster'],
    [reset, 'reset the host', "etcd's data, if it has any, is set aside"],
    [kubelet !== undefined, 'delete its Node', 'it leaves the cluster'],
  ];
  return lines.filter(([needed]) => needed).map(([, action, reason]) => ({ host: name, action, reason }));
}

function survivorChanges(scope: Scope, release: Release, nodes: HostSpec[], gone: Departure[], facts: Facts): Change[] {
  const leaving = gone.filter(({ kubelet }) => kubelet !== undefined).map(({ name }) => name);
  const routed = routesOnHosts(scope.cluster) && leaving.length > 0;
  return nodes.flatMap((host) => {
    const seen = reached(facts.hosts.get(host.name));
    if (seen === undefined) return [];
    const node = { ...scope, host, release };
    const balancer = gone.some(({ roles }) => roles.controlPlane) ? [balancerConfig(node)] : [];
    return [
      ...balancer.flatMap((component) => componentLines(component, driftOf(component, release, seen), node, seen)),
      ...(routed ? [{ action: 'remove routes', reason: `${leaving.join(', ')} will leave` }] : []),
    ].map((line) => ({ host: host.name, ...line }));
  });
}

function endpointChanges(
  scope: Scope,
  release: Release,
  staying: HostSpec[],
  facts: Facts,
  live: LiveCluster,
): Change[] {
  const alive = scope.controlPlanes.filter(({ name }) => reached(facts.hosts.get(name)));
  const shared = { ...scope, release, nodes: staying.filter(isNode) };
  return sharedChanges(shared, alive, live, new Findings()).filter(({ action }) =>
    ENDPOINT_PARTS.some((name) => action === `configure ${name}`),
  );
}

export function planRemoval(spec: Spec, facts: Facts, names: string[]): Planned<RemovalWork> {
  const { cluster } = spec;
  const findings = new Findings();
  const wanted = [...new Set(names.map((name) => hostNamed(spec, name)?.name ?? name))];
  const former = formerHosts(spec, facts.hosts, facts.cluster);
  const rest = { cluster, hosts: spec.hosts.filter((host) => !wanted.includes(host.name) && !former.includes(host)) };
  const clusterId = clusterIdOf(rest, facts, findings);
  const staying = membershipOf(rest, facts, new Findings()).members;
  const answering = staying.filter(({ name }) => reached(facts.hosts.get(name)));
  const [controlPlanes, etcdHosts] = [staying.filter((h) => h.roles.controlPlane), staying.filter((h) => h.roles.etcd)];
  const scope: Scope = { cluster, controlPlanes, etcdHosts, clusterId: clusterId ?? '' };
  const core = answering.filter(({ roles }) => roles.controlPlane || roles.etcd);
  const release = runningRelease(
    cluster,
    core.flatMap(({ name }) => reached(facts.hosts.get(name)) ?? []),
  );

  const { cluster: live, etcd: members } = facts;
  let departures: Departure[] = [];
  let [endpoints, refresh, repoint]: [Change[], Change[], Change[]] = [[], [], []];
  if (!core.some(({ roles }) => roles.controlPlane) || !core.some(({ roles }) => roles.etcd)) {
    const remedy = 'To take the whole cluster down, use `keelson reset`.';
    findings.refuse('A control plane and an etcd member that answer must stay in the cluster.', remedy);
  } else if (live === undefined || members === undefined) {
    findings.refuse(
      members === undefined ? 'etcd has no quorum, or does not answer.' : 'No API server answers.',
      'Bring enough members back, or use `keelson restore`.',
    );
  } else {
    const claimed = etcdHosts.map((host) => memberOf(members, host));
    const known = { clusterId, unclaimed: members.filter((member) => !claimed.includes(member)) };
    const leavers = wanted.map((name) => leaverOf(spec, facts, name, known, findings));
    departures = inSafeOrder(leavers, members, findings);
    checkSettings(spec, answering, facts, findings);
    for (const departure of departures) checkDependants(spec, staying, departure, facts, findings);
    const central = departures.some(
      ({ name, roles }) => roles.controlPlane || roles.etcd || hostNamed(spec, name)?.roles.etcd,
    );
    if (central) endpoints = endpointChanges(scope, release, staying, facts, live);
    if (central) repoint = repointChanges(scope, release, controlPlanes, facts);
    refresh = survivorChanges(scope, release, answering.filter(isNode), departures, facts);
    for (const { name } of staying.filter((host) => !answering.includes(host))) {
      findings.warn('It does not answer, and so is not told.', 'Run `keelson apply` once it is back.', name);
    }
  }

  const hostsOf = (changes: Change[]): string[] => [...new Set(changes.map(({ host }) => host))];
  const own = departures.flatMap((departure) => departureChanges(spec, facts, departure));
  const kubelets = kubeletChanges(spec, controlPlanes, departures, facts);
  return {
    verdict: findings.verdict,
    plan: { changes: [...kubelets, ...own, ...endpoints, ...repoint, ...refresh], problems: findings.all },
    work: {
      ...NO_WORK,
      clusterId,
      controlPlanes: controlPlanes.map(({ name }) => name),
      etcdHosts: etcdHosts.map(({ name }) => name),
      nodes: staying.filter(isNode).map(({ name }) => name),
      release,
      refresh: hostsOf(refresh),
      repoint: hostsOf(repoint),
      configure: endpoints.length > 0,
      departures,
      ...(kubelets.length > 0 && { reconnect: hostsOf(kubelets) }),
    },
  };
}
