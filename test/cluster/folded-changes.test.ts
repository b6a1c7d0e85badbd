import { expect, test } from 'vitest';
import { planLines } from '../../cli/terminal/plan-view.ts';
import { condensed } from '../../cluster/fleet/plan.ts';
import { folded } from '../../cluster/folded-changes.ts';

function changesOn(count: number) {
  const hosts = Array.from({ length: count }, (_, n) => `node${n + 1}`);
  return [
    { host: 'cluster', action: 'save a snapshot', reason: 'versions change' },
    ...hosts.flatMap((host) => [
      { host, action: 'drain', reason: 'it is due' },
      { host, action: 'configure kubelet', reason: 'it differs', diff: host === 'node2' ? '+odd' : '+usual' },
    ]),
  ];
}

test('a plan for 500 hosts has a change for each', () => {
  expect(folded(changesOn(500))).toEqual(changesOn(500));
});

test('in a plan for more, like hosts share their changes, and a reader that knows only `host` learns how many', () => {
  const shared = ['node1, node3, node4 and 497 more', 500];
  expect(folded(changesOn(501)).map(({ host, hosts, action }) => [host, hosts?.length, action])).toEqual([
    ['cluster', undefined, 'save a snapshot'],
    [...shared, 'drain'],
    [...shared, 'configure kubelet'],
    ['node2', undefined, 'drain'],
    ['node2', undefined, 'configure kubelet'],
  ]);
});

test('a person is shown the same plan either way, in a fleet too', () => {
  const [whole, short] = [changesOn(501), folded(changesOn(501))].map((changes) => ({
    hash: 'a',
    changes,
    problems: [],
  }));
  expect(planLines(short!)).toEqual(planLines(whole!));
  const counts = (plan) => condensed('eu', plan).changes.map(({ action }) => action.replace(/node\d+/g, ''));
  expect(counts(short)).toEqual(counts(whole));
});
