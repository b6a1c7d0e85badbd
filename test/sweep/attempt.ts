/** One attempt at a real activity, on a worker of its own whose connections can be cut and which can be killed. */
import type { Info } from '@temporalio/activity';
import { ActivityCancellationDetails, ApplicationFailure } from '@temporalio/common';
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { ConnectionLost, type Shells } from '../../activities/ssh/shell.ts';
import type { Host } from '../sim/host.ts';
import { createSimulatedShells } from '../sim/shells.ts';
import type { World } from '../sim/world.ts';
import { clientOf } from './client.ts';

export type Registry = (shells: Shells) => Record<string, (...args: unknown[]) => Promise<unknown>>;

/** An activity as its workflow asked for it. */
export interface Task {
  info: Info;
  args: unknown[];
  /** Those that it cannot end without. They run beside it, and are not interrupted themselves. */
  beside?: Task[];
}

export function hostOf({ args }: Task): string | undefined {
  return (args[0] as { host?: { name?: string } } | undefined)?.host?.name;
}

export type Outcome =
  { result: unknown } | { failure: { type: string; message: string; final: boolean; details?: unknown } };

export interface Listener {
  sent(host: Host, source: string): void;
  answered(host: Host, source: string): void;
}

interface Open {
  host: Host;
  lose(): void;
  terminate: AbortController;
}

const logger = new DefaultLogger('ERROR');

function failureOf(error: unknown): Outcome {
  const { type, message, nonRetryable, details } =
    error instanceof ApplicationFailure ? error : ApplicationFailure.fromError(error);
  return { failure: { type: type ?? 'Error', message, final: nonRetryable === true, details: details?.[0] } };
}

export class Attempt {
  listener?: Listener;
  readonly #world: World;
  readonly #task: Task;
  readonly #environment: MockActivityEnvironment;
  readonly #open = new Set<Open>();
  #ended?: Promise<Outcome>;
  #death?: { promise: Promise<never>; release(): void };

  constructor(world: World, task: Task, attempt: number, scheduledTimestampMs: number) {
    this.#world = world;
    this.#task = task;
    const client = clientOf(world, task.info.workflowExecution?.runId ?? '');
    const info = { ...task.info, attempt, scheduledTimestampMs, currentAttemptScheduledTimestampMs: Date.now() };
    this.#environment = new MockActivityEnvironment(info, { client, logger });
  }

  run(registry: Registry): Promise<Outcome> {
    const activity = registry(this.#shells())[this.#task.info.activityType]!;
    return (this.#ended = this.#environment
      .run(activity, ...structuredClone(this.#task.args))
      .then((result) => ({ result }), failureOf));
  }

  isConnectedTo(host?: Host): boolean {
    return [...this.#open].some((one) => one.host === host);
  }

  /** A script runs on unheard, unless `endScripts`: then it ends as it does on writing to a closed channel. */
  cut(host: Host, endScripts: boolean): void {
    for (const open of [...this.#open].filter((one) => one.host === host)) {
      open.lose();
      if (endScripts) open.terminate.abort();
    }
  }

  /** It sends and hears nothing more, and cleans nothing up. */
  kill(): void {
    let release = (): void => {};
    const promise = new Promise<never>((_resolve, reject) => (release = () => reject(new Error('It was killed.'))));
    promise.catch(() => undefined);
    this.#death ??= { promise, release };
  }

  /** As when a heartbeat's answer says that the server has given up on it. */
  disown(): void {
    this.#environment.cancel('NOT_FOUND', new ActivityCancellationDetails({ notFound: true }));
  }

  /** Once the trial has been judged. */
  async dispose(): Promise<void> {
    this.kill();
    this.disown();
    this.#death?.release();
    await this.#ended;
  }

  #shells(): Shells {
    const shells = createSimulatedShells(this.#world);
    const exec: Shells['exec'] = async (login, script, options = {}) => {
      options.signal?.throwIfAborted();
      if (this.#death) return this.#death.promise;
      const host = this.#world.host(login.address.replace(/^127\./, '10.'));
      const terminate = new AbortController();
      const cancel = (): void => terminate.abort(options.signal?.reason);
      let lost = false;
      let lose = (): void => {};
      const loss = new Promise<never>((_resolve, reject) => {
        lose = () => ((lost = true), reject(new ConnectionLost(`Lost the SSH connection to ${login.address}.`)));
      });
      const open = { host, lose, terminate };
      this.#open.add(open);
      options.signal?.addEventListener('abort', cancel);
      const send = async () => {
        this.listener?.sent(host, script.source);
        if (this.#death) return this.#death.promise;
        if (lost) return loss;
        const result = await shells.exec(login, script, { ...options, signal: terminate.signal });
        this.listener?.answered(host, script.source);
        return result;
      };
      const [answer] = await Promise.allSettled([Promise.race([loss, send()])]);
      this.#open.delete(open);
      options.signal?.removeEventListener('abort', cancel);
      if (this.#death) return (this.#death as { promise: Promise<never> }).promise;
      if (answer.status === 'rejected') throw answer.reason;
      return answer.value;
    };
    return { exec, close: () => shells.close() };
  }
}
