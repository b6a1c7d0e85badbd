import { ApplicationFailure, TimeoutFailure } from '@temporalio/workflow';
import type { Problem } from '../../cluster/problem.ts';

/** The operation is stopping. Clean up, and let it pass. */
export class Cancelled extends Error {
  override readonly name = 'Cancelled';

  constructor(message = 'The operation was cancelled.') {
    super(message);
  }
}

/** A person chose to go on without this step. */
export class Skipped extends Error {
  override readonly name = 'Skipped';
}

/** For a step whose skipping leaves out that step alone. */
export function unlessSkipped<T>(step: Promise<T>): Promise<T | undefined> {
  return step.catch((error: unknown) => (error instanceof Skipped ? undefined : Promise.reject(error as Error)));
}

export function refusal(cause: Problem[] | string): ApplicationFailure {
  const problems: Problem[] = typeof cause === 'string' ? [{ severity: 'error', message: cause }] : cause;
  return ApplicationFailure.nonRetryable(problems.map(describeProblem).join('\n'), 'Refused', problems);
}

export function refuse(problems: Problem[] | string): never {
  throw refusal(problems);
}

export function fail(message: string): never {
  throw ApplicationFailure.nonRetryable(message, 'Failed');
}

export function describeProblem({ message, remedy, host, file, line }: Problem): string {
  const place = file && [file, line].filter(Boolean).join(':');
  return [place, host, [message, remedy].filter(Boolean).join(' ')].filter(Boolean).join(': ');
}

function chain(error: unknown): Error[] {
  return error instanceof Error ? [error, ...chain(error.cause)] : [];
}

/** What our own code threw, inside Temporal's "Activity task failed". Its own causes are a library's words. */
function thrown(error: unknown): ApplicationFailure | undefined {
  return chain(error).find((link) => link instanceof ApplicationFailure);
}

export function causeOf(error: unknown): string {
  const links = chain(error);
  const own = thrown(error)?.message;
  if (own) return own;
  const timeout = links.find((link) => link instanceof TimeoutFailure);
  if (timeout) return `${timeout.message} (${timeout.timeoutType}). Check that a worker runs and the host answers.`;
  return links.findLast((link) => link.message)?.message ?? String(error);
}

export function failureType(error: unknown): string | undefined {
  return thrown(error)?.type ?? undefined;
}

export function problemsOf(error: unknown): Problem[] {
  const problems = thrown(error)?.details?.[0];
  return Array.isArray(problems) ? (problems as Problem[]) : [{ severity: 'error', message: causeOf(error) }];
}
