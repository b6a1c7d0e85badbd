import { expect, test } from 'vitest';
import { covers, describeBlockers } from '../../cluster/budgets.ts';
import type { JsonObject } from '../../cluster/json.ts';

const pod = { namespace: 'shop', name: 'db-0', node: 'n', labels: { app: 'db' }, evictable: true, terminating: false };
const budget = { namespace: 'shop', name: 'db', expectedPods: 1, desiredHealthy: 1, disruptionsAllowed: 0 };
const where = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});

test.each<[JsonObject | undefined, boolean]>([
  [undefined, false],
  [{}, true],
  [{ matchLabels: { app: 'db' } }, true],
  [{ matchLabels: { app: 'db', tier: 'back' } }, false],
  [where('app', 'In', 'web', 'db'), true],
  [where('app', 'NotIn', 'db'), false],
  [where('tier', 'NotIn', 'back'), true],
  [where('app', 'Exists'), true],
  [where('constructor', 'Exists'), false],
  [where('app', 'DoesNotExist'), false],
])('the selector %j covers the pod: %s', (selector, expected) => {
  expect(covers({ ...budget, selector }, pod)).toBe(expected);
});

test('each pod that is left is named with what holds it', () => {
  const pods = [pod, { ...pod, namespace: 'other' }, { ...pod, terminating: true }, { ...pod, evictable: false }];
  expect(describeBlockers(pods, [{ ...budget, selector: {} }])).toEqual([
    'pod shop/db-0 is held by disruption budget shop/db',
    'pod other/db-0 was not evicted',
    'pod shop/db-0 has not finished terminating',
  ]);
});
