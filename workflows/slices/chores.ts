/**
 * Work on many hosts. For a few, it runs in the operation's own workflow. For more, child workflows each take a slice of
 * them, so that no history grows long. A child finds the work by its name, so define it at a module's top level.
 */
import { patched, workflowInfo } from '@temporalio/workflow';
import type { NodeScope } from '../../cluster/scope.ts';
import { operation } from '../operation/state.ts';
import { HOSTS_AT_ONCE, type Run } from '../run.ts';
import { inTurn, sideBySide } from './oversee.ts';

/** A host's turn is some 50 events, and each of its hooks adds six. */
const USUAL_SIZE = 50;
/** Once a history has this many events, even a few hosts get a child. */
const LONG_HISTORY = { events: 3000, hosts: 5 };

export type Chore<Item> = (run: Run, items: Item[]) => Promise<void>;

/** A host's name, with whatever else its work needs. It must be plain JSON. */
type Item = string | { host: string };

const chores = new Map<string, Chore<never>>();

function define<T>(name: string, chore: Chore<T>): Chore<T> {
  if (chores.has(name)) throw new Error(`Two chores are named ${name}.`);
  chores.set(name, chore);
  return chore;
}

export function choreNamed(name: string): Chore<unknown> {
  const chore = chores.get(name);
  // Not a failure of the workflow: its task is tried again, until a worker that is new enough takes it.
  if (chore === undefined) throw new Error(`This worker does not know how to ${name}. Upgrade Keelson.`);
  return chore as Chore<unknown>;
}

function hostOf(item: Item): string {
  return typeof item === 'string' ? item : item.host;
}

function sliceSize({ spec }: Run): number {
  return spec.cluster.rollout.sliceSize ?? USUAL_SIZE;
}

function needsSlices(run: Run, hosts: number): boolean {
  const grownLong = workflowInfo().historyLength > LONG_HISTORY.events && hosts >= LONG_HISTORY.hosts;
  return operation.partOf === undefined && (hosts > sliceSize(run) || grownLong) && patched('slices');
}

/** As `Run.onEach`, for any number of hosts. */
export function onEachHost<T extends Item = string>(
  chore: string,
  action: (node: NodeScope, run: Run, item: T) => Promise<unknown>,
): Chore<T> {
  const here = define<T>(chore, (run, all) => {
    const byHost = new Map(all.map((item) => [hostOf(item), item]));
    return run.onEach(all.map(hostOf), (node) => action(node, run, byHost.get(node.host.name) as T));
  });
  return (run, all) => {
    if (!needsSlices(run, all.length)) return here(run, all);
    const size = sliceSize(run);
    const slices = Array.from({ length: Math.ceil(all.length / size) }, (_, index) => {
      const items = all.slice(index * size, (index + 1) * size);
      return { chore, items, hosts: items.map(hostOf) };
    });
    return sideBySide(run, slices, Math.floor(HOSTS_AT_ONCE / size));
  };
}

/** Neighbours go together while they fit a slice. */
function packed<T>(batches: T[][], size: number): T[][][] {
  const groups: T[][][] = [];
  for (const batch of batches) {
    const last = groups.at(-1);
    if (last && last.flat().length + batch.length <= size) last.push(batch);
    else groups.push([batch]);
  }
  return groups;
}

/** One batch after another. `action` gets a batch that is larger than a slice too, so it should use `onEachHost`. */
export function batchByBatch<T extends Item>(chore: string, action: Chore<T>): Chore<T[]> {
  const here = define<T[]>(chore, async (run, batches) => {
    for (const batch of batches) await action(run, batch);
  });
  return async (run, batches) => {
    if (!needsSlices(run, batches.flat().length)) return here(run, batches);
    for (const items of packed(batches, sliceSize(run))) {
      const hosts = items.flat().map(hostOf);
      await (hosts.length > sliceSize(run) ? here(run, items) : inTurn(run, { chore, items, hosts }));
    }
  };
}
