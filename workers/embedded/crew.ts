import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { msToTs } from '@temporalio/common/lib/time.js';
import { NativeConnection, Runtime, Worker, type Logger } from '@temporalio/worker';
import { createActivities } from '../../activities/index.ts';
import { noteEmbeddedServer } from '../../activities/schedules.ts';
import type { Listening } from '../http.ts';
import { monitorWorker } from '../monitoring/worker.ts';
import { inFlight, runningOperations } from '../operations.ts';
import { temporalSetup } from '../setup.ts';
import { startSlackListener } from '../slack/listener.ts';
import type { Form } from './home.ts';
import { retryOrphans } from './orphans.ts';
import type { Server } from './server.ts';

const NAMESPACE = 'default';
const RETENTION = '90 days';
const START_TIMEOUT_MS = 60_000;

/** The daemon's workers and its view of the server: all that takes long to load. */
export interface Crew {
  logger: Logger;
  /** Starts a worker for the queue unless there is one. */
  poll(taskQueue: string): Promise<void>;
  hasOperations(): Promise<boolean>;
  isRunning(workflowId: string): Promise<boolean>;
  stop(): Promise<void>;
}

/** The server takes connections a moment before it can answer for the namespace. */
async function connectWhenReady({ address, listening }: Server): Promise<NativeConnection> {
  await listening;
  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    let connection: NativeConnection | undefined;
    try {
      connection = await NativeConnection.connect({ address });
      const config = { workflowExecutionRetentionTtl: msToTs(RETENTION) };
      await connection.workflowService.updateNamespace({ namespace: NAMESPACE, config });
      return connection;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await connection?.close();
      await sleep(50);
    }
  }
}

export async function assemble(
  home: string,
  form: Form,
  server: Server,
  fail: (error: unknown) => void,
): Promise<Crew> {
  const setup = temporalSetup(process.env, { home, form, address: server.address });
  const { runtime, logger, options } = await setup.worker();
  Runtime.install(runtime);
  const hosts = createActivities();
  noteEmbeddedServer();
  const connection = await connectWhenReady(server);
  const client = new Client({ ...setup.client, connection });
  const slack = await startSlackListener(client, process.env, (line) => logger.info(line)).catch((error: unknown) => {
    if (form === 'serve') throw error;
    // Every command needs the embedded worker, and the CLI can steer without Slack.
    logger.error("Slack's buttons will do nothing", { error });
    return undefined;
  });
  const workers = new Map<string, Promise<Worker>>();
  const runs: Promise<void>[] = [];
  let monitor: Listening | undefined;

  async function startWorker(taskQueue: string): Promise<Worker> {
    // Only the embedded server is sure to have no other worker.
    const alone = form === 'embedded' && taskQueue === setup.taskQueue;
    const warn = (error: unknown): void => logger.warn('Steps that were cut off wait for their timeout', { error });
    const [worker] = await Promise.all([
      Worker.create({ ...options, connection, taskQueue, activities: hosts.activities }),
      alone && retryOrphans(client, taskQueue).catch(warn),
    ]);
    runs.push(worker.run().catch(fail));
    // The embedded worker comes and goes with commands, which leaves nothing to scrape.
    if (form === 'serve') monitor = await monitorWorker(worker, client, logger);
    return worker;
  }

  return {
    logger,
    async poll(taskQueue) {
      if (!workers.has(taskQueue)) workers.set(taskQueue, startWorker(taskQueue));
      await workers.get(taskQueue);
    },
    hasOperations: async () => (await runningOperations(client, setup.taskQueue)).length > 0,
    isRunning: async (workflowId) => (await inFlight(client, workflowId)) !== undefined,
    async stop() {
      await monitor?.stop();
      await slack?.stop();
      for (const worker of await Promise.all(workers.values())) worker.shutdown();
      await Promise.all(runs);
      await hosts.close();
    },
  };
}
