/** What a workflow and the worker that runs its activity tell each other, beside the activity's input and result. */
import { ActivityFailure, ApplicationFailure, type ActivityOptions } from '@temporalio/common';

/** Headers are never encrypted, so this one names no host. */
export const STEP_HEADER = 'keelson-step';

export interface StepHeader {
  label: string;
  /** The workflow will schedule the activity again if it fails with `HANDED_OVER`. */
  handOver: boolean;
  carried?: HandOver['carried'];
  /** From a slice: the operation that it works for. */
  partOf?: { workflowId: string; runId: string };
}

/** The failure of an activity whose worker is stopping. Its one detail is a `HandOver`. */
export const HANDED_OVER = 'HandedOver';

export interface HandOver {
  attempt: number;
  carried: Record<string, number>;
}

export type Resumption = ActivityOptions & Partial<Pick<HandOver, 'carried'>>;

/**
 * The options with which to run an activity again, if it was handed over. The attempt that was cut off is given back.
 * The id keeps count, since hosts shut out any attempt with a lower number than one that they have seen.
 */
export function afterHandOver(error: unknown, options: ActivityOptions): Resumption | undefined {
  if (!(error instanceof ActivityFailure && error.cause instanceof ApplicationFailure)) return undefined;
  if (error.cause.type !== HANDED_OVER) return undefined;
  const { attempt, carried } = error.cause.details?.[0] as HandOver;
  const [id, earlier = 0] = (error.activityId ?? '').split('+');
  const allowed = options.retry?.maximumAttempts;
  return {
    ...options,
    carried,
    activityId: `${id}+${Number(earlier) + attempt}`,
    retry: { ...options.retry, maximumAttempts: allowed && Math.max(1, allowed - attempt + 1) },
  };
}
