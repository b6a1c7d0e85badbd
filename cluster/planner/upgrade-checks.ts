/** What must be true of a live cluster before its versions change. */
import semver from 'semver';
import { covers, neverAllowsEviction } from '../budgets.ts';
import { memberOf } from '../etcd.ts';
import { reached, type Facts } from '../facts.ts';
import { versionOfTag } from '../images.ts';
import { minorOf } from '../releases.ts';
import type { HostSpec, Spec } from '../spec.ts';
import type { NodeWork, Stage } from '../work.ts';
import type { Findings } from './findings.ts';
import { checkV2Api } from './inherited-etcd.ts';
import { turnsOf } from './rollout.ts';
import { installedOn, minorNumber, sorted } from './versions.ts';

const MAX_KUBELET_LAG = 3;

/** Nodes that the rollout leaves behind, through `--limit` or by not being in the inventory, must stay within reach. */
function checkSkew({ hosts }: Spec, facts: Facts, turns: NodeWork[], findings: Findings): void {
  const ending = new Map(turns.map(({ host, release }) => [host, release]));
  const byNode = new Map(hosts.map((host) => [host.nodeName, host]));
  const nodes = (facts.cluster?.nodes ?? []).flatMap((node) => {
    const host = byNode.get(node.name);
    const version = ending.get(host?.name ?? '')?.kubernetes ?? versionOfTag(node.kubelet);
    return version
      ? [{ name: node.name, version, controlPlane: 'node-role.kubernetes.io/control-plane' in node.labels }]
      : [];
  });
  const servers = sorted(nodes.filter((node) => node.controlPlane).map((node) => node.version));
  const [oldest, newest] = [servers[0], servers.at(-1)];
  if (oldest === undefined || newest === undefined) return;
  const remedy = 'Widen --limit, or upgrade one minor at a time.';
  if (minorNumber(newest) > minorNumber(oldest) + 1) {
    findings.refuse(`Control planes would run both ${oldest} and ${newest}, which are too far apart.`, remedy);
  }
  for (const { name, version } of nodes.filter((node) => !node.controlPlane)) {
    if (minorNumber(version) > minorNumber(oldest)) {
      findings.refuse(`The kubelet of ${name} would be ${version}, newer than an API server at ${oldest}.`, remedy);
    } else if (minorNumber(newest) - minorNumber(version) > MAX_KUBELET_LAG) {
      findings.refuse(`The kubelet of ${name} would be left at ${version}, too old for ${newest}.`, remedy);
    }
  }

  const etcdVersions = (host: HostSpec): string[] => {
    const seen = reached(facts.hosts.get(host.name));
    return sorted([seen && installedOn(seen).etcd, ending.get(host.name)?.etcd]);
  };
  const members = hosts.filter((host) => host.roles.etcd);
  const minors = new Set(members.flatMap(etcdVersions).map(minorOf));
  if (minors.size > 1 && members.some((host) => !host.selected) && members.some((host) => ending.has(host.name))) {
    findings.refuse('etcd changes its minor version, which takes every member.', 'Widen --limit.');
  }
}

function checkHealth({ cluster, hosts }: Spec, facts: Facts, findings: Findings): void {
  const bypass = cluster.rollout.skipHealthChecks;
  const remedy = 'Mend it, or set `cp_health_check_bypass: true`.';
  const nodes = new Map(facts.cluster?.nodes.map((node) => [node.name, node]));
  // A host that an earlier operation left in mid-change is mended by this one, and one that is to join is not in yet.
  const judged = hosts.filter((host) => {
    const seen = facts.hosts.get(host.name);
    return seen?.state === 'unreachable' || (seen?.state === 'member' && seen.owed.length === 0);
  });
  for (const host of judged) {
    const node = nodes.get(host.nodeName);
    if (node && !node.ready && (host.selected || host.roles.controlPlane)) {
      findings.blockUnless(bypass, `Its node is not Ready: ${node.complaint}`, remedy, host.name);
    }
    if (host.roles.etcd && !memberOf(facts.etcd ?? [], host)?.healthy) {
      findings.blockUnless(bypass, 'Its etcd member is not healthy.', remedy, host.name);
    }
    if (host.roles.controlPlane && facts.workloads && !facts.workloads.readyServers.includes(host.name)) {
      findings.blockUnless(bypass, 'Its API server is not ready.', remedy, host.name);
    }
  }
}

function checkWorkloads(spec: Spec, facts: Facts, turns: NodeWork[], waived: boolean, findings: Findings): void {
  const { budgets = [], pods = [], deprecatedApis = [] } = facts.workloads ?? {};
  const draining = new Set(turns.filter((turn) => turn.drain).map((turn) => turn.host));
  const drained = new Set(spec.hosts.filter((host) => draining.has(host.name)).map((host) => host.nodeName));
  for (const budget of budgets.filter(neverAllowsEviction)) {
    const pod = pods.find((one) => one.evictable && drained.has(one.node) && covers(budget, one));
    if (pod === undefined) continue;
    findings.blockUnless(
      waived || spec.cluster.rollout.drain.fallback !== undefined,
      `Disruption budget ${budget.namespace}/${budget.name} never lets pod ${pod.name} leave ${pod.node}.`,
      'Loosen it or add a replica, or skip this check.',
    );
  }
  const target = sorted(turns.filter((turn) => turn.upgrade).map((turn) => turn.release.kubernetes)).at(-1);
  for (const { api, removedIn } of deprecatedApis) {
    if (target === undefined || semver.gt(`${removedIn}.0`, target)) continue;
    const remedy = 'Move its clients on. An API server remembers the use until it restarts, so then skip this check.';
    findings.blockUnless(waived, `${api} is still in use, and Kubernetes ${removedIn} removes it.`, remedy);
  }
}

/** With `waived`, a person has chosen to skip what can be skipped. */
export function checkUpgrade(spec: Spec, facts: Facts, stages: Stage[], waived: boolean, findings: Findings): void {
  const turns = turnsOf(stages);
  checkSkew(spec, facts, turns, findings);
  checkHealth(spec, facts, findings);
  checkV2Api(spec.hosts, turns, facts, findings);
  checkWorkloads(spec, facts, turns, waived, findings);
}
