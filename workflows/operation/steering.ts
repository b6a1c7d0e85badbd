import { refuse } from './errors.ts';
import type { Steering } from './messages.ts';
import { type OpenWait, openBallot, openWaits, operation, record } from './state.ts';
import { stop } from './steps.ts';

/**
 * What a message would do. Working that out changes nothing and throws the reason against it, if there is one, so
 * the same code serves as an Update's validator.
 */
export type Effect = () => string | Promise<string>;

export const ANONYMOUS = 'someone unnamed';

export function requireGoing(): void {
  if (operation.cancelledBy !== undefined) refuse(`The operation was already cancelled by ${operation.cancelledBy}.`);
  if (operation.stopping) refuse('The operation is ending.');
}

export function pause({ by = ANONYMOUS }: Steering): Effect {
  requireGoing();
  return () => {
    if (operation.pausedBy !== undefined) return `Already paused by ${operation.pausedBy}.`;
    operation.pausedBy = by;
    record(undefined, 'pause', 'done', `Paused by ${by}. Running steps finish first.`);
    return 'Pausing: running steps finish, and no new one starts until resume.';
  };
}

export function cancel({ by = ANONYMOUS, wait }: Steering): Effect {
  requireGoing();
  if (wait !== undefined && waitsFor({ wait }).length === 0) refuse(nothingWaits({ wait }));
  return () => {
    operation.cancelledBy = by;
    record(undefined, 'cancel', 'done', `Cancelled by ${by}.`);
    stop();
    return 'Cancelling: it stops at the next safe point, and cleans up.';
  };
}

export function resume(message: Steering): Effect {
  requireGoing();
  const { by = ANONYMOUS, host, wait } = message;
  // Whoever lifts a pause may not have seen the questions that came up meanwhile, so it answers none of them.
  if (operation.pausedBy !== undefined && host === undefined && !wait) {
    return () => {
      operation.pausedBy = undefined;
      record(undefined, 'resume', 'done', `Resumed by ${by}.`);
      const open = openWaits();
      return open.length === 0 ? 'Resumed.' : `The pause is lifted. Still waiting for an answer: ${list(open)}.`;
    };
  }
  const waits = waitsFor(message);
  const timers = [...operation.timers].filter((timer) => wait === undefined && (host ?? timer.host) === timer.host);
  if (waits.length + timers.length === 0) refuse(nothingWaits(message));
  return () => {
    for (const each of waits) each.answer = { choice: 'resume', by };
    for (const timer of timers) timer.ended = true;
    return `${waits.length === 0 ? 'The wait is cut short' : `Resumed ${list(waits)}`}.${pauseNote()}`;
  };
}

export function skip(message: Steering): Effect {
  requireGoing();
  const waits = waitsFor(message);
  if (waits.length === 0) refuse(nothingWaits(message));
  const skippable = waits.filter(({ canSkip }) => canSkip);
  if (skippable.length === 0) refuse(`${list(waits)} cannot be skipped. Fix the cause and resume, or cancel.`);
  return () => {
    for (const each of skippable) each.answer = { choice: 'skip', by: message.by ?? ANONYMOUS };
    return `Skipped ${list(skippable)}.${pauseNote()}`;
  };
}

function waitsFor({ host, wait }: Steering): OpenWait[] {
  return openWaits().filter((open) => (host ?? open.host) === open.host && (wait ?? open.id) === open.id);
}

function nothingWaits({ host, wait }: Steering): string {
  if (wait === 0) return 'The operation is not paused.';
  if (wait !== undefined) return 'That question is no longer open.';
  if (host !== undefined) return `Nothing waits on ${host}.`;
  return openBallot() ? 'The plan waits for approve or reject.' : 'Nothing waits for a person.';
}

export function pauseNote(): string {
  return operation.pausedBy === undefined ? '' : ' The operation itself is still paused.';
}

function list(waits: OpenWait[]): string {
  const named = waits.slice(0, 5).map(({ host, step }) => `"${step}"${host === undefined ? '' : ` on ${host}`}`);
  return named.join(', ') + (waits.length > named.length ? ` and ${waits.length - named.length} more` : '');
}
