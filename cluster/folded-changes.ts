/** A plan says much the same of each host, and travels in results and in answers to queries, which have a limit. */
import { groupBy } from './group-by.ts';
import type { Change } from './plan.ts';
import { someOf } from './some-of.ts';

const MOST_HOSTS_APART = 500;

/** In a plan for many hosts, those that get the same changes share them. Any other plan stays as it is. */
export function folded(changes: Change[]): Change[] {
  const byHost = groupBy(changes, ({ host }) => host);
  if (byHost.filter(([{ host }]) => host !== 'cluster').length <= MOST_HOSTS_APART) return changes;
  return groupBy(byHost, (own) => JSON.stringify(own.map(({ host, ...change }) => change))).flatMap((alike) => {
    const hosts = alike.map(([{ host }]) => host);
    return alike[0].map((change) => ({ ...change, host: someOf(hosts, 3), ...(hosts.length > 1 && { hosts }) }));
  });
}

/** A change for each host. */
export function unfolded(changes: Change[]): Change[] {
  return changes.flatMap(({ hosts, ...change }) => hosts?.map((host) => ({ ...change, host })) ?? change);
}
