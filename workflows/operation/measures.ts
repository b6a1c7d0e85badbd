/** What an operation tells its worker for the metrics. None of it is in the history, and a replay tells nothing. */
import { proxySinks, workflowInfo, type Sinks } from '@temporalio/workflow';

export type Measure =
  | { of: 'operation'; outcome: string; seconds: number }
  | { of: 'step'; step: string; outcome: string; seconds: number }
  | { of: 'wait'; reason: 'approval' | 'confirmation' | 'failure' };

export interface MeasureSinks extends Sinks {
  metrics: { take(measure: Measure): void };
}

const { metrics } = proxySinks<MeasureSinks>();

export function measure(what: Measure): void {
  if (!workflowInfo().unsafe.isReplaying) metrics.take(what);
}

export function secondsSince(time: number): number {
  return (Date.now() - time) / 1000;
}
