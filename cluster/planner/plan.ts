import { createHash } from 'node:crypto';
import { siblingsOf } from '../adoption/legacy.ts';
import { checkApiAddressStays } from '../api-address.ts';
import { planAutomatic } from '../certificates/automatic.ts';
import { ROTATION_DEBT } from '../certificates/rotation.ts';
import { lastRestore } from '../backup/missed.ts';
import type { Facts, LiveCluster } from '../facts.ts';
import { versionOfTag } from '../images.ts';
import { canonical } from '../json.ts';
import type { Change, Plan } from '../plan.ts';
import { releaseProblems, supportOf } from '../releases.ts';
import { describeRuntime, runtimeIsUp } from '../runtimes/table.ts';
import { isNode, type Peer } from '../scope.ts';
import { at } from '../settings.ts';
import { liveParts } from '../shared-objects.ts';
import type { HostSpec, Spec } from '../spec.ts';
import { releaseOn } from '../systems/own-programs.ts';
import { provisionChanges } from '../systems/provision.ts';
import type { NodeWork, Stage, Work } from '../work.ts';
import { checkEtcdMembers, isKnownEtcdHost, repointChanges } from './etcd-members.ts';
import { Findings } from './findings.ts';
import { membershipOf, type Membership } from './membership.ts';
import { preflight } from './preflight.ts';
import { isRemoved, withoutRemoved } from './removed.ts';
import { planRollout, turnsOf, type Rollout } from './rollout.ts';
import { standingOf, type Standing } from './standing.ts';
import { refreshChanges, sharedChanges } from './touch-ups.ts';
import { checkUpgrade } from './upgrade-checks.ts';
import { hopsFrom, installedOn, minorNumber, sorted } from './versions.ts';

export interface PlanOptions {
  /** `install` only begins a cluster, `scale` only joins hosts, `upgrade` only changes members, and `apply` does all. */
  goal: 'apply' | 'install' | 'scale' | 'upgrade';
  /** A person chose to skip the checks that can be skipped. */
  waived?: boolean;
}

export interface Planned<W extends Work = Work> {
  /** A blocked plan can go ahead once a person has mended the hosts. A refused one cannot. */
  verdict: 'ready' | 'blocked' | 'refused';
  plan: Omit<Plan, 'hash'>;
  work: W;
}

type Goal = PlanOptions['goal'];

interface TouchUps {
  shared: Change[];
  refresh: Change[];
}

const SNAPSHOT: Change = { host: 'cluster', action: 'save a snapshot of etcd', reason: 'versions are about to change' };

function rolesOf({ roles }: HostSpec): string {
  return [roles.controlPlane && 'control plane', roles.etcd && 'etcd member', roles.worker && 'worker']
    .filter(Boolean)
    .join(', ');
}

function restrictTo(goal: Goal, membership: Membership, findings: Findings): Membership {
  if (goal === 'install' && membership.init === undefined && membership.clusterId !== undefined) {
    findings.refuse('These hosts already hold a cluster.', 'Use `keelson apply` to finish or change it.');
  }
  if ((goal === 'upgrade' || goal === 'scale') && membership.init !== undefined && findings.verdict === 'ready') {
    findings.refuse(`There is no cluster to ${goal}.`, 'Use `keelson apply` to install one.');
  }
  if (goal !== 'upgrade') return membership;
  for (const { name } of membership.joins)
    findings.warn('It is not in the cluster.', 'Use `keelson apply` to join it.', name);
  return { ...membership, joins: [] };
}

function joinChanges(spec: Spec, { init, newcomers, release }: Standing, facts: Facts): Change[] {
  const nodeNames = new Set(facts.cluster?.nodes.map((node) => node.name));
  return newcomers.map((host) => {
    const action = host === init ? 'begin the cluster' : 'join';
    const runs = isNode(host)
      ? `Kubernetes ${release.kubernetes} on ${describeRuntime(host, releaseOn(host, release))}`
      : `etcd ${release.etcd}`;
    const known = isNode(host) ? nodeNames.has(host.nodeName) : !init && isKnownEtcdHost(spec, facts, host);
    const blank = known
      ? `the host was wiped, and its old ${isNode(host) ? 'Node' : 'member'} is replaced`
      : 'it is not in the cluster';
    const reason = facts.hosts.get(host.name)?.state === 'joining' ? 'an earlier attempt was cut short' : blank;
    return { host: host.name, action: `${action} as ${rolesOf(host)}, with ${runs}`, reason };
  });
}

function checkAnswers({ hosts }: Spec, facts: Facts, { members }: Standing, goal: Goal, findings: Findings): void {
  const spared = new Set(goal === 'scale' ? members : []);
  for (const host of hosts) {
    const seen = facts.hosts.get(host.name);
    if (seen?.state !== 'unreachable') continue;
    const remedy = 'Mend that, or leave the host out with --limit.';
    findings.blockUnless(!host.selected || spared.has(host), seen.reason, remedy, host.name);
  }
}

function checkRelease({ scope, init, newcomers, release }: Standing, findings: Findings): void {
  if (init && supportOf(release.kubernetes) !== 'installable') {
    findings.refuse(`Keelson does not install Kubernetes ${release.kubernetes}.`, 'Raise `kube_version`.');
  }
  if (newcomers.length === 0) return;
  for (const problem of releaseProblems(release, scope.cluster.etcd.deployment)) findings.refuse(problem);
}

function rolloutFor(standing: Standing, facts: Facts, goal: Goal, findings: Findings): Rollout {
  const { scope, core, attending, joins, nodes, running, release, versions } = standing;
  // Without a control plane that answers, nothing says what the cluster runs.
  if (goal === 'scale' || !core.some(({ host }) => host.roles.controlPlane)) return { stages: [], changes: [] };
  const hops = hopsFrom(scope.cluster, running, versions, findings);
  const candidates = [...attending, ...joins.map((host) => ({ host }))];
  const terms = { nodeCount: nodes.length, everySystem: goal === 'upgrade' };
  const rollout = planRollout(scope, candidates, release, hops, terms, findings);

  // An upgrade that was cut short can leave the old version in kubeadm's ConfigMap, and the next kubeadm refuses that.
  const recorded = facts.cluster && at(liveParts(facts.cluster)['kubeadm-config'], 'kubernetesVersion');
  const lags = minorNumber(versionOfTag(String(recorded)) ?? running.kubernetes) < minorNumber(running.kubernetes);
  const leads = rollout.stages[0]?.controlPlanes.flat().some(({ upgrade }) => upgrade);
  if (lags && leads) rollout.stages.unshift({ release: running, controlPlanes: [], workers: [] });
  return rollout;
}

function needsSnapshot({ core }: Standing, turns: NodeWork[]): boolean {
  const etcdOn = new Map(core.map(({ host, seen }) => [host.name, installedOn(seen).etcd]));
  return turns.some(
    ({ host, upgrade, release: { etcd } }) => upgrade === 'cluster' || (etcdOn.get(host) ?? etcd) !== etcd,
  );
}

function touchUpsFor(standing: Standing, live: LiveCluster, stages: Stage[], findings: Findings): TouchUps {
  const { scope, nodes, core, answering, joins, running, release } = standing;
  const alive = core.map(({ host }) => host).filter((host) => host.roles.controlPlane);
  const joining = joins.filter(isNode).map((host) => host.name);
  const byName = new Map(live.nodes.map((node) => [node.name, node]));
  return {
    shared: sharedChanges({ ...scope, nodes, release: stages.at(-1)?.release ?? running }, alive, live, findings),
    refresh: answering
      .filter(({ host }) => host.selected || joins.length > 0)
      .flatMap(({ host, seen }) =>
        refreshChanges({ ...scope, host, release }, seen, live, byName.get(host.nodeName), joining),
      ),
  };
}

function workOf(standing: Standing, stages: Stage[], { shared, refresh }: TouchUps, snapshot: boolean): Work {
  const { clusterId, scope, nodes, release, init, joins, attending } = standing;
  const names = (hosts: Peer[]): string[] => hosts.map((host) => host.name);
  const hostsOf = (lines: { host: string }[]): string[] => [...new Set(lines.map(({ host }) => host))];
  // A runtime that is down pulls nothing, and the rollout may be what mends it.
  const stopped = new Set(attending.filter(({ host, seen }) => !runtimeIsUp(host, seen)).map(({ host }) => host.name));
  return {
    clusterId,
    controlPlanes: names(scope.controlPlanes),
    etcdHosts: names(scope.etcdHosts),
    nodes: names(nodes),
    release,
    init: init?.name,
    joins: names(joins),
    attending: attending.map(({ host }) => host.name),
    refresh: hostsOf(refresh),
    uncordon: hostsOf(refresh.filter(({ action }) => action === 'uncordon')),
    pull: hostsOf(turnsOf(stages)).filter((name) => !stopped.has(name)),
    stages,
    configure: shared.length > 0,
    snapshot,
  };
}

/** The one planner: it feeds the preview, the approval and the run. */
export function planCluster(inventory: Spec, facts: Facts, { goal, waived = false }: PlanOptions): Planned {
  const findings = new Findings();
  const spec = withoutRemoved(inventory, facts, goal === 'scale', findings);
  const standing = standingOf(spec, facts, restrictTo(goal, membershipOf(spec, facts, findings), findings));
  const { clusterId, init, joins, newcomers, release } = standing;
  checkAnswers(spec, facts, standing, goal, findings);
  checkRelease(standing, findings);
  preflight(spec, facts, newcomers, release.kubernetes, findings);
  checkEtcdMembers(spec, facts, standing, findings);
  checkApiAddressStays(spec, facts, findings);

  const { stages, changes: rolled } = rolloutFor(standing, facts, goal, findings);
  const turns = turnsOf(stages);
  const snapshot = needsSnapshot(standing, turns);
  const upgrading = snapshot || turns.some(({ upgrade, drain, updateSystem }) => upgrade || drain || updateSystem);
  if (upgrading) checkUpgrade(spec, facts, stages, waived, findings);

  const touchUps = facts.cluster ? touchUpsFor(standing, facts.cluster, stages, findings) : { shared: [], refresh: [] };
  if (!facts.cluster && !init && clusterId !== undefined) {
    // A rollout that only mends control planes may be what brings the API back.
    const mends = turns.some(({ interrupts }) => interrupts) && !upgrading && joins.length === 0;
    findings.blockUnless(
      mends,
      'No API server answers.',
      'Look at the control planes and `keelson certs status`, or use `keelson restore`.',
    );
  }

  const unrolled = standing.members.filter(({ name }) => !turns.some(({ host }) => host === name));
  const repoint = joins.some(({ roles }) => roles.etcd) ? repointChanges(standing.scope, release, unrolled, facts) : [];
  if (standing.answering.some(({ seen }) => seen.owed.includes(ROTATION_DEBT))) {
    findings.refuse('A rotation of the CAs is unfinished.', 'Finish it with `keelson certs rotate-ca`.');
  }
  const controlPlanes = [...standing.members, ...newcomers].filter((host) => host.roles.controlPlane);
  const renewal = planAutomatic({ cluster: spec.cluster, controlPlanes, release }, facts, findings);

  const selected = standing.attending.map(({ host }) => host);
  const provision = provisionChanges(newcomers, selected, facts, release.kubernetes);

  const changes = [
    ...provision,
    ...joinChanges(spec, standing, facts),
    ...touchUps.refresh,
    ...repoint,
    ...(snapshot ? [SNAPSHOT] : []),
    ...rolled,
    ...touchUps.shared,
    ...renewal.changes,
  ];
  const path = sorted([standing.versions[0], ...turns.map((turn) => turn.upgrade && turn.release.kubernetes)]);
  return {
    verdict: findings.verdict,
    plan: { changes, problems: findings.all, ...(path.length > 1 && { path }) },
    work: {
      ...workOf(standing, stages, touchUps, snapshot),
      readmit: joins.filter((host) => isRemoved(facts, host)).map(({ name }) => name),
      provision: [...new Set(provision.map(({ host }) => host))],
      repoint: repoint.map(({ host }) => host),
      renewal: renewal.work,
      restored: lastRestore(facts.hosts),
      ...(spec.cluster.adopted && {
        siblings: siblingsOf(
          joins,
          standing.answering.map(({ host }) => host),
        ),
      }),
    },
  };
}

/** Takes the spec with its secrets sealed. A change that shows no diff, such as a join, still depends on all of it. */
export function planHash({ cluster, hosts, addons }: Spec, changes: Change[]): string {
  const changing = new Set(changes.map((change) => change.host));
  const targets = hosts
    .filter((host) => changing.has(host.name))
    .map((host) => ({ ...host, login: [host.login.address, host.login.port] }));
  const covered = canonical([changes, targets, changes.length > 0 && { ...cluster, origin: null, addons }]);
  return createHash('sha256')
    .update(covered.replace(/<sealed:[\w-]+>/g, ''))
    .digest('hex')
    .slice(0, 16);
}
