import { Client } from '@temporalio/client';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { policyIn } from '../activities/approval/policy.ts';
import { createActivities } from '../activities/index.ts';
import type { Listening } from './http.ts';
import { monitorWorker } from './monitoring/worker.ts';
import type { TemporalSetup } from './setup.ts';
import { type SlackListener, startSlackListener } from './slack/listener.ts';
import { stopSignal } from './stop-signal.ts';
import { unreachable } from './unreachable.ts';

/** Works for a server that runs elsewhere, until SIGTERM or SIGINT. */
export async function runWorker(setup: TemporalSetup): Promise<void> {
  // A mistake in it shows now, and not when somebody needs an operation.
  policyIn(process.env);
  const { runtime, logger, options } = await setup.worker();
  Runtime.install(runtime);
  const connection = await NativeConnection.connect(setup.connection).catch((cause: unknown) => {
    throw unreachable(setup, cause);
  });
  const client = new Client({ ...setup.client, connection });
  const hosts = createActivities();
  let slack: SlackListener | undefined;
  let monitor: Listening | undefined;
  try {
    slack = await startSlackListener(client, process.env, (line) => logger.info(line));
    const worker = await Worker.create({ ...options, connection, activities: hosts.activities });
    monitor = await monitorWorker(worker, client, logger);
    await worker.runUntil(stopSignal());
  } finally {
    await monitor?.stop();
    await slack?.stop();
    await hosts.close();
  }
  await connection.close();
}
