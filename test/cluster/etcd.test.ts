import { expect, test } from 'vitest';
import { memberOf, quorumRiskOfRemoving, quorumRiskOfStopping } from '../../cluster/etcd.ts';
import type { EtcdMember } from '../../cluster/facts.ts';
import { aHost } from './specs.ts';

/** `+` is a healthy voter, `-` one that is not, and `L` a learner. */
function members(picture: string): EtcdMember[] {
  return [...picture].map((mark, index) => ({
    id: String(index),
    name: `node${index + 1}`,
    peerUrls: [`https://[fd00::${index + 1}]:2380`],
    clientUrls: [],
    learner: mark === 'L',
    healthy: mark !== '-',
    leader: false,
  }));
}

test.each([
  ['+++', 1, true, true],
  ['+++', 2, false, true],
  ['++-', 1, false, false],
  ['-++', 1, true, true],
  ['++-L', 1, false, false],
  ['+++++', 2, true, true],
  ['++++-', 2, false, true],
  ['++', 1, true, true],
  ['+', 1, true, false],
])('of %s, the first %i may stop: %s, and may be removed: %s', (picture, count, mayStop, mayGo) => {
  const all = members(picture);
  expect(quorumRiskOfStopping(all, all.slice(0, count)) === undefined).toBe(mayStop);
  expect(quorumRiskOfRemoving(all, all.slice(0, count)) === undefined).toBe(mayGo);
});

test('a member is known by its address before its name', () => {
  expect(memberOf(members('+++'), aHost('node1', { addresses: ['fd00::2'] }))?.name).toBe('node2');
  expect(memberOf(members('+++'), aHost('node3'))?.name).toBe('node3');
  expect(memberOf(members('+++'), aHost('node4'))).toBeUndefined();
});
