/** The commonest chore: one step on each host, which is one activity. */
import type { Activities } from '../../activities/index.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import type { Release } from '../../cluster/spec.ts';
import { activities } from '../activities.ts';
import { step, type StepOptions } from '../operation/index.ts';
import type { Run } from '../run.ts';
import { batchByBatch, onEachHost } from './chores.ts';

export type HostActivity = {
  [Name in keyof Activities]: NodeScope extends Parameters<Activities[Name]>[0] ? Name : never;
}[keyof Activities];

type AfterScope<Name extends HostActivity> = Parameters<Activities[Name]> extends [unknown, ...infer Rest] ? Rest : [];

export interface HostStep<Name extends HostActivity = HostActivity> extends StepOptions {
  label: string;
  activity: Name;
  /** What the activity takes after the host's scope. */
  args?: (host: string) => AfterScope<Name>;
  /** By default, the one that the cluster runs. */
  release?: (host: string) => Release | undefined;
}

interface Order extends StepOptions {
  host: string;
  label: string;
  activity: HostActivity;
  args: unknown[];
  release?: Release;
}

const carryOut = onEachHost<Order>('take a step', (_node, run, order) => {
  const { host, label, activity, args, release, ...options } = order;
  const node = run.node(host, release);
  const call = activities[activity] as (node: NodeScope, ...args: unknown[]) => Promise<unknown>;
  // No cluster begins without its first control plane.
  const skippable = options.skippable && host !== run.work.init;
  return step(host, label, () => call(node, ...args), { ...options, skippable });
});
const carryOutInBatches = batchByBatch('take a step in batches', carryOut);

function ordersFor<Name extends HostActivity>(names: string[], { args, release, ...rest }: HostStep<Name>): Order[] {
  return names.map((host) => ({ ...rest, host, args: args?.(host) ?? [], release: release?.(host) }));
}

export function stepOnEach<Name extends HostActivity>(run: Run, names: string[], what: HostStep<Name>): Promise<void> {
  return carryOut(run, ordersFor(names, what));
}

export function stepInBatches<Name extends HostActivity>(
  run: Run,
  batches: string[][],
  what: HostStep<Name>,
): Promise<void> {
  return carryOutInBatches(
    run,
    batches.map((batch) => ordersFor(batch, what)),
  );
}
