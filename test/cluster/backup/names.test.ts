import fc from 'fast-check';
import { expect, test } from 'vitest';
import { backupName, backupsAmong, expired } from '../../../cluster/backup/names.ts';
import { revisionBump } from '../../../cluster/backup/revision.ts';

const NOW = Date.parse('2026-03-01T12:00:00Z');
const hoursAgo = (hours: number, clusterId = 'c-1') =>
  backupsAmong([{ name: backupName(clusterId, new Date(NOW - hours * 3_600_000).toISOString()), bytes: 1 }])[0];

test('names give the cluster and the time, the newest first, and other files are no backups', () => {
  const names = [
    'keelson-a-b-20260131T030000Z.tar.age',
    'keelson-z-20250131T030000Z.tar.age',
    backupName('a', '2026-02-01T10:20:30.456Z'),
    '.keelson-a-20260131T030000Z.tar.age.0123abcd.partial',
    'keelson-a-20260131T030000Z.tar.age.keep',
    'keelson-a-20261331T030000Z.tar.age',
    'notes.txt',
  ];
  const found = backupsAmong(names.map((name) => ({ name, bytes: 1 })));
  expect(found.map(({ clusterId, takenAt }) => `${clusterId} ${takenAt}`)).toEqual([
    'a 2026-02-01T10:20:30Z',
    'a-b 2026-01-31T03:00:00Z',
    'z 2025-01-31T03:00:00Z',
  ]);
});

test.each([
  [{}, []],
  [{ count: 1 }, [1, 24, 25, 100]],
  [{ count: 3 }, [25, 100]],
  [{ days: 1 }, [25, 100]],
  [{ count: 4, days: 1 }, [100]],
  [{ count: 1, days: 2 }, [100]],
])('the rule %j deletes the backups of %j hours ago', (rule, hours) => {
  const backups = [...[25, 0, 100, 1, 24].map((one) => hoursAgo(one)), hoursAgo(500, 'another')];
  expect(expired(backups, hoursAgo(0), rule)).toEqual(hours.map((one) => hoursAgo(one)));
});

test('backups dated in the future neither go, nor push out the one just taken', () => {
  const ages = fc.uniqueArray(fc.integer({ min: -1000, max: 1000 }).filter((hours) => hours !== 0));
  fc.assert(
    fc.property(ages, fc.integer({ min: 1, max: 5 }), (hours, count) => {
      const backups = [0, ...hours].map((one) => hoursAgo(one));
      const going = expired(backups, backups[0], { count });
      expect(going.every(({ takenAt }) => Date.parse(takenAt) < NOW)).toBe(true);
      expect(going).toHaveLength(Math.max(0, hours.filter((one) => one > 0).length - (count - 1)));
    }),
    { seed: 5 },
  );
});

test('a second restore of one backup starts above all that came after the first', () => {
  const [first, second] = ['2026-03-01T12:00:00Z', '2026-03-01T12:01:00Z'].map((at) => 5000 + revisionBump(5000, at));
  expect(second).toBeGreaterThan(first + 60 * 50_000);
  expect(Number.isSafeInteger(second)).toBe(true);
  expect(revisionBump(second + 1, '2026-03-01T12:00:00Z')).toBe(1e9);
});
