/** The child workflow. People steer the operation, and that passes on what concerns these hosts. */
import { CancellationScope, condition, getExternalWorkflowHandle, setHandler } from '@temporalio/workflow';
import { workflowInfo, type ExternalWorkflowHandle } from '@temporalio/workflow';
import { Cancelled, causeOf, failureType, problemsOf, refuse, skippedHosts } from '../operation/index.ts';
import { statusQuery, type ProgressEvent, type Wait } from '../operation/messages.ts';
import { atRest, lastSequence, openWaits, operation, status } from '../operation/state.ts';
import { stop } from '../operation/steps.ts';
import { Run } from '../run.ts';
import { choreNamed } from './chores.ts';
import { ordersSignal, reportSignal, type Orders, type SliceInput, type SliceOutcome } from './messages.ts';

const SHORTEST_GAP_MS = 5000;
const LONGEST_GAP_MS = 5 * 60_000;

let lastOrders = 0;
const told = { sequence: 0, wait: 0, restsSince: undefined as number | undefined, failing: false };

function obey({ number, pausedBy, stopping, answers, hurried }: Orders): void {
  lastOrders = number;
  operation.pausedBy = pausedBy;
  const answerTo = new Map(answers);
  for (const wait of operation.waits) wait.answer ??= answerTo.get(wait.id);
  for (const timer of operation.timers) timer.ended ||= hurried.some((host) => host === timer.host);
  if (stopping) stop();
}

/** Where each host has got to, and all that went wrong on the way. */
function untoldEvents(): ProgressEvent[] {
  const lasting = operation.events.filter(({ host, state }) => !host || (state !== 'started' && state !== 'done'));
  const untold = [...new Set([...lasting, ...operation.hosts.values()])].filter((one) => one.sequence > told.sequence);
  return untold.sort((a, b) => a.sequence - b.sequence);
}

function unasked(): Wait[] {
  return openWaits().filter(({ id }) => id > told.wait);
}

function restsSince(): number | undefined {
  return (operation.pausedBy !== undefined || openWaits().length > 0) && atRest() ? lastOrders : undefined;
}

/** Each report costs the operation's history four events, so mere progress is told ever more rarely. */
async function report(parent: ExternalWorkflowHandle, run: Run, terse: boolean, ended: () => boolean): Promise<void> {
  const began = Date.now();
  const urgent = (): boolean =>
    ended() || unasked().length > 0 || restsSince() !== told.restsSince || run.failing !== told.failing;
  for (;;) {
    await condition(() => urgent() || (!terse && lastSequence() > told.sequence));
    const gap = Math.min(Math.max(SHORTEST_GAP_MS, Date.now() - began), LONGEST_GAP_MS);
    if (!urgent()) await condition(urgent, gap);
    if (ended()) return;
    const [events, questions] = [untoldEvents(), unasked()];
    const standing = { restsSince: restsSince(), failing: run.failing };
    Object.assign(told, standing, { sequence: lastSequence(), wait: questions.at(-1)?.id ?? told.wait });
    await parent.signal(reportSignal, workflowInfo().workflowId, { events, questions, ...standing });
  }
}

function troubleIn(error: unknown): Partial<SliceOutcome> {
  if (error instanceof Cancelled) return { cutShort: true };
  return failureType(error) === 'Refused' ? { refusal: problemsOf(error) } : { error: causeOf(error) };
}

export async function workOnSlice(input: SliceInput): Promise<SliceOutcome> {
  const { parent } = workflowInfo();
  // Only the server can name a parent, so no input gets round a plan and its approval.
  if (parent === undefined) refuse('Only an operation can start workOnSlice.');
  operation.planning = false;
  operation.partOf = { workflowId: parent.workflowId, runId: parent.runId, slice: input.number };
  setHandler(statusQuery, status);
  setHandler(ordersSignal, obey);
  CancellationScope.current().cancelRequested.catch(stop);

  return CancellationScope.nonCancellable(async () => {
    const run = new Run(input.spec, input.work, input.clusterId);
    run.lease = input.lease;
    for (const name of input.leftBehind) run.leftBehind.add(name);
    let ended = false;
    const handle = getExternalWorkflowHandle(parent.workflowId, parent.runId);
    // An operation that was terminated hears nothing, and can pass on no answer.
    const reporting = report(handle, run, input.terse, () => ended).catch(stop);
    const trouble = await choreNamed(input.chore)(run, input.items).then(() => ({}), troubleIn);
    ended = true;
    await reporting;
    const { leftBehind, failures } = run;
    return { events: untoldEvents(), leftBehind: [...leftBehind], skipped: skippedHosts(), failures, ...trouble };
  });
}
