/** The passes over the members that bring them to the inventory's versions and settings. */
import semver from 'semver';
import { keptSinceAdoption } from '../adoption/kept.ts';
import { inBatches } from '../batches.ts';
import { majorityOf } from '../etcd.ts';
import type { Observation } from '../facts.ts';
import { hostDrift, interrupts, type HostDrift } from '../host-drift.ts';
import type { Change } from '../plan.ts';
import { checkAnonymousFile, checkRivalFlags } from '../rival-flags.ts';
import { runtimeEndsPods, runtimeVersionKeys } from '../runtimes/table.ts';
import { followingKubernetes } from '../runtimes/versions.ts';
import { isNode, type NodeScope, type Scope } from '../scope.ts';
import type { HostSpec, Release } from '../spec.ts';
import { releaseOn, versionsOn } from '../systems/own-programs.ts';
import type { NodeWork, Stage } from '../work.ts';
import { driftLines, keptSettings } from './describe.ts';
import type { Findings } from './findings.ts';
import { installedOn, minorNumber, type Hop } from './versions.ts';

/** A host that the rollout may change. One that is about to join has not been seen yet. */
export interface Candidate {
  host: HostSpec;
  seen?: Observation;
}

export interface Rollout {
  stages: Stage[];
  changes: Change[];
}

export interface Terms {
  nodeCount: number;
  /** Whether `system_upgrade` also reaches hosts whose Kubernetes stays. If `apply` did that, no plan would be empty. */
  everySystem: boolean;
}

function isCore({ roles }: HostSpec): boolean {
  return roles.controlPlane || roles.etcd;
}

/** The versions that matter on this host, and differ. */
function moving(host: HostSpec, from: Release, to: Release): (keyof Release)[] {
  const own = (isNode(host) ? ['kubernetes', ...runtimeVersionKeys(host), 'cniPlugins'] : []) as (keyof Release)[];
  return [...own, ...(host.roles.etcd ? (['etcd'] as const) : [])].filter(
    (key) => from[key] !== undefined && from[key] !== to[key],
  );
}

/** A host that is past this hop, after an interrupted upgrade, sits it out. */
function after({ cluster }: Scope, hop: Hop, from: Release, last: boolean): Release {
  const { kubernetes = from.kubernetes, etcd = from.etcd } = hop.versions;
  if (semver.gt(from.kubernetes, kubernetes) || (hop.etcdOnly && semver.gt(from.etcd, etcd))) return from;
  return {
    ...from,
    ...followingKubernetes(from, kubernetes, cluster.versions),
    ...hop.versions,
    etcd: last || semver.gt(etcd, from.etcd) ? etcd : from.etcd,
  };
}

function reportKept(scope: NodeScope, seen: Observation, drift: HostDrift, findings: Findings): void {
  const { host } = scope;
  const kept = [
    ...keptSettings('The kubelet', drift.kubeletConfig.kept),
    ...keptSettings("The API server's certificate", drift.certificate.kept),
    ...drift.pods.flatMap(({ pod, kept }) => keptSettings(pod, kept)),
    ...keptSinceAdoption(scope, seen),
  ];
  for (const message of kept) findings.warn(message, undefined, host.name);
  for (const { pod, kept: theirs } of drift.pods) checkRivalFlags(scope, pod, theirs, findings);
  const stuck = drift.sysctls.filter(({ writable }) => !writable).map(({ key }) => key);
  if (stuck.length > 0)
    findings.warn(`These kernel parameters cannot be written: ${stuck.join(', ')}.`, undefined, host.name);
}

function warnOfEarlySettings(host: HostSpec, { pods, kubeletConfig }: HostDrift, findings: Findings): void {
  if (![kubeletConfig, ...pods].some(({ changes }) => changes.some(({ cause }) => cause === 'inventory'))) return;
  const remedy = 'If only the last release knows them, upgrade first and set them afterwards.';
  findings.warn('The new settings take effect at the first step of the upgrade.', remedy, host.name);
}

function batchesOf(scope: Scope, turns: [HostSpec, NodeWork][], release: Release, settingsOnly: boolean): Stage {
  // Nothing is drained for a change of settings, so no budget would hold back a batch.
  const { controlPlaneBatches, workerBatches } = settingsOnly
    ? { controlPlaneBatches: [1], workerBatches: [1] }
    : scope.cluster.rollout;
  const [first, ...rest] = turns.filter(([host]) => isCore(host)).map(([, work]) => work);
  const spare = Math.min(...[scope.etcdHosts, scope.controlPlanes].map(({ length }) => length - majorityOf(length)));
  return {
    release,
    // The first goes alone, so that a setting that breaks a control plane breaks only one.
    controlPlanes: first ? [[first], ...inBatches(rest, controlPlaneBatches, Math.max(1, spare))] : [],
    workers: inBatches(
      turns.filter(([host]) => !isCore(host)).map(([, work]) => work),
      workerBatches,
    ),
  };
}

export function planRollout(
  scope: Scope,
  candidates: Candidate[],
  running: Release,
  hops: Hop[],
  { nodeCount, everySystem }: Terms,
  findings: Findings,
): Rollout {
  const { drain, systemUpgrade } = scope.cluster.rollout;
  // A host that was left in mid-change is the one that is down, so it goes first. etcd goes before what uses it.
  const isDown = ({ host, seen }: Candidate): boolean =>
    seen !== undefined && (seen.owed.length > 0 || (isNode(host) && !seen.activeUnits.includes('kubelet')));
  const rank = (one: Candidate): number =>
    (isCore(one.host) ? 0 : 3) + (isDown(one) ? 0 : one.host.roles.controlPlane ? 2 : 1);
  const order = candidates.toSorted((a, b) => rank(a) - rank(b));
  const releases = new Map(
    order.map(({ host, seen }) => [host, { ...releaseOn(host, running), ...(seen && installedOn(seen)) }]),
  );
  const rollout: Rollout = { stages: [], changes: [] };
  let clusterRelease = running;

  for (const hop of hops) {
    const last = hop === hops.at(-1);
    const turns: [HostSpec, NodeWork][] = [];
    let settingsOnly = true;
    for (const { host, seen } of order) {
      const from = releases.get(host) ?? running;
      const release = after(scope, { ...hop, versions: versionsOn(host, hop.versions, last) }, from, last);
      const moves = moving(host, from, release);
      const drift = last && seen ? hostDrift({ ...scope, host, release }, seen) : undefined;
      const lines = drift && seen ? driftLines(drift, { ...scope, host, release }, seen) : [];
      if (drift && seen) reportKept({ ...scope, host, release }, seen, drift, findings);
      const upgrades = moves.includes('kubernetes');
      const updateSystem = last && systemUpgrade !== undefined && (upgrades || everySystem);
      if (moves.length === 0 && lines.length === 0 && !updateSystem) continue;
      checkAnonymousFile({ ...scope, host, release }, findings);
      settingsOnly &&= moves.length === 0 && !updateSystem;
      // Each turn brings its host to the whole spec, so new settings do not wait for the last hop.
      const early =
        seen && !last ? hostDrift({ ...scope, host, release: { ...running, ...installedOn(seen) } }, seen) : undefined;
      if (early) warnOfEarlySettings(host, early, findings);

      if (upgrades && minorNumber(release.kubernetes) > minorNumber(from.kubernetes) + 1) {
        findings.refuse(
          `It cannot go from Kubernetes ${from.kubernetes} to ${release.kubernetes} in one step.`,
          undefined,
          host.name,
        );
      }
      const leads = host.roles.controlPlane && !turns.some(([, { upgrade }]) => upgrade === 'cluster');
      const disturbsPods =
        moves.some((key) => key !== 'etcd' && key !== 'cniPlugins') ||
        (updateSystem && isNode(host)) ||
        runtimeEndsPods(host, (drift ?? early)?.components ?? []);
      const restarts = upgrades || updateSystem || moves.includes('etcd') || (drift !== undefined && interrupts(drift));
      const work: NodeWork = {
        host: host.name,
        release,
        upgrade: upgrades ? (leads ? 'cluster' : 'node') : undefined,
        // The pods of a cluster's only node have nowhere to go.
        drain: drain.enabled && nodeCount > 1 && disturbsPods,
        interrupts: isCore(host) && restarts,
        updateSystem,
      };
      turns.push([host, work]);
      releases.set(host, release);

      const steps = moves.map((key) => `${key} ${from[key]} to ${release[key]}`).join(', ');
      const reason = last ? 'the inventory asks for it' : 'it is on the way';
      const how = [work.drain && 'drain', steps && `move ${steps}`, updateSystem && "update the system's packages"];
      if (steps || updateSystem || work.drain)
        rollout.changes.push({ host: host.name, action: how.filter(Boolean).join(', '), reason });
      rollout.changes.push(...lines.map((line) => ({ host: host.name, ...line })));
    }
    // kube-proxy and CoreDNS move only once every control plane has.
    const everyControlPlane = scope.controlPlanes.every(({ name }) => order.some(({ host }) => host.name === name));
    if (everyControlPlane) clusterRelease = after(scope, hop, clusterRelease, last);
    if (turns.length > 0) rollout.stages.push(batchesOf(scope, turns, clusterRelease, settingsOnly));
  }
  return rollout;
}

export function turnsOf(stages: Stage[]): NodeWork[] {
  return stages.flatMap(({ controlPlanes, workers }) => [...controlPlanes, ...workers].flat());
}
