import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { paced } from '../../../activities/ssh/paced.ts';

test('an activity has 100 commands running at most, and one that fails frees its place', async () => {
  let [running, most] = [0, 0];
  const shells = paced({
    async exec({ port }) {
      most = Math.max(most, ++running);
      await setImmediate();
      running--;
      if (port % 2 === 1) throw new Error('No answer.');
      return { code: 0, stdout: '', stderr: '' };
    },
  });
  for (let round = 0; round < 2; round++) {
    most = 0;
    const outcomes = await Promise.allSettled(Array.from({ length: 350 }, (_, port) => shells.exec({ port }, {})));
    expect([most, outcomes.filter(({ status }) => status === 'fulfilled').length]).toEqual([100, 175]);
  }
});
