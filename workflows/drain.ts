import type { NamedScope, NodeScope } from '../cluster/scope.ts';
import type { Pause } from '../cluster/spec.ts';
import { activities } from './activities.ts';
import {
  Cancelled,
  causeOf,
  fail,
  failureType,
  followThrough,
  Skipped,
  step,
  waitForPerson,
  waitSeconds,
} from './operation/index.ts';
import { onEachHost } from './slices/chores.ts';

const { drainNode, uncordonNode } = activities;

/** A durable wait that the inventory asked for. Skipping it passes over the host, where that is still possible. */
export async function pause(
  { host }: NodeScope,
  wait: Pause | undefined,
  before: string,
  canSkip: boolean,
): Promise<void> {
  if (wait === undefined) return;
  const label = `pause before ${before}`;
  if (wait !== 'person') return waitSeconds(host.name, label, wait.seconds);
  const reason = `The inventory asks for a confirmation before ${before}. Resume to go on.`;
  if ((await waitForPerson({ host: host.name, step: label, reason, canSkip, confirmation: true })) === 'skip')
    throw new Skipped(label);
}

export async function uncordon(node: NamedScope): Promise<boolean> {
  return followThrough(node.host.name, 'uncordon', () => uncordonNode(node));
}

export const uncordonEach = onEachHost('uncordon', uncordon);

export interface DrainOptions {
  /** Without it, the node is only cordoned. */
  evict: boolean;
  onFailure: 'ask' | 'fail';
  /** What `skip` would do, for the person who is asked. */
  skipping?: string;
}

/** A drain that fails gives the node back before anyone is asked, since nothing on it has changed. */
export async function drain(node: NamedScope, { evict, onFailure, skipping = 'skip it' }: DrainOptions): Promise<void> {
  const { name } = node.host;
  for (;;) {
    try {
      return await step(name, evict ? 'drain' : 'cordon', () => drainNode(node, evict), {
        interruptible: true,
        park: false,
      });
    } catch (error) {
      await uncordon(node);
      if (error instanceof Cancelled || failureType(error) === 'Refused') throw error;
      if (onFailure === 'fail') fail(causeOf(error));
      const reason = `${causeOf(error)} The node is as it was before. Resume to try again, or ${skipping}.`;
      if ((await waitForPerson({ host: name, step: 'drain', reason, canSkip: true })) === 'skip')
        throw new Skipped('drain');
    }
  }
}

/** Uncordons on success, failure and cancel alike. */
export async function whileDrained(node: NodeScope, options: DrainOptions, action: () => Promise<void>): Promise<void> {
  await drain(node, options);
  let fit: boolean;
  try {
    await action();
  } finally {
    fit = await uncordon(node);
  }
  if (!fit) fail(`${node.host.name} is not Ready, and stays cordoned.`);
}
