import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { TASK_QUEUE } from '../cluster/request.ts';
import { taskQueueIn } from './task-queue.ts';

export { TASK_QUEUE };

/** Workflows that answer and end. Nobody follows or steers them. */
export const ERRANDS = new Set([
  'planCluster',
  'inspectCluster',
  'inspectCertificates',
  'inspectFleet',
  'exportKubeconfig',
  'unlockCluster',
  'listBackups',
  'scheduleBackups',
  'reportDrift',
  'scheduleDriftReports',
]);

/** The latest run under a workflow id, ended or not. */
export async function latestRun(client: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(id).describe();
  } catch (error) {
    if ((error as Error).name === 'WorkflowNotFoundError') return undefined;
    throw error;
  }
}

export async function inFlight(client: Client, id: string): Promise<WorkflowExecutionDescription | undefined> {
  const run = await latestRun(client, id);
  return run?.status.name === 'RUNNING' ? run : undefined;
}

/** Every changing operation of a queue that has not ended, whoever started it. */
export async function runningOperations(
  client: Client,
  taskQueue = taskQueueIn(),
): Promise<WorkflowExecutionDescription[]> {
  const query = `ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
  const running: WorkflowExecutionDescription[] = [];
  for await (const { workflowId, type, parentExecution } of client.workflow.list({ query })) {
    if (parentExecution !== undefined || ERRANDS.has(type)) continue;
    // The list lags behind the truth.
    const run = await inFlight(client, workflowId);
    if (run !== undefined) running.push(run);
  }
  return running;
}
