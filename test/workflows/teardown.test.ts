import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Facts } from '../../cluster/facts.ts';
import { pin } from '../../cluster/pinned.ts';
import { planHash, type Planned } from '../../cluster/planner/plan.ts';
import { planRemoval } from '../../cluster/planner/removal.ts';
import { planReset } from '../../cluster/planner/reset.ts';
import type { Spec } from '../../cluster/spec.ts';
import { installed, memberIn, UNREACHABLE } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, startStage, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

function surveyOf(spec: Spec, { plan, ...planned }: Planned) {
  return { ...planned, spec: pin(spec), plan: { ...plan, hash: planHash(spec, plan.changes) }, epoch: 0 };
}

function removal(spec: Spec, facts: Facts, hosts: string[], on: Scene['on'] = {}): Scene {
  const surveyRemoval = () => surveyOf(spec, planRemoval(spec, facts, hosts));
  return { type: 'removeNodes', spec, facts, input: { hosts }, on: { surveyRemoval, ...on } };
}

describe.concurrent('a removal', () => {
  test('leads everything away from a control plane before its member goes', async ({ expect }) => {
    const spec = aSpec({ controlPlanes: 2, workers: 0 });
    const facts = installed(spec);
    memberIn(facts, 'node2').kubeletEndpoint = 'node1:6443';
    const run = await stage.play(removal(spec, facts, ['node1']));
    await run.result();
    expect(run.calls.slice(2)).toEqual([
      ...['reconnectNode node2', 'canBeDrained', 'drainNode node1', 'markRemoved'],
      ...['configureCluster', 'refreshHost node2'],
      ...['stopControlPlane node1', 'removeMember', 'resetHost node1', 'deleteNode', 'refreshHost node2'],
      ...['confirmGone', 'releaseLease done'],
    ]);
  });

  test('asks nothing of a dead host', async ({ expect }) => {
    const facts = installed(aSpec());
    facts.hosts.set('node1', UNREACHABLE);
    const run = await stage.play(removal(aSpec(), facts, ['node1'], { canBeDrained: () => false }));
    await run.result();
    expect(run.callsOn('node1')).toEqual([]);
    expect(run.scopes.get('removeMember')?.etcdHosts.map(({ name }) => name)).toEqual(['node2', 'node3']);
  });

  test('that is cancelled at a blocked drain gives every node back', async ({ expect }) => {
    const on = { 'drainNode node5': failing('NeedsPerson', 'A budget blocks it.') };
    const run = await stage.play(removal(aSpec(), installed(aSpec()), ['node4', 'node5'], on));
    expect((await run.question()).reason).toMatch(/skip the drain/);
    await run.tell('cancel');
    await run.failure();
    expect([run.callsOn('node4'), run.callsOn('node5')]).toEqual(Array(2).fill(['drainNode', 'uncordonNode']));
    expect(run.calls).not.toContain('markRemoved');
  });
});

test('a reset waits for approval even if the inventory skips reviews', async ({ expect }) => {
  const spec = aSpec({ cluster: { rollout: { skipReview: true } } });
  const facts = installed(spec);
  const on = { surveyReset: () => surveyOf(spec, planReset(spec, facts)) };
  const run = await stage.play({ type: 'resetCluster', spec, facts, on, autoApprove: false });
  const { plan } = await run.until(({ state }) => state === 'awaiting-approval');
  expect(run.calls).toEqual(['surveyReset']);
  await run.tell('approve', { planHash: plan?.hash });
  await run.result();
  expect(run.callsOn('node1')).toEqual(['resetHost']);
  expect(run.calls).toContain('endSchedules');
});
