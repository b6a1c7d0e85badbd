import type { ClientConnectConfig } from '@temporalio/envconfig';
import { NativeConnection } from '@temporalio/worker';
import { createActivities } from '../activities/index.ts';
import { installRuntime } from './logs.ts';
import { stopSignal } from './stop-signal.ts';
import { createWorker } from './worker.ts';

/** Works for a server that runs elsewhere, until SIGTERM or SIGINT. */
export async function runWorker({ connectionOptions, namespace }: ClientConnectConfig): Promise<void> {
  installRuntime();
  const connection = await NativeConnection.connect(connectionOptions).catch((cause: unknown) => {
    const server = `the Temporal server at ${connectionOptions.address}`;
    throw new Error(`Cannot reach ${server}: ${(cause as Error).message}. Check TEMPORAL_ADDRESS.`, { cause });
  });
  const hosts = createActivities();
  try {
    const worker = await createWorker({ connection, namespace, activities: hosts.activities });
    await worker.runUntil(stopSignal());
  } finally {
    await hosts.close();
  }
  await connection.close();
}
