import { expect, test } from 'vitest';
import { satisfies } from '../../workflows/fleet/mandate.ts';

const OPEN = { approvers: [], required: 1, autoApprove: 'all', ttlSeconds: 1, slack: false };
const STRICT = { ...OPEN, approvers: ['ada', 'bob'], required: 2, autoApprove: ['upgradeCluster'] };

test.each([
  [OPEN, 'advance', ['eve'], true],
  [OPEN, 'open', ['eve'], true],
  [{ ...OPEN, required: 2 }, 'proved', ['ada'], false],
  [STRICT, 'advance', ['ada', 'bob'], false],
  [STRICT, 'open', ['ada', 'bob'], false],
  [STRICT, 'proved', ['ada', 'eve'], false],
  [STRICT, 'proved', ['ada', 'bob'], true],
])("a site's policy judges the fleet's approval (%#)", (policy, basis, approvedBy, counts) => {
  expect(satisfies(policy, { planHash: 'x', basis, approvedBy })).toBe(counts);
});
