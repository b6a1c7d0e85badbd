/** One plan for a whole fleet, in which each cluster stands where a host would. */
import { createHash } from 'node:crypto';
import { unfolded } from '../folded-changes.ts';
import { canonical } from '../json.ts';
import type { Change, Plan } from '../plan.ts';
import { someOf } from '../some-of.ts';

const MOST_CHANGES = 30;
const MOST_PROBLEMS = 10;

/** Of a size that does not grow with the cluster. The hash is still that of the whole plan. */
export function condensed(cluster: string, { hash, changes, problems, path }: Plan): Plan {
  const groups = new Map<string, { change: Change; hosts: string[] }>();
  const diffs = new Map<string, string | undefined>();
  for (const change of unfolded(changes)) {
    const { host, action, reason, restarts } = change;
    // A survey gives a long diff once, and points to it from then on.
    const earlier = /^@@ as on (.*)$/.exec(change.diff ?? '')?.[1];
    const diff = earlier === undefined ? change.diff : diffs.get(canonical([earlier, action]));
    diffs.set(canonical([host, action]), diff);
    const key = canonical([action, reason, restarts, diff]);
    if (!groups.get(key)?.hosts.push(host)) groups.set(key, { change, hosts: [host] });
  }
  const shown = [...groups.values()].map(({ change, hosts }) => ({
    ...change,
    host: cluster,
    action: `${change.action} (${someOf(hosts, 3)})`,
  }));
  const unshown = shown.splice(MOST_CHANGES).length;
  const rest = { host: cluster, action: `${unshown} more`, reason: '`keelson plan` on its inventory shows them.' };
  return {
    hash,
    path,
    changes: unshown > 0 ? [...shown, rest] : shown,
    problems: problems
      .toSorted((a, b) => a.severity.localeCompare(b.severity))
      .slice(0, MOST_PROBLEMS)
      .map((problem) => ({ ...problem, host: [cluster, problem.host].filter(Boolean).join(': ') })),
  };
}

/** A wave as it is approved: its pace, and each cluster's name with the hash of its plan. */
export interface WaveTerms {
  parallel: number;
  soakSeconds: number;
  plans: [cluster: string, hash: string][];
}

export function fleetHash(waves: WaveTerms[]): string {
  return createHash('sha256').update(canonical(waves)).digest('hex').slice(0, 16);
}
