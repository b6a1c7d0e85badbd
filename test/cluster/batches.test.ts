import { expect, test } from 'vitest';
import { inBatches } from '../../cluster/batches.ts';

const hosts = [1, 2, 3, 4, 5, 6, 7];

test.each([
  [[3], Infinity, [3, 3, 1]],
  [['30%'], Infinity, [2, 2, 2, 1]],
  [['1%'], Infinity, [1, 1, 1, 1, 1, 1, 1]],
  [[1, '2', '50%'], Infinity, [1, 2, 3, 1]],
  [[1, 0], Infinity, [1, 6]],
  [['100%'], 3, [3, 3, 1]],
])('serial %j, with at most %d at once', (sizes, atMost, expected) => {
  const batches = inBatches(hosts, sizes, atMost);
  expect(batches.map(({ length }) => length)).toEqual(expected);
  expect(batches.flat()).toEqual(hosts);
});
