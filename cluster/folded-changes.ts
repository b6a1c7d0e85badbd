/** A plan says much the same of each host, and travels in results and in answers to queries, which have a limit. */
import type { Change } from './plan.ts';
import { someOf } from './some-of.ts';

const MOST_HOSTS_APART = 500;

/** In a plan for many hosts, those that get the same changes share them. Any other plan stays as it is. */
export function folded(changes: Change[]): Change[] {
  const byHost = new Map<string, Omit<Change, 'host'>[]>();
  for (const { host, ...change } of changes) if (!byHost.get(host)?.push(change)) byHost.set(host, [change]);
  if ([...byHost.keys()].filter((host) => host !== 'cluster').length <= MOST_HOSTS_APART) return changes;
  const alike = new Map<string, { hosts: string[]; own: Omit<Change, 'host'>[] }>();
  for (const [host, own] of byHost) {
    const key = JSON.stringify(own);
    if (!alike.get(key)?.hosts.push(host)) alike.set(key, { hosts: [host], own });
  }
  return [...alike.values()].flatMap(({ hosts, own }) =>
    own.map((change) => ({ host: someOf(hosts, 3), ...change, ...(hosts.length > 1 && { hosts }) })),
  );
}

/** A change for each host. */
export function unfolded(changes: Change[]): Change[] {
  return changes.flatMap(({ hosts, ...change }) => hosts?.map((host) => ({ ...change, host })) ?? change);
}
