import { Refused } from './problem.ts';
import type { Spec } from './spec.ts';

/** Beyond these an operation's history could pass the 51,200 events or the 50 MB at which Temporal ends it. */
const MOST_HOSTS = 2000;
const MOST_SLICES = 100;

export function checkSize({ cluster, hosts }: Spec): void {
  if (hosts.length > MOST_HOSTS)
    throw new Refused(`Keelson takes up to ${MOST_HOSTS} hosts, and this inventory has ${hosts.length}.`);
  const least = Math.ceil(hosts.length / MOST_SLICES);
  if ((cluster.rollout.sliceSize ?? least) < least)
    throw new Refused(`With ${hosts.length} hosts, keelson_slice_size must be ${least} or more.`);
}
