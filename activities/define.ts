/** What every activity has around it: heartbeats, secrets kept out of the history, and a class for each failure. */
import { setMaxListeners } from 'node:events';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { NeedsPerson, Refused, type Problem } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import type { NamedScope, Scope } from '../cluster/scope.ts';
import { confined } from './confinement.ts';
import { Transcript } from './output/transcript.ts';
import { ownOperation, ownStep } from './own-step.ts';
import { Secrets } from './secrets.ts';
import { messageOf, Unhealthy, type Attempt, type Session } from './session.ts';
import { paced } from './ssh/paced.ts';
import type { Shells } from './ssh/shell.ts';

const HEARTBEAT_MS = 1000;

export function hideInProblem(problem: Problem, secrets: Secrets): Problem {
  return { ...problem, message: secrets.hide(problem.message), remedy: problem.remedy && secrets.hide(problem.remedy) };
}

/** A new failure, since the old one's stack and causes would reach the history unfiltered. */
function classified(error: unknown, secrets: Secrets): ApplicationFailure {
  const message = secrets.hide(messageOf(error));
  if (error instanceof Refused) {
    return ApplicationFailure.nonRetryable(
      message,
      'Refused',
      error.problems.map((one) => hideInProblem(one, secrets)),
    );
  }
  if (error instanceof Unhealthy) return ApplicationFailure.nonRetryable(message, 'Unhealthy');
  if (error instanceof NeedsPerson) return ApplicationFailure.nonRetryable(message, 'NeedsPerson');
  return ApplicationFailure.retryable(message, 'Transient');
}

export async function asActivity<T>(
  shells: Shells,
  origin: InventoryRequest,
  body: (attempt: Attempt, secrets: Secrets) => Promise<T>,
): Promise<T> {
  const context = Context.current();
  // Each host's command listens, and Node's warning of a leak would land among the JSON lines of the log.
  setMaxListeners(0, context.cancellationSignal);
  const secrets = new Secrets(origin);
  const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  const { activityId, activityType } = context.info;
  const { workflowId, runId } = ownOperation();
  // An activity that a stopping worker handed over comes again as `ID+ATTEMPTS`, and its attempts count on from there.
  const [id = '', earlier = 0] = activityId.split('+');
  const activity = { id, attempt: Number(earlier) + context.info.attempt };
  const transcript = new Transcript();
  let failure: ApplicationFailure | undefined;
  try {
    return await confined(secrets, paced(shells), runId, (shells) =>
      body({ shells, signal: context.cancellationSignal, activity, transcript }, secrets),
    );
  } catch (error) {
    if (context.cancellationSignal.aborted) await context.cancelled;
    throw (failure = classified(error, secrets));
  } finally {
    const [time, step] = [new Date().toISOString(), ownStep.getStore()?.label ?? activityType];
    const entry = { time, workflowId, runId, step, attempt: activity.attempt, error: failure?.message };
    if (!context.cancellationSignal.aborted) await transcript.keep(entry, (text) => secrets.hide(text));
    clearInterval(heartbeat);
  }
}

type OnSession = (session: never, ...args: never[]) => Promise<unknown>;

type OnScope<F> = F extends (session: infer S, ...args: infer A) => Promise<infer R>
  ? (scope: Omit<S, keyof Attempt>, ...args: A) => Promise<R>
  : never;

/** Turns functions of a session into activities of a scope. */
export function scoped<T extends Record<string, OnSession>>(
  shells: Shells,
  steps: T,
): { [K in keyof T]: OnScope<T[K]> } {
  const activities = Object.entries(steps).map(([name, step]) => {
    const run = step as (session: Session, ...args: unknown[]) => Promise<unknown>;
    const activity = (scope: Scope, ...args: unknown[]): Promise<unknown> =>
      asActivity(shells, scope.cluster.origin, async (attempt, secrets) => {
        if (attempt.transcript) attempt.transcript.subject = (scope as Partial<NamedScope>).host?.name;
        return run({ ...(await secrets.unseal(scope)), ...attempt }, ...(await secrets.unseal(args)));
      });
    return [name, activity];
  });
  return Object.fromEntries(activities) as { [K in keyof T]: OnScope<T[K]> };
}

type Together<T> = T extends [infer First, ...infer Rest] ? First & Together<Rest> : unknown;

/** Temporal knows an activity by its name alone, so of two with one name, one would run in the other's place. */
export function oneNamespace<T extends object[]>(...groups: T): Together<T> {
  const names = groups.flatMap((group) => Object.keys(group));
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) throw new Error(`Two activities are named ${twice}.`);
  return Object.assign({}, ...groups) as Together<T>;
}
