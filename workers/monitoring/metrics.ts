/** What this process has done since it started. Prometheus adds up the workers of a queue. */
import type { InjectedSinks } from '@temporalio/worker';
import { Counter, Histogram, Registry } from 'prom-client';
import type { MeasureSinks } from '../../workflows/operation/measures.ts';

export const registry = new Registry();
const registers = [registry];

const operations = new Counter({
  name: 'keelson_operations_total',
  help: 'Operations that have ended.',
  labelNames: ['operation', 'outcome'],
  registers,
});

const operationSeconds = new Histogram({
  name: 'keelson_operation_duration_seconds',
  help: 'How long operations took, with their waits.',
  labelNames: ['operation'],
  buckets: [10, 60, 300, 900, 1800, 3600, 14_400, 86_400],
  registers,
});

const stepSeconds = new Histogram({
  name: 'keelson_step_duration_seconds',
  help: 'How long a step took on one host, with its retries and without its waits for a person.',
  labelNames: ['step', 'outcome'],
  buckets: [0.5, 2, 5, 15, 30, 60, 120, 300, 900, 3600],
  registers,
});

const waits = new Counter({
  name: 'keelson_person_waits_total',
  help: 'Times that an operation began to wait for a person.',
  labelNames: ['operation', 'reason'],
  registers,
});

export const retries = new Counter({
  name: 'keelson_retries_total',
  help: 'Attempts at a step after one that failed, or whose worker died.',
  labelNames: ['step'],
  registers,
});

export const handOvers = new Counter({
  name: 'keelson_hand_overs_total',
  help: 'Steps that this worker took over from one that was stopping.',
  registers,
});

export const sinks: InjectedSinks<MeasureSinks> = {
  metrics: {
    take: {
      fn({ workflowType: operation }, measure) {
        if (measure.of === 'step')
          stepSeconds.observe({ step: measure.step, outcome: measure.outcome }, measure.seconds);
        if (measure.of === 'wait') waits.inc({ operation, reason: measure.reason });
        if (measure.of !== 'operation') return;
        operations.inc({ operation, outcome: measure.outcome });
        operationSeconds.observe({ operation }, measure.seconds);
      },
    },
  },
};
