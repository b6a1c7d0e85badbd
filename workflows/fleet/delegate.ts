/** Runs one cluster's upgrade as a workflow of its own, and lets a person steer it through the fleet. */
import { condition, ParentClosePolicy, setHandler, startChild, workflowInfo } from '@temporalio/workflow';
import type { FleetCluster } from '../../cluster/fleet/fleet.ts';
import { causeOf, safePoint, waitForPerson, type OperationInput, type OperationResult } from '../operation/index.ts';
import { signals, type Steering, type Wait } from '../operation/messages.ts';
import { operation } from '../operation/state.ts';
import { standingSignal, type Mandate, type Standing } from './mandate.ts';

const UNDER_WAY: Standing = { state: 'running', waits: [] };
/** Stands for a plan that awaits approval, among the waits, whose numbers start at 1. */
const APPROVAL = 0;

const standings = new Map<string, Standing>();

export function listenToClusters(): void {
  setHandler(standingSignal, (workflowId, standing) => {
    if (standings.has(workflowId)) standings.set(workflowId, standing);
  });
}

function questionsOf(workflowId: string): Wait[] {
  const { state, waits } = standings.get(workflowId) ?? UNDER_WAY;
  if (state !== 'awaiting-approval') return waits;
  const reason =
    "The fleet's approval does not cover this plan: it has changed, or this site's policy asks for more. " +
    `See it with \`keelson watch --workflow-id ${workflowId}\`, and approve or reject it there.`;
  return [{ id: APPROVAL, step: 'approval', reason, canSkip: false, confirmation: true }];
}

type Tell = (verb: 'pause' | 'resume' | 'skip' | 'cancel', message?: Steering) => Promise<void>;

/** Puts a cluster's question to whoever follows the fleet, until it is answered here or there. */
async function relay(name: string, question: Wait, isOpen: () => boolean, tell: Tell): Promise<void> {
  const { id, host, step, ...rest } = question;
  while (isOpen()) {
    const answer = waitForPerson({ ...rest, host: name, step: host === undefined ? step : `${step} on ${host}` });
    const wait = [...operation.waits].at(-1);
    const choice = await Promise.race([answer, condition(() => !isOpen())]);
    if (choice === undefined && wait) wait.answer ??= { choice: 'resume', by: "an answer to the cluster's upgrade" };
    await answer;
    if (choice !== undefined && id !== APPROVAL) return tell(choice, { wait: id, by: wait?.answer?.by });
  }
}

/** Passes on `pause`, `resume` and `cancel`. */
async function steer(hasEnded: () => boolean, tell: Tell): Promise<void> {
  for (let paused = false; ; paused = !paused) {
    await condition(() => hasEnded() || operation.stopping || paused !== (operation.pausedBy !== undefined));
    if (hasEnded()) return;
    if (operation.stopping) return tell('cancel', { by: operation.cancelledBy });
    await (paused ? tell('resume', { wait: 0 }) : tell('pause', { by: operation.pausedBy }));
  }
}

async function follow(name: string, workflowId: string, hasEnded: () => boolean, tell: Tell): Promise<void> {
  const relayed = new Set<number>();
  const fresh = (): Wait[] => questionsOf(workflowId).filter(({ id }) => !relayed.has(id));
  const rests = (): boolean => operation.pausedBy !== undefined && standings.get(workflowId)?.state === 'paused';
  while (!hasEnded() && !operation.stopping) {
    for (const question of fresh()) {
      const isOpen = (): boolean => !hasEnded() && questionsOf(workflowId).some(({ id }) => id === question.id);
      relayed.add(question.id);
      // It fails only when the fleet is cancelled, which `steer` passes on.
      void relay(name, question, isOpen, tell)
        .catch(() => undefined)
        .then(() => question.id === APPROVAL && relayed.delete(APPROVAL));
    }
    // The fleet counts as paused once each of its steps rests at a safe point.
    if (rests()) await safePoint().catch(() => undefined);
    await condition(() => hasEnded() || operation.stopping || fresh().length > 0 || rests());
  }
}

export async function delegate(
  { name, request, queue }: FleetCluster,
  { autoApprove, by }: OperationInput,
  mandate: Mandate,
): Promise<OperationResult> {
  const workflowId = `${workflowInfo().workflowId}/${name}`;
  standings.set(workflowId, UNDER_WAY);
  const child = await startChild('upgradeCluster', {
    workflowId,
    taskQueue: queue,
    args: [{ ...request, autoApprove, by, mandate }],
    staticSummary: `upgrade ${name}`,
    // Cancelled, it stops at a safe point and gives its nodes back. Terminated, it would not.
    parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
  });
  let ended = false;
  const hasEnded = (): boolean => ended;
  // One that has just ended hears nothing.
  const tell: Tell = (verb, message) =>
    child.signal(signals[verb], { ...message, by: message?.by ?? 'the fleet' }).catch(() => undefined);
  const [outcome] = await Promise.allSettled([
    child.result().finally(() => (ended = true)),
    steer(hasEnded, tell),
    follow(name, workflowId, hasEnded, tell),
  ]);
  standings.delete(workflowId);
  if (outcome.status === 'fulfilled') return outcome.value as OperationResult;
  if (operation.stopping) await safePoint();
  // A plain error, since a refusal would end the whole fleet, and this is for a person to decide.
  throw new Error(`Its upgrade did not finish, so the fleet has halted. ${causeOf(outcome.reason)}`);
}
