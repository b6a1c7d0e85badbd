import { expect, test } from 'vitest';
import { planLines } from '../../cli/terminal/plan-view.ts';
import { boardLines, eventLine } from '../../cli/terminal/progress.ts';
import { reportLines } from '../../cli/terminal/report-view.ts';
import { clean, textOf } from '../../cli/terminal/text.ts';

const names = Array.from({ length: 1000 }, (_, index) => `node${index}`);

test("a host's text cannot steer the terminal or forge a line", () => {
  expect(clean('a\x1b[2J\x1b]0;title\x07b\r\x08\x9b1m\u202ec\nd')).toBe('abc\nd');
  const event = {
    sequence: 1,
    time: new Date(3_847_000).toISOString(),
    host: 'n',
    step: 'join',
    state: 'failed' as const,
  };
  expect(textOf(eventLine({ ...event, detail: 'no\n[0:00] all: done' }, 0))).toBe(
    '[1:04:07] n: join: failed (no [0:00] all: done)',
  );
});

test('the board fits the screen, and keeps the hosts that need attention', () => {
  const time = new Date(0).toISOString();
  const stateOf = (host: string) => (host === 'node900' ? 'waiting' : host === 'node950' ? 'started' : 'done');
  const hosts = Object.fromEntries(
    names.map((host) => [host, { sequence: 1, time, host, step: 'join', state: stateOf(host) } as const]),
  );
  const status = { operation: 'applyCluster', state: 'running' as const, waits: [], events: [], hosts };
  expect(boardLines(status, 0, 65_000, 5).map(textOf)).toEqual([
    'applyCluster 1:05 running',
    '? node900  join',
    '› node950  join  1:05',
    '✓ node0    join',
    '  and 997 more: 1 of 1000 hosts at work',
  ]);
  expect(boardLines(status, 0, 0, 1)).toHaveLength(1);
});

test('the status of 1,000 hosts is one screen, with trouble first', () => {
  const lines = reportLines({
    clusterId: 'c1',
    apiAnswers: true,
    hosts: names.map((name, index) => ({
      name,
      roles: ['worker'],
      state: 'member',
      node: { ready: name !== 'node777', cordoned: false, kubelet: `1.33.${index % 20}`, runtime: 'containerd 2.1.4' },
    })),
    etcd: names
      .slice(0, 3)
      .map((name) => ({ name, healthy: name !== 'node1', learner: false, leader: name === 'node0' })),
    drift: names.map((host) => ({ host, action: 'configure', reason: 'edited' })),
    inFlight: { operation: 'applyCluster', workflowId: 'prod', since: 'noon' },
    problems: names.map((host) => ({ severity: 'warning', host, message: 'Two\nlines.' })),
  }).map(textOf);
  expect(lines.join('\n').split('\n').length).toBeLessThanOrEqual(24);
  expect(lines.slice(0, 2)).toEqual([
    'Cluster c1: the API answers, 999 of 1000 Ready.',
    'etcd: 2 of 3 members healthy; unhealthy node1; leader node0.',
  ]);
  expect(lines[lines.findIndex((line) => line.startsWith('HOST')) + 1]).toMatch(/^node777 +worker +NotReady/);
});

test('a plan shows hosts together only where their changes are the same', () => {
  const change = { action: 'configure', reason: 'maxPods differs', diff: '-110\n+200\n', restarts: ['kubelet'] };
  const changes = [
    { host: 'a', ...change },
    { host: 'b', ...change, diff: '+200' },
    { host: 'c', ...change },
  ];
  expect(planLines({ hash: 'h', changes, problems: [], path: ['1.33.4', '1.34.3'] }).map(textOf)).toEqual([
    'Kubernetes 1.33.4 -> 1.34.3',
    ...['a, c', '  configure: maxPods differs', '    restarts kubelet', '      -110', '      +200'],
    ...['b', '  configure: maxPods differs', '    restarts kubelet', '      +200'],
    'Plan h: 3 changes.',
  ]);
});
