import { Refused } from './problem.ts';
import type { Spec } from './spec.ts';

/** Planning for more could keep a worker from its heartbeats until it counts as dead. */
const MOST_HOSTS = 2000;
/** For one step. With more, the operation's own history could pass the 51,200 events at which Temporal ends it. */
const MOST_SLICES = 100;

export function checkSize({ cluster, hosts }: Spec): void {
  if (hosts.length > MOST_HOSTS)
    throw new Refused(`Keelson takes up to ${MOST_HOSTS} hosts, and this inventory has ${hosts.length}.`);
  const least = Math.ceil(hosts.length / MOST_SLICES);
  if ((cluster.rollout.sliceSize ?? least) < least)
    throw new Refused(`With ${hosts.length} hosts, keelson_slice_size must be ${least} or more.`);
}
