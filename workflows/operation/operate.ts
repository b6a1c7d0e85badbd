import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  ContinueAsNew,
  log,
  workflowInfo,
} from '@temporalio/workflow';
import { announce } from './announce.ts';
import { Cancelled, causeOf, fail, failureType, problemsOf, refuse } from './errors.ts';
import { installHandlers } from './handlers.ts';
import { measure, secondsSince } from './measures.ts';
import type { OperationInput } from './messages.ts';
import { type Ending, operation } from './state.ts';
import { cancel } from './steering.ts';
import { stop } from './steps.ts';
import { cancelOwnWorkflow } from './worker.ts';

/** Runs a runbook so that it can be watched and steered. Call it first in the workflow, before any `await`. */
export function operate<T>(input: OperationInput, body: () => Promise<T>): Promise<T> {
  const root = CancellationScope.current();
  root.cancelRequested.catch(() => (operation.stopping ? undefined : cancel({ by: 'a request to Temporal' })()));
  installHandlers();

  return CancellationScope.nonCancellable(async () => {
    const lastWords = announce(input);
    const [outcome] = await Promise.allSettled([(async () => body())()]);
    const error: unknown = outcome.status === 'rejected' ? outcome.reason : undefined;
    if (error instanceof ContinueAsNew) {
      await condition(allHandlersFinished);
      throw error;
    }
    const ending = endingOf(outcome);
    // When one host's failure ends the runbook, other hosts may be in mid-step.
    stop();
    await condition(() => operation.running.size === 0);
    operation.ending = ending;
    log.info(`Operation ${ending.state}`, { state: ending.state, detail: ending.error });
    measure({ of: 'operation', outcome: ending.state, seconds: secondsSince(workflowInfo().startTime.getTime()) });
    await lastWords();
    if (ending.state === 'cancelled') await askTemporalToCancel(root);
    await condition(allHandlersFinished);

    if (ending.state === 'cancelled') {
      const message = [`Cancelled by ${operation.cancelledBy}.`, ending.error].filter(Boolean).join(' ');
      throw root.consideredCancelled
        ? new CancelledFailure(message)
        : ApplicationFailure.nonRetryable(message, 'Cancelled');
    }
    if (outcome.status === 'fulfilled') return outcome.value;
    return ending.problems ? refuse(ending.problems) : fail(causeOf(error));
  });
}

function endingOf(outcome: PromiseSettledResult<unknown>): Ending {
  const cancelled = operation.cancelledBy !== undefined;
  if (outcome.status === 'fulfilled') return { state: cancelled && operation.cutShort ? 'cancelled' : 'done' };
  const cause: unknown = outcome.reason;
  const error = causeOf(cause);
  if (cancelled) return { state: 'cancelled', error: cause instanceof Cancelled ? undefined : error };
  if (failureType(cause) === 'Refused') return { state: 'refused', error, problems: problemsOf(cause) };
  return { state: 'failed', error };
}

/** Temporal lets a workflow end as cancelled only after a client has asked for that, and a signal is no such request. */
async function askTemporalToCancel(root: CancellationScope): Promise<void> {
  if (root.consideredCancelled) return;
  try {
    await cancelOwnWorkflow();
    await condition(() => root.consideredCancelled, '10s');
  } catch {
    // It then ends as a failure of type Cancelled.
  }
}
