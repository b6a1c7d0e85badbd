import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, test } from 'vitest';
import { Context } from '@temporalio/activity';
import { ownOperation } from '../../activities/own-step.ts';
import { Operation } from '../../cli/operation/handle.ts';
import type { RolloutSettings } from '../../cluster/spec.ts';
import { statusQuery } from '../../workflows/operation/messages.ts';
import { blank, installed } from '../cluster/facts.ts';
import { aSpec, type Overrides } from '../cluster/specs.ts';
import { failing, gate, startStage, untilCancelled, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const STAGING = ['stageDownloads', 'stageImages'];
const TURN = ['drainNode', 'keepCheckpoint', 'upgradeNodeConfig', 'updateNode', 'waitUntilReady', 'uncordonNode'];

/** Only the workers, from node2 on, have a turn: by default one at a time, and two to a slice. */
function upgrade(workers: number, rollout: Overrides<RolloutSettings> = {}): Scene {
  const cluster = { versions: { kubernetes: '1.34.3' }, rollout: { sliceSize: 2, workerBatches: [1], ...rollout } };
  const spec = aSpec({ controlPlanes: 1, workers, cluster });
  const behind = spec.hosts.slice(1).map(({ name }) => [name, { kubernetes: '1.33.4' }]);
  return { type: 'upgradeCluster', spec, facts: installed(spec, Object.fromEntries(behind)) };
}

function mostDrainedAtOnce(calls: string[]): number {
  let [down, most] = [0, 0];
  for (const line of calls) {
    down += Number(line.startsWith('drainNode')) - Number(line.startsWith('uncordonNode'));
    most = Math.max(most, down);
  }
  return most;
}

describe('an operation on more hosts than a slice takes', () => {
  test('gives each host the steps that it would get without slices', async ({ expect }) => {
    const hooks = [{ event: 'post_run', path: 'post_run.sh', kind: 'executable' as const, sha256: '0' }];
    const install = async (sliceSize?: number) => {
      const spec = aSpec({ controlPlanes: 1, workers: 3, cluster: { hooks, rollout: { sliceSize } } });
      const run = await stage.play({ spec, facts: blank(spec) });
      await run.result();
      const { events } = await run.handle.fetchHistory();
      const children = events!.filter((event) => event.childWorkflowExecutionStartedEventAttributes).length;
      return { children, steps: spec.hosts.map(({ name }) => run.callsOn(name)), scopes: run.scopes };
    };
    const [whole, sliced] = await Promise.all([install(), install(2)]);
    expect([whole.children, sliced.children > 0]).toEqual([0, true]);
    expect(sliced.steps).toEqual(whole.steps);
    const { clusterId, cluster, ...scope } = whole.scopes.get('joinNode node4')!;
    expect(sliced.scopes.get('joinNode node4')).toMatchObject({ ...scope, cluster });
  });

  test("is approved once, and its activities have the operation's name, its lease and ids of their own", async ({
    expect,
  }) => {
    const seen: { id: string; runId: string }[] = [];
    const note = () => void seen.push({ id: Context.current().info.activityId, runId: ownOperation().runId });
    const on = { takeLease: note, 'stageDownloads node2': note, 'stageDownloads node4': note };
    const run = await stage.play({ ...upgrade(3), autoApprove: false, on });
    const { plan } = await run.until(({ state }) => state === 'awaiting-approval');
    expect(run.calls).toEqual(['survey']);
    await run.tell('approve', { planHash: plan!.hash });
    await run.result();
    expect(new Set(seen.map(({ id }) => id)).size).toBe(3);
    expect(new Set(seen.map(({ runId }) => runId))).toEqual(new Set([run.handle.firstExecutionRunId]));
    expect(run.scopes.get('updateNode node4')!.lease).toEqual({ epoch: 1, runId: 'run' });
    const { hosts } = await run.handle.query(statusQuery);
    expect(hosts.node4).toMatchObject({ step: 'uncordon', state: 'done' });
  });

  test('drains a whole batch at once, and no more, and checks health before the next', async ({ expect }) => {
    const held = [gate(), gate(), gate()];
    const on = Object.fromEntries(held.map(({ pass }, index) => [`updateNode node${index + 2}`, pass]));
    const run = await stage.play({ ...upgrade(5, { workerBatches: [3] }), on });
    await Promise.all(held.map(({ reached }) => reached));
    held[2]!.open();
    await run.until(({ slices, hosts }) => slices?.length === 1 && hosts.node4?.step === 'uncordon');
    for (const { open } of held) open();
    await run.result();
    expect(mostDrainedAtOnce(run.calls)).toBe(3);
    const check = run.calls.indexOf('proveCluster');
    expect(run.calls.slice(0, check).filter((line) => line.startsWith('uncordonNode'))).toHaveLength(3);
    expect(run.calls.slice(0, check)).not.toContain('drainNode node5');
  });

  test("shows its slice's steps, is paused once that rests, and goes on at resume", async ({ expect }) => {
    const kubeadm = gate();
    const run = await stage.play({ ...upgrade(3), on: { 'upgradeNodeConfig node2': kubeadm.pass } });
    await kubeadm.reached;
    const followed = new Operation(stage.client, await run.handle.describe());
    const { hosts } = await followed.withSlices({ ...(await followed.status()), hosts: {} });
    expect(hosts.node2).toMatchObject({ step: 'run kubeadm upgrade', state: 'started' });
    await run.tell('pause');
    const { slices } = await run.until(({ pausing }) => pausing);
    while (!(await run.workflow(slices![0]!).query(statusQuery)).pausing) await setTimeout(100);
    kubeadm.open();
    await run.until(({ state }) => state === 'paused');
    expect([run.callsOn('node2'), run.callsOn('node3')]).toEqual([[...STAGING, ...TURN], STAGING]);
    await run.tell('resume');
    await run.result();
    expect(run.callsOn('node4')).toEqual([...STAGING, ...TURN]);
  });

  test("puts its slices' questions, and passes each answer to the right one", async ({ expect }) => {
    const on = {
      'stageDownloads node2': failing('NeedsPerson', 'The disk is full.', 1),
      'stageDownloads node4': failing('NeedsPerson', 'It is gone.'),
    };
    const run = await stage.play({ ...upgrade(3), on });
    const { state, waits } = await run.until(({ waits }) => waits.length === 2);
    expect([state, new Set(waits.map(({ id }) => id)).size]).toEqual(['needs-person', 2]);
    await run.tell('skip', { wait: waits.find(({ reason }) => reason === 'It is gone.')!.id });
    await run.tell('resume', { host: 'node2' });
    expect((await run.result()).skipped).toEqual(['node4']);
    expect(run.callsOn('node2')).toEqual(['stageDownloads', ...STAGING, ...TURN]);
    expect(run.callsOn('node4')).toEqual(['stageDownloads']);
  });

  test('cuts a timed pause short at resume', async ({ expect }) => {
    const run = await stage.play(upgrade(3, { workerBatches: [3], pauses: { beforeUpgrade: { seconds: 3600 } } }));
    const waiting = async (id: string) =>
      Object.values((await run.workflow(id).query(statusQuery)).hosts).every(({ step }) => step.startsWith('pause'));
    await run.until(() => run.calls.filter((line) => line.startsWith('drainNode')).length === 3);
    for (const id of (await run.until(({ slices }) => slices?.length === 2)).slices!)
      while (!(await waiting(id))) await setTimeout(100);
    await run.tell('resume', { host: 'node4' });
    await run.until(() => run.calls.includes('uncordonNode node4'));
    expect(run.callsOn('node2').at(-1)).toBe('drainNode');
    await run.tell('resume');
    await run.result();
  });

  test.for(['keelson', 'temporal'])('uncordons in every slice when %s cancels it', async (who, { expect }) => {
    const drains = ['drainNode node2', 'drainNode node3', 'drainNode node4'];
    const on = Object.fromEntries(drains.map((line) => [line, untilCancelled]));
    const run = await stage.play({ ...upgrade(4, { workerBatches: [3] }), on });
    await run.until(() => drains.every((line) => run.calls.includes(line)));
    await (who === 'keelson' ? run.tell('cancel') : run.handle.cancel());
    await run.failure();
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
    expect(run.calls.slice(-4).map((line) => line.split(' ')[0])).toEqual([
      ...['uncordonNode', 'uncordonNode', 'uncordonNode'],
      'releaseLease',
    ]);
    expect(run.callsOn('node5')).toEqual(STAGING);
  });

  test('that is terminated still gives its nodes back', async ({ expect }) => {
    const run = await stage.play({ ...upgrade(3), on: { 'drainNode node2': untilCancelled } });
    const { slices } = await run.until(({ slices }) => run.calls.includes('drainNode node2') && slices);
    await run.handle.terminate();
    expect(await run.workflow(slices![0]!).result()).toMatchObject({ cutShort: true });
    expect([run.calls.at(-1), run.callsOn('node3')]).toEqual(['uncordonNode node2', STAGING]);
  });

  test('fails, and starts no other, when a slice is terminated', async ({ expect }) => {
    const run = await stage.play({ ...upgrade(3), on: { 'drainNode node2': untilCancelled } });
    await run.until(() => run.calls.includes('drainNode node2'));
    const { slices } = await run.until(({ slices }) => slices);
    await run.workflow(slices![0]!).terminate();
    expect((await run.failure()).message).toContain('Run the command again');
    expect([run.calls.at(-1), run.callsOn('node4')]).toEqual(['releaseLease failed', STAGING]);
  });

  test('stops at a worker that was put back', async ({ expect }) => {
    const on = { 'waitUntilReady node2': failing('Unhealthy', 'It is not Ready.') };
    const run = await stage.play({ ...upgrade(3), on });
    expect(await run.failure()).toMatchObject({
      type: 'Failed',
      message: 'It is not Ready.\nnode2 was put back as it was.',
    });
    expect([run.callsOn('node3'), run.callsOn('node4')]).toEqual([STAGING, STAGING]);
  });

  test('with any_errors_fatal false names the failed workers of every slice', async ({ expect }) => {
    const on = {
      'drainNode node2': failing('NeedsPerson', 'node2 is held.'),
      'drainNode node4': failing('NeedsPerson', 'node4 is held.'),
    };
    const run = await stage.play({ ...upgrade(3, { errorsAreFatal: false }), on });
    expect((await run.failure()).message).toMatch(/workers failed:\nnode2 is held.\nnode4 is held.$/);
    expect(run.callsOn('node3')).toEqual([...STAGING, ...TURN]);
  });

  test("ends as refused at a slice's refusal", async ({ expect }) => {
    const on = { 'stageDownloads node4': failing('Refused', 'runc has another checksum.') };
    const run = await stage.play({ ...upgrade(3), on });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: 'runc has another checksum.' });
  });
});

test('no client can start a slice, which would need no approval', async ({ expect }) => {
  const run = await stage.play({ ...upgrade(1), type: 'workOnSlice' });
  expect([(await run.failure()).type, run.calls]).toEqual(['Refused', []]);
});
