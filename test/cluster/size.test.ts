import { expect, test } from 'vitest';
import { checkSize } from '../../cluster/size.ts';
import { aSpec } from './specs.ts';

function check(count: number, sliceSize?: number): () => void {
  const { cluster, hosts } = aSpec({ cluster: { rollout: { sliceSize } } });
  return () => checkSize({ cluster, hosts: Array(count).fill(hosts[0]) });
}

test('an inventory is refused if it has too many hosts, or too many slices', () => {
  expect(check(2000)).not.toThrow();
  expect(check(2001)).toThrow('up to 2000 hosts');
  expect(check(1000, 10)).not.toThrow();
  expect(check(1000, 9)).toThrow('keelson_slice_size must be 10 or more');
});
