/** A member that was down during a restore comes back with the old data. Two of them would be a second cluster. */
import type { Facts } from '../facts.ts';
import type { HostSpec } from '../spec.ts';

export function lastRestore(hosts: Facts['hosts']): string | undefined {
  return [...hosts.values()]
    .flatMap((seen) => (seen.state === 'member' ? (seen.record.restored ?? []) : []))
    .sort()
    .at(-1);
}

export function missedRestore(hosts: HostSpec[], facts: Facts['hosts']): HostSpec[] {
  const last = lastRestore(facts);
  return hosts.filter(({ name, roles }) => {
    const seen = facts.get(name);
    return roles.etcd && seen?.state === 'member' && seen.record.restored !== last;
  });
}
