/** The cluster that a backup is taken of. Workers hold nothing of it, and are not asked. */
import { reached, type HostRecord, type ReachedHost } from '../../cluster/facts.ts';
import { clusterIdOf } from '../../cluster/planner/membership.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { Secrets } from '../secrets.ts';
import { notYet, type Attempt, type Session } from '../session.ts';
import { readingSession, readInventory } from '../survey/gather.ts';

export interface Source {
  session: Session;
  /** The control planes and etcd hosts that answer, by name. */
  members: Map<string, ReachedHost & { record: HostRecord }>;
}

export async function readSource(attempt: Attempt, secrets: Secrets): Promise<Source> {
  const { spec, hosts } = await readInventory(attempt, secrets, false, ({ roles }) => roles.controlPlane || roles.etcd);
  const findings = new Findings();
  const clusterId = clusterIdOf(spec, { hosts }, findings) ?? '';
  if (findings.refusals.length > 0) throw new Refused(findings.refusals);
  const session = { ...readingSession(attempt, spec, hosts), clusterId };
  if (session.controlPlanes.length === 0) {
    const silent = [...hosts].flatMap(([name, seen]) => (seen.state === 'unreachable' ? { name, ...seen } : []));
    const reasons = silent.map(({ name, reason }) => `${name}: ${reason}`);
    const message = ['No control plane that answers belongs to a cluster.', ...reasons].join('\n');
    // It may be restarting, and nobody watches a scheduled backup.
    if (silent.some(({ lasting }) => !lasting)) notYet(message);
    throw silent.length > 0 ? new NeedsPerson(message) : new Refused(message);
  }
  const members = [...session.controlPlanes, ...session.etcdHosts].flatMap(({ name }) => {
    const seen = reached(hosts.get(name));
    return seen?.state === 'member' ? [[name, seen] as const] : [];
  });
  return { session, members: new Map(members) };
}
