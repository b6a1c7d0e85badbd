import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Client, ClientChannel } from 'ssh2';
import { NeedsPerson } from '../../cluster/problem.ts';
import { describeHop, type Route } from './route.ts';
import { ConnectionLost } from './shell.ts';

/** sshd allows ten by default, and frees each a moment after it has closed. */
const SESSIONS = 8;
const REFUSAL_PAUSES_MS = [20, 100];

/** One SSH connection, from before its handshake to its end. It is never reopened. */
export class Connection {
  readonly client: Promise<Client>;
  readonly #lifetime = new AbortController();
  readonly #sessions = pLimit(SESSIONS);
  readonly #route: Route;
  readonly #idleMs: number;
  #users = 0;
  #idleTimer: NodeJS.Timeout | undefined;
  #established = false;

  constructor(route: Route, idleMs: number, open: (lifetime: AbortController) => Promise<Client>) {
    this.#route = route;
    this.#idleMs = idleMs;
    setMaxListeners(0, this.#lifetime.signal);
    this.client = open(this.#lifetime);
    this.client.then(
      () => (this.#established = true),
      (error: unknown) => this.#lifetime.abort(error),
    );
    this.onEnd(() => clearTimeout(this.#idleTimer));
  }

  /** Calls back when the connection has ended, until the returned function is called. */
  onEnd(listener: (error: Error) => void): () => void {
    const { signal } = this.#lifetime;
    const notify = (): void => listener(this.#explain(signal.reason as Error));
    if (signal.aborted) notify();
    signal.addEventListener('abort', notify);
    return () => signal.removeEventListener('abort', notify);
  }

  /** Keeps the connection from closing as idle, until the returned function is called. */
  hold(): () => void {
    this.#users += 1;
    clearTimeout(this.#idleTimer);
    return () => {
      this.#users -= 1;
      if (this.#users > 0 || this.#lifetime.signal.aborted) return;
      this.#idleTimer = setTimeout(() => this.close(), this.#idleMs).unref();
    };
  }

  close(): void {
    this.#lifetime.abort(new Error('the worker closed it'));
  }

  /** Starts a command once the server has room for it. Its place is taken until `use` has settled. */
  async session<T>(command: string, signal: AbortSignal, use: (channel: ClientChannel) => Promise<T>): Promise<T> {
    const client = await this.client;
    const sessions = this.#sessions;
    for (;;) {
      const outcome = await sessions(async () => {
        const channel = await start(client, command, signal).catch((error: unknown) => {
          if (!signal.aborted) this.#lifetime.abort(error);
          throw error;
        });
        if (channel) return { result: await use(channel) };
        if (sessions.activeCount === 1) {
          // Abandoned commands may be what fills the server's sessions, and a new connection starts with none.
          this.#lifetime.abort(new Error('it refuses to open a session (see MaxSessions in its sshd_config)'));
          this.#lifetime.signal.throwIfAborted();
        }
        sessions.concurrency = Math.max(1, Math.min(sessions.concurrency, sessions.activeCount) - 1);
        return undefined;
      });
      if (outcome) return outcome.result;
    }
  }

  #explain(cause: Error): Error {
    if (cause instanceof NeedsPerson) return cause;
    const { hop, via } = this.#route;
    const place = `${describeHop(hop)}${via ? ` through ${describeHop(via.hop)}` : ''}`;
    if (this.#established) return new ConnectionLost(`Lost the SSH connection to ${place}: ${cause.message}.`);
    const reason = cause.message.replace(/\.$/, '');
    const advice = reason.startsWith('Cannot reach') ? '' : ' Check that the host is up, and its address and port.';
    return new Error(`Cannot reach ${place} over SSH: ${reason}.${advice}`);
  }
}

/** Undefined if the server keeps refusing the channel, which is how sshd enforces MaxSessions. */
async function start(client: Client, command: string, signal: AbortSignal): Promise<ClientChannel | undefined> {
  for (const pause of [0, ...REFUSAL_PAUSES_MS]) {
    if (pause > 0) await sleep(pause);
    signal.throwIfAborted();
    const channel = await new Promise<ClientChannel | undefined>((resolve, reject) => {
      client.exec(command, (error: (Error & { reason?: unknown }) | undefined, opened) => {
        if (!error) resolve(opened);
        else if (typeof error.reason === 'number') resolve(undefined);
        else reject(error);
      });
    });
    if (channel) return channel;
  }
  return undefined;
}
