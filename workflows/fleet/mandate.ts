/** A cluster's upgrade, as part of a fleet's: what it takes over from the fleet, and what it tells it. */
import { CancellationScope, condition, defineSignal, getExternalWorkflowHandle } from '@temporalio/workflow';
import { workflowInfo } from '@temporalio/workflow';
import type { Policy } from '../../activities/approval/policy.ts';
import type { Plan } from '../../cluster/plan.ts';
import type { OperationInput, OperationState, Wait } from '../operation/messages.ts';
import { currentState, openWaits, operation, record } from '../operation/state.ts';
import { workerPolicy } from '../operation/worker.ts';

/** The fleet's approval, as far as it concerns one cluster. */
export interface Mandate {
  planHash: string;
  approvedBy: string[];
  /** Nobody looked at the plan, anybody could answer, or the approvers proved who they are. */
  basis: 'advance' | 'open' | 'proved';
}

export interface Standing {
  state: OperationState;
  waits: Wait[];
}

export const standingSignal = defineSignal<[workflowId: string, Standing]>('standing');

/** A site's worker may be stricter than the fleet's, and no input relaxes its policy. */
export function satisfies({ approvers, required, autoApprove }: Policy, { approvedBy, basis }: Mandate): boolean {
  if (basis === 'advance') return autoApprove === 'all' || autoApprove.includes('upgradeFleet');
  if (approvers.length === 0) return approvedBy.length >= required;
  return basis === 'proved' && approvedBy.filter((name) => approvers.includes(name)).length >= required;
}

/** Who approved this very plan as part of a fleet's, if that counts here. Only the server can name a parent. */
export async function approvedWithFleet(
  { mandate }: OperationInput & { mandate?: Mandate },
  plan: Plan,
): Promise<string[] | undefined> {
  if (workflowInfo().parent === undefined || mandate?.planHash !== plan.hash) return undefined;
  if (!satisfies(await workerPolicy(), mandate)) return undefined;
  record(undefined, 'approval', 'done', `Approved with the fleet by ${mandate.approvedBy.join(' and ')}.`);
  return mandate.approvedBy;
}

/** Only what the fleet acts on, so that an upgrade that goes well sends nothing. */
function standing(): Standing {
  const state = currentState();
  return { state: state === 'awaiting-approval' || state === 'paused' ? state : 'running', waits: openWaits() };
}

/** Tells the fleet, if there is one, whenever this operation begins or ceases to wait for a person. */
export function reportToFleet(): void {
  const { parent, workflowId } = workflowInfo();
  if (parent === undefined) return;
  const fleet = getExternalWorkflowHandle(parent.workflowId, parent.runId);
  const report = async (): Promise<void> => {
    for (let told = JSON.stringify(standing()); ;) {
      await condition(() => !operation.stopping && JSON.stringify(standing()) !== told);
      told = JSON.stringify(standing());
      await fleet.signal(standingSignal, workflowId, standing());
    }
  };
  // A fleet that was terminated hears nothing, and has had this operation cancelled.
  CancellationScope.nonCancellable(report).catch(() => undefined);
}
