import { proxyLocalActivities } from '@temporalio/workflow';
import type { OperationActivities } from '../../activities/approval/index.ts';
import type { Policy } from '../../activities/approval/policy.ts';

/** These take milliseconds, so they run inside the workflow's task and skip the trip through the task queue. */
export const { readPolicy, verifyVerdict, cancelOwnWorkflow } = proxyLocalActivities<OperationActivities>({
  startToCloseTimeout: '15s',
  retry: { maximumAttempts: 3, initialInterval: '200ms' },
});

let policy: Promise<Policy> | undefined;

/** Read when first needed, and then the same for the whole operation. */
export function workerPolicy(): Promise<Policy> {
  return (policy ??= readPolicy());
}
