import { expect, test } from 'vitest';
import type { Spec } from '../../../cluster/spec.ts';
import { RENEWAL_TIMER, renewalTimerFiles } from '../../../cluster/render/renewal-timer.ts';
import { blank, installed, memberIn, nodeScopeOf, planOf } from '../facts.ts';
import { expectGolden } from '../render/golden.ts';
import { aSpec } from '../specs.ts';

const size = { controlPlanes: 1, workers: 1 };
const byHand = aSpec(size);
const on = (renewalCalendar: string) => aSpec({ ...size, cluster: { certificates: { renewalCalendar } } });
const renewalLines = (spec: Spec, facts) =>
  planOf(spec, facts).changes.flatMap(({ host, action }) => (/renewal/.test(action) ? [`${host}: ${action}`] : []));

function scheduledWeekly() {
  const facts = installed(byHand);
  const seen = memberIn(facts, 'node1');
  const files = renewalTimerFiles(nodeScopeOf(byHand, 'node1')).map(({ path, content, mode }) => [
    path,
    { applied: content, live: { content, mode, owner: 'root:0', group: 'root:0' } },
  ]);
  seen.files.renewal = Object.fromEntries(files);
  seen.activeUnits.push(RENEWAL_TIMER);
  const live = { calendar: 'weekly', inventory: byHand.cluster.origin.inventory, paused: false };
  return { ...facts, renewalSchedule: { live, warnings: [] } };
}

test('renders the timer', () => expectGolden('renewal-timer', renewalTimerFiles(nodeScopeOf(byHand, 'node1'))));

test('a new cluster gets a timer on each control plane and one schedule, and then nothing more', () => {
  expect(renewalLines(on('weekly'), blank(byHand))).toEqual([
    'node1: install the last-resort renewal timer',
    'cluster: schedule certificate renewal for weekly',
  ]);
  expect(planOf(on('weekly'), scheduledWeekly()).changes).toEqual([]);
});

test('another calendar changes the schedule alone', () => {
  expect(planOf(on('daily'), scheduledWeekly()).work.renewal).toEqual({
    calendar: 'daily',
    commanded: false,
    timers: [],
    schedule: true,
  });
});

test('both go with the setting', () => {
  expect(renewalLines(byHand, scheduledWeekly())).toEqual([
    'node1: remove the last-resort renewal timer',
    'cluster: delete the renewal schedule',
  ]);
});

test('a timer that was stopped is noticed', () => {
  const facts = scheduledWeekly();
  memberIn(facts, 'node1').activeUnits.pop();
  expect(renewalLines(on('weekly'), facts)).toEqual(['node1: start the last-resort renewal timer']);
});

test("what `certs schedule` made stays, and comes back from the hosts' memory when Temporal has lost it", () => {
  const facts = scheduledWeekly();
  memberIn(facts, 'node1').settings.renewal = { asked: { calendar: 'weekly' }, got: {}, kept: {} };
  expect(planOf(byHand, facts).changes).toEqual([]);
  expect(renewalLines(byHand, { ...facts, renewalSchedule: { warnings: [] } })).toEqual([
    'cluster: schedule certificate renewal for weekly',
  ]);
});

test('a typed password leaves the timer alone to do the work, and says so', () => {
  const obstacle = { severity: 'error', message: 'A secret was typed.' } as const;
  const { work, warnings } = planOf(on('weekly'), {
    ...installed(byHand),
    renewalSchedule: { obstacle, warnings: [] },
  });
  expect(work.renewal).toMatchObject({ timers: ['node1'], schedule: false });
  expect(warnings).toEqual(['Renewal is not scheduled. A secret was typed.']);
});
