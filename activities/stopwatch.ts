import { createHash } from 'node:crypto';
import { ownStep, type OwnStep } from './own-step.ts';

export interface Stopwatch {
  /** Milliseconds, with those that earlier workers spent on it. */
  total(): number;
  /** Milliseconds on this worker. */
  here(): number;
  stop(): void;
}

const started = new WeakMap<OwnStep, string[]>();

/**
 * Times a wait across hand-overs, or one that is longer than a serverless worker's life would never end. The time in
 * which no worker ran does not count: nobody saw the host then, so it says nothing against it.
 */
export function stopwatch(name: string, since = Date.now()): Stopwatch {
  const step = ownStep.getStore() ?? { label: '', carried: {} };
  const names = [...(started.get(step) ?? []), name];
  started.set(step, names);
  const turn = names.filter((one) => one === name).length;
  const key = createHash('sha256').update(`${turn} ${name}`).digest('hex').slice(0, 8);
  const earlier = step.carried[key] ?? 0;
  const here = (): number => Date.now() - since;
  return {
    here,
    total: () => (step.carried[key] = earlier + here()),
    stop: () => void Reflect.deleteProperty(step.carried, key),
  };
}
