/** How things stand on the queue. Every worker of a queue gives the same answer, since each asks the server. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Logger } from '@temporalio/common';
import { Gauge, Registry } from 'prom-client';
import type { OperationStatus } from '../../workflows/operation/messages.ts';
import { runningOperations } from '../operations.ts';
import { Clusters, type ClusterFacts } from './clusters.ts';

/** Prometheus gives up after ten seconds. A slow look goes on, and serves the next scrape. */
const PATIENCE_MS = 6000;
const FRESH_MS = 2000;
const DAY_MS = 86_400_000;

const CLUSTER_GAUGES: [name: string, help: string, keyof ClusterFacts, value: (fact: number) => number][] = [
  [
    'keelson_certificate_days_left',
    "Days until the cluster's first certificate expires.",
    'expires',
    (time) => (time - Date.now()) / DAY_MS,
  ],
  ['keelson_backup_age_seconds', 'Age of the latest backup.', 'backedUp', (time) => (Date.now() - time) / 1000],
  ['keelson_drift_changes', 'Changes that apply would make.', 'drift', Number],
  ['keelson_inspected_timestamp_seconds', 'When status or drift last looked.', 'inspected', (time) => time / 1000],
];

interface Running {
  workflowId: string;
  operation: string;
  state: string;
  waitingSince?: number;
}

/** When the longest of its waits for a person began. */
function waitingSince({ state, waits, events, hosts }: OperationStatus): number | undefined {
  const began = (step: string, host?: string): string | undefined =>
    (events.findLast((event) => event.step === step && event.host === host) ?? hosts[host ?? ''] ?? events[0])?.time;
  const times = [
    ...waits.map(({ step, host }) => began(step, host)),
    state === 'awaiting-approval' ? began('approval') : undefined,
    state === 'paused' ? began('pause') : undefined,
  ].flatMap((time) => (time === undefined ? [] : Date.parse(time)));
  return times.length > 0 ? Math.min(...times) : undefined;
}

async function running(client: Client, taskQueue: string): Promise<Running[]> {
  return Promise.all(
    (await runningOperations(client, taskQueue)).map(async ({ workflowId, type: operation }) => {
      const ask = (): Promise<OperationStatus> => client.workflow.getHandle(workflowId).query('status');
      const status = await client.withDeadline(Date.now() + PATIENCE_MS, ask).catch(() => undefined);
      return { workflowId, operation, state: status?.state ?? 'unknown', waitingSince: status && waitingSince(status) };
    }),
  );
}

function render(operations: Running[], clusters: Map<string, ClusterFacts>, answers: boolean): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  gauge('keelson_server_up', 'Whether the Temporal server answered the latest look.').set(Number(answers));
  const inFlight = gauge('keelson_operations_in_flight', 'Operations that have not ended.', 'operation', 'state');
  const waiting = gauge('keelson_person_wait_seconds', 'How long it has waited for a person.', 'workflow_id', 'state');
  for (const { workflowId, operation, state, waitingSince } of operations) {
    inFlight.inc({ operation, state });
    if (waitingSince !== undefined) waiting.set({ workflow_id: workflowId, state }, (Date.now() - waitingSince) / 1000);
  }
  for (const [name, help, fact, value] of CLUSTER_GAUGES) {
    const one = gauge(name, help, 'cluster');
    for (const [cluster, facts] of clusters) if (facts[fact] !== undefined) one.set({ cluster }, value(facts[fact]));
  }
  return registry.metrics();
}

/** Gives a function that looks, unless it has just done so, and answers in Prometheus's format. */
export function queueGauges(client: Client, taskQueue: string, logger: Pick<Logger, 'warn'>): () => Promise<string> {
  const clusters = new Clusters(client, taskQueue);
  let operations: Running[] = [];
  let answers = false;
  let looking: Promise<void> | undefined;
  let looked = 0;

  async function look(): Promise<void> {
    try {
      operations = await client.withDeadline(Date.now() + 2 * PATIENCE_MS, () => running(client, taskQueue));
      answers = true;
      await client.withDeadline(Date.now() + 20 * PATIENCE_MS, () => clusters.refresh());
    } catch (error) {
      answers = false;
      logger.warn('The metrics are stale', { error });
    }
    looked = Date.now();
    looking = undefined;
  }

  return async () => {
    if (Date.now() - looked > FRESH_MS) looking ??= look();
    await Promise.race([looking, sleep(PATIENCE_MS, undefined, { ref: false })]);
    return render(operations, clusters.facts, answers);
  };
}
