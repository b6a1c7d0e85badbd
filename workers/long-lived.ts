import { Client } from '@temporalio/client';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import { NativeConnection } from '@temporalio/worker';
import { policyIn } from '../activities/approval/policy.ts';
import { createActivities } from '../activities/index.ts';
import { installRuntime } from './logs.ts';
import { type SlackListener, startSlackListener } from './slack/listener.ts';
import { stopSignal } from './stop-signal.ts';
import { createWorker } from './worker.ts';

/** Works for a server that runs elsewhere, until SIGTERM or SIGINT. */
export async function runWorker({ connectionOptions, namespace }: ClientConnectConfig): Promise<void> {
  // A mistake in it shows now, and not when somebody needs an operation.
  policyIn(process.env);
  const logger = installRuntime();
  const connection = await NativeConnection.connect(connectionOptions).catch((cause: unknown) => {
    const server = `the Temporal server at ${connectionOptions.address}`;
    throw new Error(`Cannot reach ${server}: ${(cause as Error).message}. Check TEMPORAL_ADDRESS.`, { cause });
  });
  const hosts = createActivities();
  let slack: SlackListener | undefined;
  try {
    slack = await startSlackListener(new Client({ connection, namespace }), process.env, (line) => logger.info(line));
    const worker = await createWorker({ connection, namespace, activities: hosts.activities });
    await worker.runUntil(stopSignal());
  } finally {
    await slack?.stop();
    await hosts.close();
  }
  await connection.close();
}
