/** Runs an activity to its end as Temporal would, with at most one interruption. */
import type { Host } from '../sim/host.ts';
import type { World } from '../sim/world.ts';
import { Attempt, type Outcome, type Registry, type Task } from './attempt.ts';
import { sleep } from './clock.ts';
import { Moments, type Moment } from './moments.ts';
import type { Point } from './points.ts';

/** How long a restarted host is away. */
const RESTART_MS = 20_000;
/** A worker hears that its attempt is over in the answer to its next heartbeat. */
const DISOWNED_MS = 3000;

export class Trial {
  /** Hears of the first attempt's moments, up to the interruption. */
  onMoment?: (moment: Moment) => void;
  /** What each attempt that failed said. */
  readonly failures: string[] = [];
  interrupted = false;
  restarted?: Host;
  readonly #world: World;
  readonly #registry: Registry;
  readonly #attempts: Attempt[] = [];
  readonly #aftermath: Promise<unknown>[] = [];

  constructor(world: World, registry: Registry) {
    this.#world = world;
    this.#registry = registry;
  }

  async run(task: Task, point?: Pick<Point, 'moment' | 'way'>): Promise<Outcome> {
    const own = this.#persist(task, (attempt) => this.#first(attempt, task, point));
    // Under other ids, or a retry here would shut out the first attempt of their own steps.
    const beside = (task.beside ?? []).map(({ info, args }) => ({
      info: { ...info, activityId: `${info.activityId}-beside` },
      args,
    }));
    const others = await Promise.all(beside.map((other) => this.#persist(other)));
    const outcome = await own;
    return others.find((one) => 'failure' in one) ?? outcome;
  }

  async #persist(task: Task, first?: (attempt: Attempt) => Promise<Outcome | 'overtaken'>): Promise<Outcome> {
    const { maximumAttempts, initialInterval, maximumInterval, backoffCoefficient } = task.info.retryPolicy ?? {};
    const scheduled = Date.now();
    for (let number = 1; ; number++) {
      const attempt = new Attempt(this.#world, task, number, scheduled);
      this.#attempts.push(attempt);
      const outcome = await (number === 1 && first ? first(attempt) : attempt.run(this.#registry));
      if (outcome !== 'overtaken' && 'result' in outcome) return outcome;
      if (outcome === 'overtaken') continue;
      this.failures.push(outcome.failure.message);
      if (outcome.failure.final || number === maximumAttempts) return outcome;
      const backoff = Number(initialInterval) * (backoffCoefficient ?? 2) ** (number - 1);
      await sleep(Math.min(backoff, Number(maximumInterval)));
    }
  }

  /** Resolves once a restarted host is back, and an attempt that ran on has ended. */
  async calm(): Promise<void> {
    await Promise.all(this.#aftermath);
  }

  async dispose(): Promise<void> {
    await Promise.all(this.#attempts.map((attempt) => attempt.dispose()));
  }

  #first(attempt: Attempt, { info }: Task, point?: Pick<Point, 'moment' | 'way'>): Promise<Outcome | 'overtaken'> {
    return new Promise((resolve) => {
      let heard = true;
      const timeOut = (): void => {
        heard = false;
        const failure = { type: 'Timeout', message: 'Its worker went silent.', final: false };
        setTimeout(() => resolve({ failure }), info.heartbeatTimeoutMs || info.startToCloseTimeoutMs);
      };
      const interrupt = ({ kind, host }: Moment): void => {
        if (point?.way === 'worker') {
          attempt.kill();
          timeOut();
        } else if (point?.way === 'server') {
          // The server comes back at this moment, finds the heartbeat overdue, and starts the retry beside it.
          heard = false;
          resolve('overtaken');
          this.#aftermath.push(sleep(DISOWNED_MS).then(() => (attempt.disown(), ended)));
        } else if (point?.way === 'ssh') {
          attempt.cut(host!, kind === 'inside');
        } else {
          attempt.cut(host!, false);
          this.#restart(host!);
          if (kind === 'finished') timeOut();
        }
      };
      const moments = new Moments(this.#world, attempt, (moment) => {
        this.onMoment?.(moment);
        if (moment.id !== point?.moment) return;
        this.interrupted = true;
        moments.stop();
        interrupt(moment);
      });
      attempt.listener = moments;
      const ended = attempt.run(this.#registry).then((outcome) => {
        moments.finished();
        if (heard) resolve(outcome);
      });
    });
  }

  #restart(host: Host): void {
    this.restarted = host;
    host.powerOff();
    this.#aftermath.push(sleep(RESTART_MS).then(() => host.boot()));
  }
}
