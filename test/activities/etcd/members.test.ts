import { expect, test } from 'vitest';
import { parseMembers } from '../../../activities/etcd/members.ts';

// The first two ids are the same number once JSON has rounded them.
const LIST =
  '{"header":{"cluster_id":17237436991929493444,"member_id":18446744073709551614},"members":[' +
  '{"ID":18446744073709551614,"name":"node1","peerURLs":["https://10.0.0.11:2380"],"clientURLs":["https://10.0.0.11:2379"]},' +
  '{"ID":18446744073709551613,"name":"node2","peerURLs":["https://10.0.0.12:2380"],"clientURLs":["https://10.0.0.12:2379"]},' +
  '{"ID":255,"peerURLs":["https://10.0.0.13:2380"],"isLearner":true}]}\n';
const HEALTH =
  '[{"endpoint":"https://10.0.0.11:2379","health":true,"took":"9ms"},' +
  '{"endpoint":"https://10.0.0.12:2379","health":false,"took":"3s","error":"context deadline exceeded"}]\n';
const STATUS = '[{"Endpoint":"https://10.0.0.11:2379","Status":{"version":"3.5.16","leader":18446744073709551614}}]\n';

test('a leader, a member that is down, and a learner that never started', () => {
  expect(parseMembers([LIST, HEALTH, STATUS].join('\0'))).toMatchObject([
    { id: 'fffffffffffffffe', name: 'node1', healthy: true, leader: true, learner: false, version: '3.5.16' },
    { id: 'fffffffffffffffd', name: 'node2', healthy: false, leader: false, version: undefined },
    { id: 'ff', name: '', healthy: false, learner: true, clientUrls: [] },
  ]);
});

test.each(['', 'null\n'])('with %j for an answer about health, no member counts as healthy', (nothing) => {
  const members = parseMembers([LIST, nothing, nothing].join('\0'));
  expect(members.map(({ healthy }) => healthy)).toEqual([false, false, false]);
});
