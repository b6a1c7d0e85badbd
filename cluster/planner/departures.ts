/** What the cluster and the hosts still hold of each name that is to be removed. */
import { hostOf } from '../endpoints.ts';
import { memberOf } from '../etcd.ts';
import { reached, recordOf, type EtcdMember, type Facts, type HostFacts } from '../facts.ts';
import type { HostSpec, Spec } from '../spec.ts';
import type { Departure } from '../work.ts';
import type { Findings } from './findings.ts';
import { isRemoved } from './removed.ts';

export const CONTROL_PLANE_LABEL = 'node-role.kubernetes.io/control-plane';

/** A host that was prepared and never joined has programs, and no record. */
export function holdsOurs(facts: HostFacts | undefined): boolean {
  const seen = reached(facts);
  if (seen === undefined || seen.state === 'foreign') return false;
  return seen.state !== 'blank' || Object.keys({ ...seen.programs, ...seen.files }).length > 0;
}

export function hostNamed({ hosts }: Spec, name: string): HostSpec | undefined {
  return hosts.find((host) => host.name === name) ?? hosts.find((host) => host.nodeName === name);
}

function mayReset(
  spec: Spec,
  host: HostSpec,
  facts: Facts,
  clusterId: string | undefined,
  findings: Findings,
): boolean {
  const seen = facts.hosts.get(host.name);
  if (!spec.cluster.rollout.resetRemoved) {
    findings.warn(
      "It is not reset, as reset_nodes is false, and keeps the cluster's keys.",
      'Shut it down.',
      host.name,
    );
    return false;
  }
  if (seen?.state === 'unreachable') {
    const remedy = 'If it ever comes back, remove it again.';
    findings.warn(`It does not answer, and so is not reset: ${seen.reason}`, remedy, host.name);
  } else if (seen?.state === 'foreign' || (recordOf(seen)?.clusterId ?? clusterId) !== clusterId) {
    findings.warn('It belongs to another cluster now, and so is not reset.', undefined, host.name);
    return false;
  }
  return holdsOurs(seen);
}

export interface Leaver {
  departure: Departure;
  member?: EtcdMember;
}

/** `unclaimed` are the members of no host that stays. A name may also be a Node's or a member's alone. */
export function leaverOf(
  spec: Spec,
  facts: Facts,
  name: string,
  { clusterId, unclaimed }: { clusterId?: string; unclaimed: EtcdMember[] },
  findings: Findings,
): Leaver {
  const host = hostNamed(spec, name);
  const nodeName = host?.nodeName ?? name;
  const node = facts.cluster?.nodes.find((one) => one.name === nodeName);
  const addresses = host ? [...host.addresses, host.accessAddress] : (node?.addresses ?? []);
  const member =
    memberOf(unclaimed, { name, nodeName, addresses, accessAddress: '' }) ?? unclaimed.find(({ id }) => id === name);
  if (host && !host.selected) findings.refuse('--limit leaves it out.', 'Widen --limit.', name);
  if (!host && !node && !member && !isRemoved(facts, { nodeName })) {
    findings.refuse(`No host of the inventory, Node or etcd member is called ${name}.`, 'See `keelson status`.');
  } else if (!host) {
    findings.warn('It is not in the inventory, and so is not reset.', 'If it still runs, shut it down.', name);
  }

  const seen = host && reached(facts.hosts.get(host.name));
  const running = seen?.state !== 'blank' && seen?.activeUnits.includes('kubelet');
  const controlPlane = host?.roles.controlPlane === true || CONTROL_PLANE_LABEL in (node?.labels ?? {});
  const departure: Departure = {
    name: host?.name ?? name,
    nodeName,
    addresses: member?.peerUrls.map((url) => hostOf(new URL(url).host)) ?? [],
    accessAddress: host?.accessAddress ?? addresses[0] ?? '',
    roles: { controlPlane, worker: !controlPlane && node !== undefined, etcd: member !== undefined },
    ...(node && { kubelet: seen === undefined ? 'unknown' : running ? 'running' : 'stopped' }),
    reset: host !== undefined && mayReset(spec, host, facts, clusterId, findings),
  };
  return { departure, member };
}
