/** The worker as an AWS Lambda function. The Temporal server invokes it whenever a task finds no worker. */
import { runWorker, type LambdaHandler, type LambdaWorkerConfig } from '@temporalio/lambda-worker';
import { PromiseCompletionTimeoutError, type WorkerPlugin } from '@temporalio/worker';
import { policyIn } from '../../activities/approval/policy.ts';
import { createActivities } from '../../activities/index.ts';
import { Refused } from '../../cluster/problem.ts';
import { temporalSetup, type WorkerSetup } from '../setup.ts';
import { loadSettings } from './settings.ts';
import { timetable } from './timetable.ts';

export interface Invocation {
  awsRequestId: string;
  invokedFunctionArn: string;
  getRemainingTimeInMillis(): number;
}

/** The SDK can be set up once in a process. It reads `config` anew in each invocation. */
let sdk: { run: LambdaHandler; config: LambdaWorkerConfig; defaults: LambdaWorkerConfig['workerOptions'] } | undefined;

function setUpSdk({ runtime, options }: WorkerSetup): NonNullable<typeof sdk> {
  const { KEELSON_BUILD_ID: buildId, KEELSON_DEPLOYMENT: deploymentName } = process.env;
  if (!buildId) throw new Refused("Set KEELSON_BUILD_ID to the build id of this function's deployment version.");
  let config!: LambdaWorkerConfig;
  const run = runWorker({ deploymentName: deploymentName || options.taskQueue, buildId }, (given) => {
    config = Object.assign(given, { runtimeOptions: runtime });
    given.workerOptions.taskQueue = options.taskQueue;
  });
  return { run, config, defaults: config.workerOptions };
}

/** The SDK's own timer starts only once it has connected, which would put the hand-over that much past its time. */
function stopPollingAt(time: number): WorkerPlugin {
  return {
    name: 'keelson-timetable',
    runWorker(worker, next) {
      const timer = setTimeout(() => worker.getState() === 'RUNNING' && worker.shutdown(), time - Date.now());
      return next(worker).finally(() => clearTimeout(timer));
    },
  };
}

export async function handler(event: unknown, invocation: Invocation): Promise<void> {
  await loadSettings();
  // Temporal's own guides name the queue like this.
  process.env.KEELSON_TASK_QUEUE ||= process.env.TEMPORAL_TASK_QUEUE ?? '';
  policyIn(process.env);
  const setup = temporalSetup();
  const worker = await setup.worker();
  const { run, config, defaults } = (sdk ??= setUpSdk(worker));
  const { pollMs, graceMs, forceMs } = timetable(invocation.getRemainingTimeInMillis());
  const hosts = createActivities();
  config.connectionOptions = setup.connection;
  config.namespace = setup.namespace;
  config.workerOptions = {
    ...defaults,
    ...worker.options,
    activities: hosts.activities,
    // An operation lasts longer than a deployment, and its histories replay on every later release.
    workerDeploymentOptions: { defaultVersioningBehavior: 'AUTO_UPGRADE' },
    // Activities mostly wait for hosts. With the SDK's two, each further pair of hosts would wake another function.
    maxConcurrentActivityTaskExecutions: 100,
    activityTaskPollerBehavior: { type: 'simple-maximum', maximum: 5 },
    shutdownGraceTime: graceMs,
    shutdownForceTime: forceMs,
    plugins: [stopPollingAt(Date.now() + pollMs)],
  };
  try {
    await run(event, invocation as Parameters<LambdaHandler>[1]);
  } catch (error) {
    // The SDK's word for a worker that has ended before the function's time was up.
    if (!(error instanceof PromiseCompletionTimeoutError)) throw error;
  } finally {
    await hosts.close();
  }
}
