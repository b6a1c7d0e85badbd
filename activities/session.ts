import { setTimeout as sleep } from 'node:timers/promises';
import { NeedsPerson, Refused } from '../cluster/problem.ts';
import type { Lease, NodeScope, Peer, Scope } from '../cluster/scope.ts';
import { Remote, type Attempt } from './remote.ts';
import { ConnectionLost } from './ssh/shell.ts';
import { stopwatch } from './stopwatch.ts';

/** A worker that takes over a wait looks for this long itself, since its first tries may fail only for being the first. */
const OWN_LOOK_MS = 10_000;
const RESTART_MS = 60_000;

/** What was changed did not become healthy. A rollout answers this by putting the host back as it was. */
export class Unhealthy extends NeedsPerson {}

export type { Attempt };

/** A scope with its secrets unsealed, and the means to reach its hosts. */
export type Session<S extends Scope = Scope> = S & Attempt;
export type NodeSession = Session<NodeScope>;

export function remote(session: Attempt & { lease?: Lease }, peer: Peer): Remote {
  return new Remote(peer, session, session.lease);
}

/** The host that the activity is about. */
export function here(session: NodeSession): Remote {
  return remote(session, session.host);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For a check in `until`: why the wait goes on. */
export function notYet(reason: string): never {
  throw new Error(reason);
}

/** Repeats `check` while it throws a transient error, for as long as the inventory lets things take to get healthy. */
export async function until<T>(session: Session, what: string, check: () => Promise<T>): Promise<T> {
  const seconds = session.cluster.rollout.healthTimeoutSeconds;
  const watch = stopwatch(what);
  for (;;) {
    try {
      const result = await check();
      watch.stop();
      return result;
    } catch (error) {
      const waited = watch.total();
      if (error instanceof NeedsPerson || error instanceof Refused || session.signal.aborted) throw error;
      if (waited > seconds * 1000 && watch.here() > Math.min(seconds * 1000, OWN_LOOK_MS)) {
        throw new Unhealthy(`Waited ${seconds} s for ${what}. ${messageOf(error)}`);
      }
      await sleep(Math.min(2000, 300 + waited / 30), undefined, { signal: session.signal });
    }
  }
}

/**
 * For tidying up, which nobody is asked about and little retried. It gives a host that was there a moment ago the time
 * to restart, and waits for none that was gone before. A connection that breaks shows that it was there, unless the
 * caller knows.
 */
export async function throughRestart<T>(
  { signal }: Attempt,
  action: () => Promise<T>,
  { wasThere = false } = {},
): Promise<T> {
  let deadline = wasThere ? Date.now() + RESTART_MS : undefined;
  for (;;) {
    try {
      return await action();
    } catch (error) {
      if (error instanceof ConnectionLost) deadline ??= Date.now() + RESTART_MS;
      if (Date.now() >= (deadline ?? 0) || error instanceof NeedsPerson || error instanceof Refused) throw error;
      await sleep(1000, undefined, { signal });
    }
  }
}

/** Like `Promise.all`, but no work is left running when it fails. */
export async function together<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}
