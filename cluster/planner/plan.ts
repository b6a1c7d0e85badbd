import { createHash } from 'node:crypto';
import { reached, type Facts, type Observation } from '../facts.ts';
import { canonical } from '../json.ts';
import type { Change, Plan } from '../plan.ts';
import { releaseProblems, supportOf } from '../releases.ts';
import { isNode, type Scope } from '../scope.ts';
import type { HostSpec, Release, Spec } from '../spec.ts';
import type { Work } from '../work.ts';
import { Findings } from './findings.ts';
import { membershipOf, type Membership } from './membership.ts';
import { preflight } from './preflight.ts';
import { planRollout, turnsOf, type Rollout } from './rollout.ts';
import { refreshChanges, sharedChanges } from './touch-ups.ts';
import { checkUpgrade } from './upgrade-checks.ts';
import { askedFor, hopsFrom, installedOn, kubernetesVersions, runningRelease, sorted } from './versions.ts';

export interface PlanOptions {
  /** `install` only begins a cluster, `scale` only joins hosts, `upgrade` only changes members, and `apply` does all. */
  goal: 'apply' | 'install' | 'scale' | 'upgrade';
  /** A person chose to skip the checks that can be skipped. */
  waived?: boolean;
}

export interface Planned {
  /** A blocked plan can go ahead once a person has mended the hosts. A refused one cannot. */
  verdict: 'ready' | 'blocked' | 'refused';
  plan: Omit<Plan, 'hash'>;
  work: Work;
}

function rolesOf({ roles }: HostSpec): string {
  return [roles.controlPlane && 'control plane', roles.etcd && 'etcd member', roles.worker && 'worker']
    .filter(Boolean)
    .join(', ');
}

function restrictTo(goal: PlanOptions['goal'], membership: Membership, findings: Findings): Membership {
  if (goal === 'install' && membership.init === undefined) {
    findings.refuse('These hosts already hold a cluster.', 'Use `keelson apply` to finish or change it.');
  }
  if ((goal === 'upgrade' || goal === 'scale') && membership.init !== undefined && findings.all.length === 0) {
    findings.refuse(`There is no cluster to ${goal}.`, 'Use `keelson apply` to install one.');
  }
  if (goal !== 'upgrade') return membership;
  for (const { name } of membership.joins)
    findings.warn('It is not in the cluster.', 'Use `keelson apply` to join it.', name);
  return { ...membership, joins: [] };
}

function joinChanges({ init, joins }: Membership, facts: Facts, release: Release): Change[] {
  const nodeNames = new Set(facts.cluster?.nodes.map((node) => node.name));
  return [...(init ? [init] : []), ...joins].map((host) => {
    const action = host === init ? 'begin the cluster' : 'join';
    const runs = isNode(host)
      ? `Kubernetes ${release.kubernetes} on containerd ${release.containerd}`
      : `etcd ${release.etcd}`;
    const blank = nodeNames.has(host.nodeName)
      ? 'the host was wiped, and its old Node is replaced'
      : 'it is not in the cluster';
    const reason = facts.hosts.get(host.name)?.state === 'joining' ? 'an earlier attempt was cut short' : blank;
    return { host: host.name, action: `${action} as ${rolesOf(host)}, with ${runs}`, reason };
  });
}

/** The one planner: it feeds the preview, the approval and the run. */
export function planCluster(spec: Spec, facts: Facts, { goal, waived = false }: PlanOptions): Planned {
  const { cluster } = spec;
  const findings = new Findings();
  if (cluster.etcd.deployment === 'host') {
    findings.refuse('Keelson does not install `etcd_deployment_type: host` yet.', 'Set it to `kubeadm`.');
  }
  const membership = restrictTo(goal, membershipOf(spec, facts, findings), findings);
  const { clusterId, init, members, joins } = membership;
  const newcomers = [...(init ? [init] : []), ...joins];
  const seenOf = (host: HostSpec): Observation | undefined => reached(facts.hosts.get(host.name));
  const answering = members.flatMap((host) => [seenOf(host) ?? []].flat().map((seen) => ({ host, seen })));

  const [memberSet, newcomerSet] = [new Set(members), new Set(newcomers)];
  for (const host of spec.hosts) {
    const seen = facts.hosts.get(host.name);
    const needless = !host.selected || (goal === 'scale' && memberSet.has(host));
    const remedy = 'Mend that, or leave the host out with --limit.';
    if (seen?.state === 'unreachable') findings.blockUnless(needless, seen.reason, remedy, host.name);
  }

  const ending = spec.hosts.filter((host) => memberSet.has(host) || newcomerSet.has(host));
  const controlPlanes = ending.filter((host) => host.roles.controlPlane);
  const etcdHosts = ending.filter((host) => host.roles.etcd);
  const nodes = ending.filter(isNode);
  const scope: Scope = { cluster, controlPlanes, etcdHosts, clusterId: clusterId ?? '' };
  const core = answering.filter(({ host }) => host.roles.controlPlane || host.roles.etcd);
  const running = runningRelease(
    cluster,
    core.map(({ seen }) => seen),
  );
  // The runtime of a joining host is nobody else's concern, so it need not take the old one first.
  const { kubernetes: _kubernetes, etcd: _etcd, ...hostVersions } = askedFor(cluster);
  const release = { ...running, ...hostVersions };
  if (init && supportOf(release.kubernetes) !== 'installable') {
    findings.refuse(`Keelson does not install Kubernetes ${release.kubernetes}.`, 'Raise `kube_version`.');
  }
  if (newcomers.length > 0)
    for (const problem of releaseProblems(release, cluster.etcd.deployment)) findings.refuse(problem);
  preflight(spec, facts, newcomers, release.kubernetes, findings);

  let rollout: Rollout = { stages: [], changes: [] };
  const selected = answering.filter(({ host }) => host.selected);
  const versions = sorted([running.kubernetes, ...selected.flatMap(({ seen }) => kubernetesVersions(seen))]);
  if (init === undefined && goal !== 'scale') {
    const hops = hopsFrom(cluster, running, versions, findings);
    rollout = planRollout(
      scope,
      [...selected, ...joins.map((host) => ({ host }))],
      release,
      hops,
      nodes.length,
      findings,
    );
  }
  const { stages } = rollout;
  const turns = turnsOf(stages);
  const etcdOn = new Map(core.map(({ host, seen }) => [host.name, installedOn(seen).etcd]));
  const snapshot = turns.some(
    ({ host, upgrade, release: { etcd } }) => upgrade === 'cluster' || (etcdOn.get(host) ?? etcd) !== etcd,
  );
  const upgrading = snapshot || turns.some(({ upgrade, drain }) => upgrade !== undefined || drain);
  if (upgrading) checkUpgrade(spec, facts, stages, waived, findings);

  const live = facts.cluster;
  let shared: Change[] = [];
  let refresh: Change[] = [];
  if (live) {
    const alive = core.map(({ host }) => host).filter((host) => host.roles.controlPlane);
    shared = sharedChanges({ ...scope, nodes, release: stages.at(-1)?.release ?? running }, alive, live, findings);
    const joining = joins.filter(isNode).map((host) => host.name);
    const byName = new Map(live.nodes.map((node) => [node.name, node]));
    refresh = answering
      .filter(({ host }) => host.selected || joins.length > 0)
      .flatMap(({ host, seen }) =>
        refreshChanges({ ...scope, host, release }, seen, live, byName.get(host.nodeName), joining),
      );
  } else if (init === undefined) {
    // A rollout that only mends control planes may be what brings the API back.
    const mends = turns.some(({ interrupts }) => interrupts) && !upgrading && joins.length === 0;
    findings.blockUnless(mends, 'No API server answers.', 'Look at the control planes, or use `keelson restore`.');
  }

  const path = sorted([versions[0], ...turns.filter(({ upgrade }) => upgrade).map((turn) => turn.release.kubernetes)]);
  const stopped = new Set(
    selected.filter(({ seen }) => !seen.activeUnits.includes('containerd')).map(({ host }) => host.name),
  );
  const saving = snapshot
    ? [{ host: 'cluster', action: 'save a snapshot of etcd', reason: 'versions are about to change' }]
    : [];
  return {
    verdict: findings.refusals.length > 0 ? 'refused' : findings.blockers.length > 0 ? 'blocked' : 'ready',
    plan: {
      changes: [...joinChanges(membership, facts, release), ...refresh, ...saving, ...rollout.changes, ...shared],
      problems: findings.all,
      ...(path.length > 1 && { path }),
    },
    work: {
      clusterId,
      controlPlanes: controlPlanes.map((host) => host.name),
      etcdHosts: etcdHosts.map((host) => host.name),
      nodes: nodes.map((host) => host.name),
      release,
      init: init?.name,
      joins: joins.map((host) => host.name),
      attending: selected.map(({ host }) => host.name),
      refresh: [...new Set(refresh.map((change) => change.host))],
      uncordon: refresh.filter(({ action }) => action === 'uncordon').map((change) => change.host),
      // A runtime that is down pulls nothing, and the rollout may be what mends it.
      pull: [...new Set(turns.map(({ host }) => host))].filter((name) => !stopped.has(name)),
      stages,
      configure: shared.length > 0,
      snapshot,
    },
  };
}

/** Takes the spec with its secrets sealed. A change that shows no diff, such as a join, still depends on all of it. */
export function planHash({ cluster, hosts }: Spec, changes: Change[]): string {
  const changing = new Set(changes.map((change) => change.host));
  const targets = hosts
    .filter((host) => changing.has(host.name))
    .map((host) => ({ ...host, login: [host.login.address, host.login.port] }));
  const covered = canonical([changes, targets, changes.length > 0 && { ...cluster, origin: null }]);
  return createHash('sha256')
    .update(covered.replace(/<sealed:[\w-]+>/g, ''))
    .digest('hex')
    .slice(0, 16);
}
