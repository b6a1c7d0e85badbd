/** The plan of `reset`. It goes by what each host has recorded, so no setting of the inventory can stand in its way. */
import { memberOf } from '../etcd.ts';
import { reached, recordOf, type Facts } from '../facts.ts';
import type { Change } from '../plan.ts';
import type { HostSpec, Spec } from '../spec.ts';
import { NO_WORK, type ResetWork } from '../work.ts';
import { CONTROL_PLANE_LABEL, holdsOurs } from './departures.ts';
import { Findings, named } from './findings.ts';
import { clusterIdOf } from './membership.ts';
import type { Planned } from './plan.ts';
import { isRemoved } from './removed.ts';
import { runningRelease } from './versions.ts';

function reportLeftAlone(host: HostSpec, facts: Facts, findings: Findings): void {
  const seen = facts.hosts.get(host.name);
  if (seen?.state === 'unreachable' && host.selected) {
    findings.warn(`It does not answer, and so is not reset: ${seen.reason}`, 'Reset it once it is back.', host.name);
  } else if (seen?.state === 'foreign' && host.selected) {
    findings.warn(`Keelson did not build what it runs (${seen.evidence}), and leaves it alone.`, undefined, host.name);
  }
}

/** An inventory that lists part of a cluster looks like all of one, and would cost the rest their quorum. */
function checkUnlisted({ hosts }: Spec, { cluster, etcd = [] }: Facts, findings: Findings): void {
  const claimed = new Set(hosts.map((host) => memberOf(etcd, host)));
  const nodes = cluster?.nodes.filter(({ name }) => !hosts.some(({ nodeName }) => nodeName === name)) ?? [];
  const core = new Set([
    ...etcd.filter((member) => member.healthy && !claimed.has(member)).map(({ name }) => name),
    ...nodes.filter(({ ready, labels }) => ready && CONTROL_PLANE_LABEL in labels).map(({ name }) => name),
  ]);
  if (core.size > 0) {
    findings.refuse(
      `The cluster has control planes or etcd members that run, and that the inventory lacks: ${named([...core])}.`,
      'List them to reset the whole cluster, or use `keelson remove` to take hosts out of it.',
    );
  } else if (nodes.length > 0) {
    findings.warn(
      `These nodes are not in the inventory, and so are not reset: ${named(nodes.map(({ name }) => name))}.`,
    );
  }
}

export function planReset(spec: Spec, facts: Facts): Planned<ResetWork> {
  const { cluster, hosts } = spec;
  const findings = new Findings();
  const selected = hosts.filter((host) => host.selected);
  if (selected.length === 0) findings.refuse('--limit selects no host of the cluster.');
  const answers = selected.map(({ name }) => facts.hosts.get(name));
  if (answers[0]?.state === 'unreachable' && !answers.some(reached)) {
    findings.refuse(`No host to reset answers. ${answers[0].reason}`);
  }
  const clusterId = clusterIdOf({ cluster, hosts: selected }, facts, findings);
  const targets = selected.filter(({ name }) => holdsOurs(facts.hosts.get(name)));
  const mayBelong = (host: HostSpec): boolean => {
    const seen = facts.hosts.get(host.name);
    return (seen?.state === 'unreachable' || recordOf(seen) !== undefined) && !isRemoved(facts, host);
  };
  const whole = hosts.every((host) => host.selected || !mayBelong(host));
  for (const host of hosts) reportLeftAlone(host, facts, findings);
  if (whole) checkUnlisted(spec, facts, findings);
  // Only `remove` drains a node and minds etcd's quorum. With the API down there may be no quorum left to mind.
  const needed = (host: HostSpec): boolean =>
    facts.cluster ? mayBelong(host) : host.roles.etcd && facts.etcd !== undefined;
  for (const { name } of whole ? [] : targets.filter(needed)) {
    findings.refuse('It is part of a cluster that stays.', `Use \`keelson remove ${name}\`.`, name);
  }

  const changes = targets.flatMap(({ name }): Change[] => {
    const data = recordOf(facts.hosts.get(name))?.fixed['whether it runs etcd'] === true;
    const reason = whole ? 'the whole cluster is reset' : 'the rest of the cluster stays';
    const action = whole ? "DELETE etcd's data and its snapshots, for good" : "set etcd's data aside";
    return [
      { host: name, action: 'end its pods, and remove what Keelson and kubeadm put there', reason },
      ...(data ? [{ host: name, action, reason }] : []),
    ];
  });
  const endSchedules = whole && clusterId !== undefined;
  if (endSchedules)
    changes.push({ host: 'cluster', action: 'end its schedules, if it has any', reason: 'the whole cluster is reset' });
  const leased = hosts.filter((host) => host.roles.controlPlane && reached(facts.hosts.get(host.name)));
  return {
    verdict: findings.verdict,
    plan: { changes, problems: findings.all, confirmation: cluster.name },
    work: {
      ...NO_WORK,
      clusterId,
      controlPlanes: leased.map(({ name }) => name),
      release: runningRelease(cluster, []),
      attending: targets.map(({ name }) => name),
      deleteData: whole,
      endSchedules,
    },
  };
}
