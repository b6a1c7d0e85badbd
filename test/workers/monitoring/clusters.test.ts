import { expect, test } from 'vitest';
import { factsIn } from '../../../workers/monitoring/clusters.ts';

const change = { host: 'node2', action: 'update', reason: 'It was edited by hand.' };
const obstacles = ['node1 does not answer.'];

test('a look that did not get to compare the cluster does not pass for one that found no drift', () => {
  expect(factsIn({ drift: [], obstacles }, 7)).toEqual({});
  expect(factsIn({ drift: [], obstacles: [] }, 7)).toEqual({ drift: 0, inspected: 7 });
  expect(factsIn({ drift: [change], obstacles }, 7)).toEqual({ drift: 1, inspected: 7 });
});
