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
  const lines = reportLines(
    {
      clusterId: 'c1',
      apiAnswers: true,
      hosts: names.map((name, index) => ({
        name,
        roles: ['worker'],
        state: 'member',
        node: {
          ready: name !== 'node777',
          cordoned: false,
          kubelet: `1.33.${index % 20}`,
          runtime: 'containerd 2.1.4',
        },
      })),
      etcd: names
        .slice(0, 3)
        .map((name) => ({ name, healthy: name !== 'node1', learner: false, leader: name === 'node0' })),
      drift: names.map((host) => ({ host, action: 'configure', reason: 'edited' })),
      inFlight: { operation: 'applyCluster', workflowId: 'prod', since: 'noon' },
      nearestExpiry: { host: 'node2', path: '/etc/kubernetes/admin.conf', expires: '2026-01-13T12:00:00Z' },
      lastBackup: { location: 's3://vault/prod/one.tar.age', takenAt: '2025-12-31T03:00:09Z', bytes: 1 },
      schedules: [
        { kind: 'certificates', calendar: 'weekly', paused: true, nextRuns: [] },
        { kind: 'backup', calendar: 'daily', paused: false, nextRuns: ['2026-01-02T00:04:00.000Z'] },
      ],
      problems: names.map((host) => ({ severity: 'warning', host, message: 'Two\nlines.' })),
    },
    Date.parse('2026-01-01T00:00:00Z'),
  ).map(textOf);
  expect(lines.slice(4, 7)).toEqual([
    'Certificates: the first expires in 12 days (/etc/kubernetes/admin.conf on node2).',
    'Last backup: 2025-12-31 03:00 UTC, in s3://vault/prod.',
    'Scheduled: certificates paused; backup at 2026-01-02 00:04 UTC.',
  ]);
  expect(lines.join('\n').split('\n').length).toBeLessThanOrEqual(24);
  expect(lines.slice(0, 2)).toEqual([
    'Cluster c1: the API answers, 999 of 1000 Ready.',
    'etcd: 2 of 3 members healthy; unhealthy node1; leader node0.',
  ]);
  expect(lines[lines.findIndex((line) => line.startsWith('HOST')) + 1]).toMatch(/^node777 +worker +NotReady/);
});

test('status says so when no etcd member answers', () => {
  const down = { clusterId: 'c1', apiAnswers: false, hosts: [], etcd: [], drift: [], schedules: [], problems: [] };
  expect(reportLines(down).map(textOf)[1]).toBe('etcd: no member answers.');
});

test('status claims neither a missing cluster nor drift when no host answers', () => {
  const hosts = [{ name: 'a', roles: ['worker'], state: 'unreachable' as const }];
  const drift = [{ host: 'a', action: 'join', reason: 'it is not in the cluster' }];
  const lines = reportLines({ apiAnswers: false, hosts, etcd: [], drift, schedules: [], problems: [] });
  expect(lines.slice(0, 2).map(textOf)).toEqual(['No host answers.', 'Drift: not known.']);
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
