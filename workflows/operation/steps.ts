import { ApplicationFailure, CancellationScope, condition, isCancellation } from '@temporalio/workflow';
import { Cancelled, causeOf, failureType, Skipped } from './errors.ts';
import { measure, secondsSince } from './measures.ts';
import type { Wait } from './messages.ts';
import { type OpenWait, operation, record, type RunningStep } from './state.ts';

export interface StepOptions {
  /** A person may answer a failure with `skip`, which throws `Skipped`. */
  skippable?: boolean;
  /** `cancel` cancels the action. Its activities must heartbeat, and use WAIT_CANCELLATION_COMPLETED to be waited for. */
  interruptible?: boolean;
  /** With `false`, a failure is thrown and no person is asked. */
  park?: boolean;
}

const stepOfScope = new WeakMap<CancellationScope, RunningStep>();
const interruptible = new Set<CancellationScope>();
let waitsOpened = 0;

/** Lets no new step start, ends every wait, and cancels the actions that allow it. */
export function stop(): void {
  operation.stopping = true;
  for (const scope of interruptible) scope.cancel();
}

export function cutShort(): never {
  operation.cutShort = true;
  throw new Cancelled();
}

/** The innermost step that the calling code runs in. */
export function currentStep(): RunningStep | undefined {
  let scope: CancellationScope | undefined = CancellationScope.current();
  while (scope && !stepOfScope.has(scope)) scope = scope.parent;
  return scope && stepOfScope.get(scope);
}

/** A step that only waits for something inside it must not keep the operation from counting as paused. */
async function inside<T>(action: () => Promise<T>): Promise<T> {
  const outer = currentStep();
  if (outer) outer.inner++;
  try {
    return await action();
  } finally {
    if (outer) outer.inner--;
  }
}

function until(met: () => boolean): Promise<void> {
  return inside(() => CancellationScope.nonCancellable(() => condition(() => met() || operation.stopping)));
}

/** Waits while the operation is paused, and throws `Cancelled` once it is cancelled. */
export async function safePoint(): Promise<void> {
  if (operation.pausedBy !== undefined) await until(() => operation.pausedBy === undefined);
  if (operation.stopping) cutShort();
}

/** Puts a question, of this workflow's or of a slice's. Whoever puts it takes it out of `operation.waits` again. */
export function openWait(question: Omit<Wait, 'id'>): OpenWait {
  const wait = { id: ++waitsOpened, ...question };
  operation.waits.add(wait);
  if (!operation.partOf) measure({ of: 'wait', reason: question.confirmation ? 'confirmation' : 'failure' });
  return wait;
}

export async function waitForPerson(question: Omit<Wait, 'id'>): Promise<'resume' | 'skip'> {
  if (operation.stopping) cutShort();
  const { host, step, reason } = question;
  const wait = openWait(question);
  record(host, step, 'waiting', reason);
  await until(() => wait.answer !== undefined);
  operation.waits.delete(wait);
  if (operation.stopping || !wait.answer) cutShort();
  const { choice, by } = wait.answer;
  if (choice === 'skip') {
    record(host, step, 'skipped', `Skipped by ${by}.`);
    if (host !== undefined) operation.skipped.add(host);
  } else {
    record(host, 'resume', 'done', `Resumed by ${by}.`);
  }
  return choice;
}

/** A durable wait, which `resume` ends early. `cancel` ends it by throwing `Cancelled`. */
export async function waitSeconds(host: string | undefined, label: string, seconds: number): Promise<void> {
  if (operation.stopping) cutShort();
  if (seconds <= 0) return;
  const timer = { host, ended: false };
  operation.timers.add(timer);
  record(host, label, 'started', `Waiting ${seconds} s, or until resume.`);
  const over = (): boolean => timer.ended || operation.stopping;
  await inside(() => CancellationScope.nonCancellable(() => condition(over, seconds * 1000)));
  operation.timers.delete(timer);
  if (operation.stopping) cutShort();
  record(host, label, 'done');
}

async function run<T>(running: RunningStep, action: () => Promise<T>, options: StepOptions): Promise<T> {
  const scope = new CancellationScope({ cancellable: options.interruptible ?? false });
  stepOfScope.set(scope, running);
  operation.running.add(running);
  if (options.interruptible) interruptible.add(scope);
  try {
    return await inside(() => scope.run(action));
  } finally {
    operation.running.delete(running);
    interruptible.delete(scope);
  }
}

/** A refusal, or the runbook's own `fail`: trying again cannot change it. */
function isFinal(error: unknown): boolean {
  return failureType(error) === 'Refused' || (error instanceof ApplicationFailure && error.type === 'Failed');
}

async function attempt<T>(
  host: string | undefined,
  label: string,
  action: () => Promise<T>,
  options: StepOptions,
  atSafePoint: boolean,
): Promise<T> {
  for (;;) {
    if (atSafePoint) await safePoint();
    if (operation.stopping && (atSafePoint || options.interruptible)) cutShort();
    record(host, label, 'started');
    const began = Date.now();
    const ended = (outcome: string): void =>
      measure({ of: 'step', step: label, outcome, seconds: secondsSince(began) });
    try {
      const result = await run({ host, label, inner: 0 }, action, options);
      ended('done');
      record(host, label, 'done');
      return result;
    } catch (error) {
      if (error instanceof Skipped) {
        record(host, label, 'skipped');
        throw error;
      }
      if (error instanceof Cancelled || (operation.stopping && isCancellation(error))) {
        record(host, label, 'failed', 'Cancelled.');
        cutShort();
      }
      ended('failed');
      const reason = causeOf(error);
      const thrown = isFinal(error) || options.park === false;
      if (thrown || operation.stopping) {
        record(host, label, 'failed', reason);
        if (thrown || !atSafePoint) throw error;
      }
      const choice = await waitForPerson({ host, step: label, reason, canSkip: options.skippable ?? false });
      if (choice === 'skip') throw new Skipped(`${host ?? 'cluster'}: "${label}" was skipped.`);
    }
  }
}

/** Runs `action` after a safe point. If it fails, a person decides: run it again, skip it, or cancel. */
export function step<T>(
  host: string | undefined,
  label: string,
  action: () => Promise<T>,
  options: StepOptions = {},
): Promise<T> {
  return attempt(host, label, action, options, true);
}

/** A step that must follow the one before it, or clean up: neither `pause` nor `cancel` keeps it from starting. */
export function followThrough<T>(
  host: string | undefined,
  label: string,
  action: () => Promise<T>,
  options: StepOptions = {},
): Promise<T> {
  return attempt(host, label, action, options, false);
}
