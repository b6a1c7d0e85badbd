/** Starts an operation's slices, and takes their outcomes as its own. */
import { condition, ParentClosePolicy, setHandler, startChild, workflowInfo } from '@temporalio/workflow';
import { literal, stepSummary } from '../display/summaries.ts';
import { Cancelled, causeOf, fail, refuse, safePoint } from '../operation/index.ts';
import { openWaits, operation, remember } from '../operation/state.ts';
import { cutShort } from '../operation/steps.ts';
import type { Run } from '../run.ts';
import { Child } from './child.ts';
import { inputFor } from './cut.ts';
import { sliceId } from './ids.ts';
import { ordersSignal, reportSignal, type Slice, type SliceOutcome } from './messages.ts';

/** When this many hosts wait for a person the cause is likely to be common to all, so no more begin. */
const MOST_WAITS = 50;

const running = new Map<string, Child>();
let started = 0;

async function outcomeOf(run: Run, number: number, child: Child): Promise<SliceOutcome> {
  const { chore, hosts } = child.slice;
  const handle = await startChild('workOnSlice', {
    workflowId: sliceId(workflowInfo(), number),
    args: [inputFor(run, child.slice, number)],
    staticSummary: literal(stepSummary(`${chore}: ${hosts.length} hosts from ${hosts[0]}`)),
    // Cancelled, it stops at a safe point and gives its nodes back. Terminated, it would not.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
  });
  operation.slices.add(handle.workflowId);
  void child.steer((orders) => handle.signal(ordersSignal, orders));
  return (await handle.result()) as SliceOutcome;
}

/** Ends as the chore would have, had it run here. */
async function runChild(run: Run, child: Child): Promise<void> {
  const number = ++started;
  const workflowId = sliceId(workflowInfo(), number);
  if (number === 1) setHandler(reportSignal, (sender, report) => running.get(sender)?.hear(report));
  running.set(workflowId, child);
  try {
    const outcome = await outcomeOf(run, number, child).catch((error: unknown) =>
      fail(`The workflow ${workflowId} did not finish (${causeOf(error)}). Run the command again to go on.`),
    );
    outcome.events.forEach(remember);
    for (const name of outcome.leftBehind) run.leftBehind.add(name);
    for (const name of outcome.skipped) operation.skipped.add(name);
    run.failures.push(...outcome.failures);
    if (outcome.refusal) refuse(outcome.refusal);
    if (outcome.error !== undefined) fail(outcome.error);
    if (outcome.cutShort && operation.stopping) cutShort();
    if (outcome.cutShort) fail(`The workflow ${workflowId} was cancelled. Run the command again to go on.`);
  } catch (error) {
    child.failing = true;
    throw error;
  } finally {
    child.end();
    running.delete(workflowId);
    operation.slices.delete(workflowId);
  }
}

/** One slice after another. */
export async function inTurn(run: Run, slice: Slice): Promise<void> {
  await safePoint();
  await runChild(run, new Child(slice, run.spec.cluster.rollout.pauses));
}

/** A slice whose last hosts wait for a person holds up no other. After a failure none begins, and the rest finish. */
export async function sideBySide(run: Run, slices: Slice[], atOnce: number): Promise<void> {
  const children: Child[] = [];
  const endings: Promise<void>[] = [];
  const errors: unknown[] = [];
  const failed = (): boolean => children.some(({ failing }) => failing);
  const hasRoom = (): boolean =>
    children.filter(({ ended, rests }) => !ended && !rests).length < atOnce && openWaits().length < MOST_WAITS;
  for (const slice of slices) {
    await condition(() => operation.stopping || failed() || (operation.pausedBy === undefined && hasRoom()));
    if (operation.stopping || failed()) break;
    const child = new Child(slice, run.spec.cluster.rollout.pauses);
    children.push(child);
    endings.push(runChild(run, child).catch((error: unknown) => void errors.push(error)));
  }
  await Promise.all(endings);
  // Where one slice failed while the others were stopped, the failure is what a person needs to hear of.
  if (errors.length > 0) throw errors.find((error) => !(error instanceof Cancelled)) ?? errors[0];
  if (children.length < slices.length) cutShort();
}
