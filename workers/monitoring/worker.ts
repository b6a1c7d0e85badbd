import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import type { Worker } from '@temporalio/worker';
import { collectDefaultMetrics } from 'prom-client';
import type { Listening } from '../http.ts';
import { queueGauges } from './gauges.ts';
import { serverAnswers, startMonitor } from './listener.ts';
import { registry } from './metrics.ts';

/** Health and metrics of a process that holds a worker. */
export async function monitorWorker(worker: Worker, client: Client, logger: Logger): Promise<Listening | undefined> {
  const gauges = queueGauges(client, worker.options.taskQueue, logger);
  const monitor = await startMonitor(process.env, {
    async ready() {
      const state = worker.getState();
      if (state !== 'RUNNING') throw new Error(`The worker is ${state.toLowerCase()}.`);
      await serverAnswers(client);
    },
    metrics: async () => `${await gauges()}\n${await registry.metrics()}`,
  });
  if (monitor === undefined) return undefined;
  collectDefaultMetrics({ register: registry });
  // The library keeps these for old dashboards, and Prometheus's linter refuses gauges with such names.
  for (const kind of ['handles', 'requests', 'resources']) registry.removeSingleMetric(`nodejs_active_${kind}_total`);
  logger.info('Serving health and metrics', { address: monitor.address });
  return monitor;
}
