import { afterEach, expect, test, vi } from 'vitest';
import { ownStep } from '../../activities/own-step.ts';
import { notYet, until, type Session } from '../../activities/session.ts';
import { failure } from './ssh/fixture.ts';

afterEach(() => vi.useRealTimers());

/** A worker that looks once, after so many seconds, and is then stopped. */
function look(carried: Record<string, number>, seconds: number): Promise<string> {
  const life = new AbortController();
  const session = { signal: life.signal, cluster: { rollout: { healthTimeoutSeconds: 300 } } } as Session;
  const wait = async () => {
    await until(session, 'node4', async () => {});
    await until(session, 'node4', async () => {
      vi.advanceTimersByTime(seconds * 1000);
      setImmediate(() => life.abort());
      notYet('It is not Ready.');
    });
  };
  return failure(ownStep.run({ label: '', carried }, wait));
}

test('a wait runs out by the time that workers spent on it, and not by the time between them', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const carried = {};
  for (let worker = 0; worker < 6; worker++) {
    expect(await look(carried, 49)).toMatch(/^AbortError/);
    vi.advanceTimersByTime(3_600_000);
  }
  expect(JSON.stringify(carried)).not.toContain('node4');
  expect(await look(carried, 8)).toMatch(/^AbortError/);
  expect(await look(carried, 11)).toMatch(/Waited 300 s for node4/);
});
