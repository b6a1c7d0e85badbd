import { readFileSync } from 'node:fs';
import { Worker, type WorkerOptions, type WorkflowBundleOption } from '@temporalio/worker';
import { TASK_QUEUE } from '../cluster/request.ts';
import { ENCRYPTING } from '../workflows/failure-converter.ts';
import { bundlePath } from './bundle.ts';
import { asStep, hideFailures } from './interceptors.ts';
import { sinks } from './monitoring/metrics.ts';

function bundle(encrypting: boolean): WorkflowBundleOption {
  if (!encrypting) return { codePath: bundlePath() };
  // On the bundle's first line, so that its source map stays true.
  return { code: `globalThis.${ENCRYPTING} = true; ${readFileSync(bundlePath(), 'utf8')}` };
}

function withoutWorkflows(encrypting: boolean): WorkerOptions {
  return {
    taskQueue: TASK_QUEUE,
    interceptors: { activity: encrypting ? [hideFailures, asStep] : [asStep] },
    sinks,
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
  };
}

/** What all of Keelson's workers have in common. `temporalSetup` adds what depends on the server. */
export function workerOptions(encrypting: boolean): WorkerOptions {
  return { ...withoutWorkflows(encrypting), workflowBundle: bundle(encrypting) };
}

/** A worker that encrypts nothing. Give it a `connection` and `activities`; any other option replaces a default. */
export async function createWorker(options: Partial<WorkerOptions>): Promise<Worker> {
  const ownWorkflows = options.workflowBundle !== undefined || options.workflowsPath !== undefined;
  return Worker.create({ ...(ownWorkflows ? withoutWorkflows(false) : workerOptions(false)), ...options });
}
