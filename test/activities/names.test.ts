import { expect, test } from 'vitest';
import { oneNamespace } from '../../activities/define.ts';
import { createActivities } from '../../activities/index.ts';

test('no two activities share a name', async () => {
  expect(() => oneNamespace({ stop: 1 }, { start: 2 }, { stop: 3 })).toThrow('Two activities are named stop.');
  await createActivities().close();
});
