import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';

const STARTED = 2;

/**
 * Has the server retry each started activity now, and not once its heartbeat is missed. Only for a queue that no
 * worker serves, so that whoever started them is dead. One that this misses, since the list lags, still times out.
 */
export async function retryOrphans(client: Client, taskQueue: string): Promise<void> {
  const failure = ApplicationFailure.create({ message: 'Its worker died.', type: 'Transient', nextRetryDelay: 1 });
  const query = `ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
  for await (const { workflowId, runId } of client.workflow.list({ query })) {
    const { raw } = await client.workflow.getHandle(workflowId, runId).describe();
    const orphans = (raw.pendingActivities ?? []).filter(({ state }) => state === STARTED);
    // One may have timed out meanwhile.
    await Promise.allSettled(
      orphans.map(({ activityId }) =>
        client.activity.fail({ workflowId, runId, activityId: activityId ?? '' }, failure),
      ),
    );
  }
}
