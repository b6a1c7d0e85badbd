import { Refused } from '../../cluster/problem.ts';
import type { OperationStatus } from '../../workflows/operation/messages.ts';
import type { Operation } from './handle.ts';

/** Takes each status in turn. True if it has answered, so that this status is out of date. */
export type LateYes = (status: OperationStatus) => Promise<boolean>;

/**
 * The `--yes` of a command that attaches, where the worker's policy would have taken it at the start. It is for the
 * first plan that the command sees and no later one: the last stage of a CA rotation needs a word of its own.
 */
export function lateYesFor(operation: Operation): LateYes {
  let spent = false;
  return async ({ state, plan, approval }) => {
    if (spent || approval === undefined) return false;
    spent = true;
    if (state !== 'awaiting-approval' || !approval.autoApprovable) return false;
    if (approval.approvers !== undefined || approval.approvedBy.length > 0) return false;
    await operation.steer('approve', { planHash: plan?.hash }).catch((error: unknown) => {
      // Somebody else has answered first.
      if (!(error instanceof Refused)) throw error;
    });
    return true;
  };
}
