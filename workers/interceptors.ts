/** What the worker puts around every activity. */
import type { Context } from '@temporalio/activity';
import {
  ApplicationFailure,
  CancelledFailure,
  DefaultFailureConverter,
  defaultPayloadConverter,
  ensureApplicationFailure,
} from '@temporalio/common';
import type { ActivityInterceptors } from '@temporalio/worker';
import { ownStep } from '../activities/own-step.ts';
import { labelOf, placeOf } from '../workflows/display/summaries.ts';
import { HANDED_OVER, STEP_HEADER, type HandOver, type StepHeader } from '../workflows/hand-over.ts';
import { handOvers, retries } from './monitoring/metrics.ts';

const hiding = new DefaultFailureConverter({ encodeCommonAttributes: true });

/** Moves a failure's message and stack into a payload, where the codec encrypts them. */
export function hideFailures(): ActivityInterceptors {
  const hide = (error: unknown): never => {
    if (error instanceof CancelledFailure) throw error;
    const failure = ensureApplicationFailure(error);
    // The SDK sends this as it is. Its own option for a converter takes the path of a CommonJS file.
    failure.failure = hiding.errorToFailure(failure, defaultPayloadConverter);
    throw failure;
  };
  return { inbound: { execute: (input, next) => next(input).catch(hide) } };
}

/** Names the cluster, host and step in the logs, counts retries, and hands the work over when the worker stops. */
export function asStep(context: Context): ActivityInterceptors {
  const { activityType, activityId, attempt } = context.info;
  let attributes = {};
  return {
    outbound: { getLogAttributes: (input, next) => next({ ...attributes, ...input }) },
    inbound: {
      async execute(input, next) {
        const payload = input.headers[STEP_HEADER];
        const header = payload && defaultPayloadConverter.fromPayload<StepHeader>(payload);
        const step = header?.label ?? labelOf(activityType);
        attributes = { ...placeOf(input.args[0]), step };
        if (attempt > 1) retries.inc({ step });
        else if (activityId.includes('+')) handOvers.inc();
        context.log.info('Activity started');
        const carried = { ...header?.carried };
        const own = { label: step, carried, partOf: header?.partOf };
        const [outcome] = await Promise.allSettled([ownStep.run(own, async () => next(input))]);
        const { workerShutdown, cancelRequested } = context.cancellationDetails ?? {};
        // Even a result is not to be trusted by now: an activity may have taken the abort for a host's silence.
        if (header?.handOver && workerShutdown && !cancelRequested) {
          context.log.info('Handing over to another worker');
          throw ApplicationFailure.create({
            message: 'Its worker stopped, and another takes over.',
            type: HANDED_OVER,
            details: [{ attempt, carried } satisfies HandOver],
            nonRetryable: true,
            category: 'BENIGN',
          });
        }
        if (outcome.status === 'rejected') throw outcome.reason;
        return outcome.value;
      },
    },
  };
}
