import { afterAll, beforeAll, describe, test } from 'vitest';
import type { Fleet } from '../../cluster/fleet/fleet.ts';
import { statusQuery } from '../../workflows/operation/messages.ts';
import { installed } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, gate, startStage, type Scene, type Stage } from '../workflows/stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const SIZE = { controlPlanes: 1, workers: 0 };
const behind = (on: Scene['on'] = {}): Scene => ({
  spec: aSpec({ ...SIZE, cluster: { versions: { kubernetes: '1.34.3' } } }),
  facts: installed(aSpec(SIZE)),
  on,
});

/** Each wave is a list of names. A cluster that has no scene of its own upgrades without trouble. */
function fleetOf(waves: string[][], { clusters = {}, on = {}, soakSeconds = 0, parallel = 1, ...rest } = {}): Scene {
  const fleet: Fleet = {
    waves: waves.map((names, index) => ({
      name: `w${index + 1}`,
      parallel,
      soakSeconds,
      clusters: names.map((name) => ({ name, request: { inventory: name } })),
    })),
  };
  const scenes = Object.fromEntries(waves.flat().map((name) => [name, clusters[name] ?? behind()]));
  return { ...behind({ readFleet: () => fleet, ...on }), type: 'upgradeFleet', clusters: scenes, ...rest };
}

const milestones = (calls: string[]) =>
  calls.flatMap((line) => /^(\w+): (takeLease|releaseLease|requireHealth)/.exec(line)?.slice(1).join(' ') ?? []);
const whole = (name: string) => [`${name} takeLease`, `${name} releaseLease`, `${name} requireHealth`];

describe.concurrent('a fleet', () => {
  test('takes one approval, then the canary alone, then no more at once than allowed', async ({ expect }) => {
    const [b, c] = [gate(), gate()];
    const clusters = { b: behind({ 'updateNode node1': b.pass }), c: behind({ 'updateNode node1': c.pass }) };
    const run = await stage.play(
      fleetOf([['a', 'b', 'c', 'd']], { clusters, parallel: 2, soakSeconds: 1, autoApprove: false }),
    );
    const { plan } = await run.until(({ state }) => state === 'awaiting-approval');
    expect(plan.changes.slice(0, 2)).toEqual([
      { host: 'fleet', action: 'wave w1, canary', reason: 'a, then a soak of 1s' },
      { host: 'fleet', action: 'wave w1', reason: 'b, c, d, 2 at a time' },
    ]);
    expect(new Set(plan.changes.map(({ host }) => host))).toEqual(new Set(['fleet', 'a', 'b', 'c', 'd']));
    expect(milestones(run.calls)).toEqual([]);
    await run.tell('approve', { planHash: plan.hash });
    await Promise.all([b.reached, c.reached]);
    expect(milestones(run.calls).slice(0, 4)).toEqual([...whole('a'), 'a requireHealth']);
    expect(run.calls).not.toContain('d: survey');
    for (const one of [b, c]) one.open();
    expect(await run.result()).toMatchObject({ approvedBy: ['ada'], skipped: [] });
    expect(await run.child('d').result()).toMatchObject({ approvedBy: ['ada'] });
  });

  test('halts at a canary that sickens in its soak, and soaks anew after resume', async ({ expect }) => {
    let checks = 0;
    const a = behind({ requireHealth: () => void (++checks === 2 && failing('NeedsPerson', 'Not Ready: node1.')()) });
    const run = await stage.play(fleetOf([['a'], ['b']], { clusters: { a }, soakSeconds: 1 }));
    expect(await run.question()).toMatchObject({ host: 'a', step: 'check health', reason: 'Not Ready: node1.' });
    expect(run.calls).not.toContain('b: survey');
    await run.tell('resume');
    await run.result();
    expect(milestones(run.calls)).toEqual([...whole('a'), ...Array(3).fill('a requireHealth'), ...whole('b')]);
  });

  test('starts no cluster while another of its wave is unhealthy', async ({ expect }) => {
    const c = gate();
    const clusters = {
      b: behind({ requireHealth: failing('NeedsPerson', 'Sick.') }),
      c: behind({ 'updateNode node1': c.pass }),
    };
    const run = await stage.play(fleetOf([['a'], ['b', 'c', 'd']], { clusters, parallel: 2 }));
    await run.question();
    c.open();
    await run.until(({ hosts }) => hosts.c.step === 'check health' && hosts.c.state === 'done');
    expect((await run.until(() => true)).hosts.d.step).toBe('plan');
    await run.tell('skip', { host: 'b' });
    expect(await run.result()).toMatchObject({ skipped: ['b'] });
    expect(milestones(run.calls).slice(-3)).toEqual(whole('d'));
  });

  test("passes on a cluster's question, which can be answered on either side", async ({ expect }) => {
    const a = behind({ 'updateNode node1': failing('NeedsPerson', 'The disk is full.', 2) });
    const run = await stage.play(fleetOf([['a']], { clusters: { a } }));
    const first = await run.question();
    expect(first).toMatchObject({ host: 'a', step: expect.stringMatching(/ on node1$/), reason: 'The disk is full.' });
    await run.tell('resume');
    await run.until(({ waits }) => waits.some(({ id }) => id > first.id));
    await run.child('a').signal('resume');
    expect(await run.result()).toMatchObject({ skipped: [] });
  });

  test('does not stretch its approval over a plan that has changed', async ({ expect }) => {
    const a = behind();
    const run = await stage.play(fleetOf([['a']], { clusters: { a }, autoApprove: false }));
    const { plan } = await run.until(({ state }) => state === 'awaiting-approval');
    a.spec.hosts[0].settings.labels.zone = 'new';
    await run.tell('approve', { planHash: plan.hash });
    expect((await run.question()).reason).toContain("The fleet's approval does not cover this plan");
    expect(milestones(run.calls)).toEqual([]);
    const own = await run.child('a').query(statusQuery);
    await run.child('a').signal('approve', { planHash: own.plan.hash, by: 'bob' });
    await run.result();
    expect(await run.child('a').result()).toMatchObject({ approvedBy: ['bob'] });
  });

  test('pauses and cancels the upgrade that is under way', async ({ expect }) => {
    const a = gate();
    const clusters = { a: behind({ 'stageDownloads node1': a.pass }) };
    const run = await stage.play(fleetOf([['a'], ['b']], { clusters }));
    await a.reached;
    await run.tell('pause');
    await expect.poll(async () => (await run.child('a').query(statusQuery)).pausing, { timeout: 30_000 }).toBe(true);
    a.open();
    await run.until(({ state }) => state === 'paused');
    await run.tell('cancel');
    expect((await run.failure()).name).toBe('CancelledFailure');
    expect(run.calls.at(-1)).toBe('a: releaseLease cancelled');
    expect(run.calls).not.toContain('a: updateNode node1');
  });

  test('halts at an upgrade that fails, and tries it again at resume', async ({ expect }) => {
    const a = behind({ 'stageDownloads node1': failing('Refused', 'The mirror lacks it.', 1) });
    const run = await stage.play(fleetOf([['a'], ['b']], { clusters: { a } }));
    expect((await run.question()).reason).toMatch(/halted.*The mirror lacks it/);
    await run.tell('resume');
    await run.result();
    expect(milestones(run.calls).slice(-6)).toEqual([...whole('a'), ...whole('b')]);
  });

  test('lends its approval to no workflow that a client starts', async ({ expect }) => {
    const input = { mandate: { planHash: 'x', approvedBy: ['ada'], basis: 'proved' } };
    const run = await stage.play({ ...behind(), type: 'upgradeCluster', autoApprove: false, input });
    expect((await run.failure()).message).toContain('takes no "mandate"');
  });
});
