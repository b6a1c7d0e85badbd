/** The operation's side of a slice: it shows the slice's progress and questions as its own, and passes on steering. */
import { condition } from '@temporalio/workflow';
import type { RolloutSettings } from '../../cluster/spec.ts';
import { operation, remember, type OpenWait, type RunningStep, type Timer } from '../operation/state.ts';
import { openWait } from '../operation/steps.ts';
import type { Orders, Report, Slice } from './messages.ts';

export class Child {
  readonly slice: Slice;
  ended = false;
  failing = false;
  readonly #step: RunningStep;
  /** By the slice's own numbers. */
  readonly #questions = new Map<number, OpenWait>();
  /** To hear of each timed wait would fill the history, so where there are any, every host counts as being in one. */
  readonly #timers: (Timer & { host: string })[];
  #told: Pick<Orders, 'number' | 'pausedBy' | 'stopping'> = { number: 0, stopping: false };

  constructor(slice: Slice, pauses: RolloutSettings['pauses']) {
    const timed = Object.values(pauses).some((pause) => typeof pause === 'object');
    this.slice = slice;
    this.#step = { label: `${slice.chore}: ${slice.hosts[0]} to ${slice.hosts.at(-1)}`, inner: 0 };
    this.#timers = timed ? slice.hosts.map((host) => ({ host, ended: false })) : [];
    operation.running.add(this.#step);
    for (const timer of this.#timers) operation.timers.add(timer);
  }

  get rests(): boolean {
    return this.#step.inner > 0;
  }

  hear({ events, questions, restsSince, failing }: Report): void {
    events.forEach(remember);
    for (const { id, ...question } of questions) this.#questions.set(id, openWait(question));
    // A report that crossed later orders says nothing of how it stands now.
    this.#step.inner = Number(restsSince === this.#told.number);
    this.failing = failing;
  }

  async steer(send: (orders: Orders) => Promise<void>): Promise<void> {
    const answered = (): [number, OpenWait][] => [...this.#questions].filter(([, { answer }]) => answer);
    const hurried = (): string[] => this.#timers.filter(({ ended }) => ended).map(({ host }) => host);
    const changed = (): boolean =>
      this.#told.pausedBy !== operation.pausedBy || this.#told.stopping !== operation.stopping;
    for (;;) {
      await condition(() => this.ended || changed() || answered().length > 0 || hurried().length > 0);
      if (this.ended) return;
      this.#told = { number: this.#told.number + 1, pausedBy: operation.pausedBy, stopping: operation.stopping };
      const answers = answered().map(([id, { answer }]): Orders['answers'][number] => [id, answer]);
      const orders = { ...this.#told, answers, hurried: hurried() };
      this.#withdraw(answered());
      for (const timer of this.#timers) timer.ended = false;
      this.#step.inner = 0;
      // One that has just ended hears nothing.
      await send(orders).catch(() => undefined);
    }
  }

  end(): void {
    this.ended = true;
    this.#withdraw([...this.#questions]);
    operation.running.delete(this.#step);
    for (const timer of this.#timers) operation.timers.delete(timer);
  }

  #withdraw(questions: [number, OpenWait][]): void {
    for (const [id, wait] of questions) {
      this.#questions.delete(id);
      operation.waits.delete(wait);
    }
  }
}
