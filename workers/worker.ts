import { Worker, type WorkerOptions } from '@temporalio/worker';
import { bundlePath } from './bundle.ts';
import { TASK_QUEUE } from './operations.ts';

/** A worker for Keelson's workflows. Give it a `connection` and `activities`; any other option replaces a default. */
export async function createWorker(options: Partial<WorkerOptions>): Promise<Worker> {
  const ownWorkflows = options.workflowBundle !== undefined || options.workflowsPath !== undefined;
  return Worker.create({
    taskQueue: TASK_QUEUE,
    ...(ownWorkflows ? {} : { workflowBundle: { codePath: bundlePath() } }),
    // After a crash the server offers each workflow to the dead worker for this long.
    stickyQueueScheduleToStartTimeout: '1s',
    // A cancellation reaches an activity only in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '2s',
    defaultHeartbeatThrottleInterval: '2s',
    // The default grows with the machine's memory.
    maxCachedWorkflows: 100,
    // Activities are safe to cut off anywhere, so a stopping worker waits only for those about to end.
    shutdownGraceTime: '5s',
    shutdownForceTime: '15s',
    ...options,
  });
}
