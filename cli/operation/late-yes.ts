import { Refused } from '../../cluster/problem.ts';
import type { OperationStatus } from '../../workflows/operation/messages.ts';
import type { Operation } from './handle.ts';

/**
 * Gives a `--yes` to an operation that was started without one, where the worker's policy would have taken it then.
 * True if the status is out of date now.
 */
export async function giveLateYes(operation: Operation, { state, plan, approval }: OperationStatus): Promise<boolean> {
  if (state !== 'awaiting-approval' || approval?.autoApprovable !== true) return false;
  if (approval.approvers !== undefined || approval.approvedBy.length > 0) return false;
  await operation.steer('approve', { planHash: plan?.hash }).catch((error: unknown) => {
    // Somebody else has answered first.
    if (!(error instanceof Refused)) throw error;
  });
  return true;
}
