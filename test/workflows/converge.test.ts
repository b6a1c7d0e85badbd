import { afterAll, beforeAll, describe, test } from 'vitest';
import type { ClusterSpec, Hook } from '../../cluster/spec.ts';
import { blank, hostIn, installed, memberIn, UNREACHABLE } from '../cluster/facts.ts';
import { aSpec, type Overrides } from '../cluster/specs.ts';
import { failing, gate, startStage, untilCancelled, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const TURN = ['drainNode', 'keepCheckpoint', 'upgradeNodeConfig', 'updateNode', 'waitUntilReady', 'uncordonNode'];
const STAGING = ['stageDownloads', 'stageImages'];
const hooksFor = (events: string[]): Hook[] =>
  events.map((event) => ({ event, path: `${event}.sh`, kind: 'executable', sha256: '0' }));

function upgrade(controlPlanes: number, workers: number, cluster: Overrides<ClusterSpec> = {}): Scene {
  const spec = aSpec({ controlPlanes, workers, cluster: { versions: { kubernetes: '1.34.3' }, ...cluster } });
  return { type: 'upgradeCluster', spec, facts: installed(aSpec({ controlPlanes, workers })) };
}

/** node1 is a control plane that is already upgraded, so only the workers from node2 on have a turn. */
function workersUpgrade(workers: number, rollout: Overrides<ClusterSpec['rollout']> = {}): Scene {
  const scene = upgrade(1, workers, { rollout });
  const behind = scene.spec.hosts.slice(1).map(({ name }) => [name, { kubernetes: '1.33.4' }]);
  return { ...scene, facts: installed(scene.spec, Object.fromEntries(behind)) };
}

function relabel(): Scene {
  const spec = aSpec({ controlPlanes: 1, workers: 1 });
  const facts = installed(spec);
  hostIn(spec, 'node2').settings.labels.zone = 'a';
  return { spec, facts };
}

describe.concurrent('an install', () => {
  test('joins control planes one at a time, and workers without waiting for them', async ({ expect }) => {
    const spec = aSpec({ workers: 1 });
    const [second, worker] = [gate(), gate()];
    const on = { 'joinNode node2': second.pass, 'joinNode node4': worker.pass };
    const run = await stage.play({ type: 'installCluster', spec, facts: blank(spec), on });
    await Promise.all([second.reached, worker.reached]);
    worker.open();
    await run.until(() => run.calls.includes('refreshHost node4'));
    expect(run.calls).not.toContain('joinNode node3');
    second.open();
    await run.result();
    expect(
      run.calls.filter((line) => !/^(stageDownloads|prepareHost|refreshHost|joinNode node[24])/.test(line)),
    ).toEqual([
      'survey',
      'takeLease',
      'initCluster node1',
      'configureCluster',
      'joinNode node3',
      'deleteTokens',
      'proveCluster',
      'releaseLease done',
    ]);
    const last = (name: string) => run.calls.findLastIndex((line) => line.startsWith(name));
    expect(last('stageDownloads')).toBeLessThan(run.calls.findIndex((line) => line.startsWith('prepareHost')));
  });

  test('prepares the other hosts while the cluster is begun, and joins none before it is prepared', async ({
    expect,
  }) => {
    const spec = aSpec({ workers: 1 });
    const [init, second] = [gate(), gate()];
    const on = { 'initCluster node1': init.pass, 'prepareHost node2': second.pass };
    const run = await stage.play({ spec, facts: blank(spec), on });
    await Promise.all([init.reached, second.reached]);
    init.open();
    await run.until(() => run.calls.includes('configureCluster'));
    expect(run.calls).not.toContain('joinNode node2');
    second.open();
    await run.result();
    expect(run.callsOn('node2')).toEqual(['stageDownloads', 'prepareHost', 'joinNode', 'refreshHost']);
  });

  test("prepares every host first when a user's hook may count on that", async ({ expect }) => {
    const spec = aSpec({ workers: 1, cluster: { hooks: hooksFor(['post_first_tasks_cp']) } });
    const run = await stage.play({ spec, facts: blank(spec) });
    await run.result();
    const lastPrepared = run.calls.findLastIndex((line) => /^(prepareHost|post_first_tasks_cp)/.test(line));
    expect(run.calls[lastPrepared + 1]).toBe('initCluster node1');
  });

  test('stops at a wrong checksum before any host is prepared', async ({ expect }) => {
    const spec = aSpec({ controlPlanes: 1, workers: 1 });
    const on = { 'stageDownloads node2': failing('Refused', 'runc has another checksum.') };
    const run = await stage.play({ spec, facts: blank(spec), on });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: 'runc has another checksum.' });
    expect(run.calls.slice(4)).toEqual(['releaseLease failed']);
  });

  test('that is cancelled at a failed join still deletes its tokens', async ({ expect }) => {
    const spec = aSpec({ controlPlanes: 1, workers: 1 });
    const run = await stage.play({ spec, facts: blank(spec), on: { 'joinNode node2': failing('NeedsPerson', 'No.') } });
    await run.question();
    await run.tell('cancel');
    await run.failure();
    expect(run.calls.slice(-2)).toEqual(['deleteTokens', 'releaseLease cancelled']);
  });
});

describe.concurrent('before any change', () => {
  test.for([
    ['applyCluster', 'limt'],
    ['applyCluster', 'to'],
    ['resetCluster', 'hosts'],
    ['planCluster', 'extraVars'],
  ] as const)('%s refuses an input with "%s"', async ([type, field], { expect }) => {
    const run = await stage.play({ ...relabel(), type, input: { [field]: 'node2' } });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: expect.stringContaining(`no "${field}"`) });
    expect(run.calls).toEqual([]);
  });

  test.for([
    ['scheduleRenewal', 'off', 'true'],
    ['upgradeCluster', 'to', 1.3],
    ['inspectCertificates', 'withinDays', '30'],
  ] as const)('%s refuses %s: %j', async ([type, field, value], { expect }) => {
    const run = await stage.play({ ...relabel(), type, input: { [field]: value } });
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: expect.stringContaining(`${field} must`) });
    expect(run.calls).toEqual([]);
  });

  test('a field that is null counts as left out', async ({ expect }) => {
    const listing = await stage.play({ ...relabel(), type: 'listBackups', input: { store: null } });
    await listing.result();
    expect(listing.scopes.get('listBackups')).toEqual({ inventory: 'hosts.ini' });
    const run = await stage.play({ ...upgrade(1, 0), input: { limit: null, vars: null, to: null } });
    await run.result();
    expect(run.scopes.get('survey')).toEqual({ inventory: 'hosts.ini' });
  });

  test('a cancel keeps the first hooks from running', async ({ expect }) => {
    const lease = gate();
    const scene = upgrade(1, 1, { hooks: hooksFor(['pre_run', 'post_preflight_nodes']) });
    const run = await stage.play({ ...scene, on: { takeLease: lease.pass } });
    await lease.reached;
    await run.tell('cancel');
    lease.open();
    await run.failure();
    expect(run.calls).toEqual(['survey', 'takeLease', 'releaseLease cancelled']);
  });

  test('an empty plan asks nobody and takes no lease', async ({ expect }) => {
    const run = await stage.play({ spec: aSpec(), facts: installed(aSpec()), autoApprove: false });
    expect([(await run.result()).plan.changes, run.calls]).toEqual([[], ['survey']]);
  });

  test('a refused plan takes no lease', async ({ expect }) => {
    const run = await stage.play(upgrade(1, 0, { versions: { kubernetes: '1.32.5' } }));
    expect(await run.failure()).toMatchObject({ type: 'Refused', message: expect.stringContaining('cannot go back') });
    expect(run.calls).toEqual(['survey']);
  });

  test('a plan that has changed since its approval needs a new one', async ({ expect }) => {
    const scene = { ...relabel(), autoApprove: false };
    const run = await stage.play(scene);
    const first = (await run.until(({ state }) => state === 'awaiting-approval')).plan!.hash;
    memberIn(scene.facts, 'node2').swapOn = true;
    await run.tell('approve', { planHash: first });
    const { plan } = await run.until((now) => now.state === 'awaiting-approval' && now.plan?.hash !== first);
    await expect(run.tell('approve', { planHash: first })).rejects.toThrow();
    expect(run.calls).not.toContain('takeLease');
    await run.tell('approve', { planHash: plan!.hash, by: 'grace' });
    expect(await run.result()).toMatchObject({ approvedBy: ['grace'], plan: { hash: plan!.hash } });
    expect(run.calls).toContain('updateNode node2');
  });

  test('a change by another operation, just before the lease, is a refusal', async ({ expect }) => {
    const scene = relabel();
    const takeLease = () => ((memberIn(scene.facts, 'node2').swapOn = true), { epoch: 2, runId: 'run' });
    const run = await stage.play({ ...scene, on: { takeLease } });
    expect(await run.failure()).toMatchObject({ type: 'Refused' });
    expect(run.calls).toEqual(['survey', 'takeLease', 'surveyAgain', 'releaseLease failed']);
  });

  test('a silent host waits for a person, and skip goes on without it', async ({ expect }) => {
    const spec = aSpec({ controlPlanes: 1, workers: 1 });
    const facts = blank(spec);
    facts.hosts.set('node2', UNREACHABLE);
    const run = await stage.play({ spec, facts });
    expect((await run.question()).reason).toContain('node2: The connection timed out.');
    await run.tell('skip');
    await run.result();
    expect([run.calls.includes('initCluster node1'), run.callsOn('node2')]).toEqual([true, []]);
  });
});

describe.concurrent('an upgrade', () => {
  test('stages everything, then takes control planes, the cluster and workers, hooks among them', async ({
    expect,
  }) => {
    const worker = [
      'early_workers_upgrade node2',
      'early_nodes_upgrade node2',
      'drainNode node2',
      'pre_nodes_upgrade node2',
      ...TURN.slice(1, -1).map((name) => `${name} node2`),
      'post_workers_upgrade node2',
      'uncordonNode node2',
    ];
    const controlPlane = [
      'early_cp_upgrade node1',
      'early_nodes_upgrade node1',
      'drainNode node1',
      'pre_nodes_upgrade node1',
      'pre_kube_upgrade node1',
      'checkQuorum node1',
      ...TURN.slice(1, -1).map((name) => `${name} node1`),
      'post_kube_upgrade node1',
      'post_cp_upgrade node1',
      'uncordonNode node1',
    ];
    const events = new Set(
      [...controlPlane, ...worker].map((line) => line.split(' ')[0]!).filter((n) => n.includes('_')),
    );
    const run = await stage.play(upgrade(1, 1, { hooks: hooksFor(['pre_run', ...events].reverse()) }));
    await run.result();
    expect(run.calls.map((line) => line.replace(/^(stage\w+) .*/, '$1'))).toEqual([
      ...['survey', 'takeLease', 'pre_run node1', 'stageDownloads', 'stageDownloads', 'stageImages', 'stageImages'],
      ...['saveSnapshot', ...controlPlane, 'proveCluster', 'configureCluster'],
      ...[...worker, 'proveCluster', 'proveCluster', 'releaseLease done'],
    ]);
  });

  test('finishes each minor on every host before the next', async ({ expect }) => {
    const scene = upgrade(1, 1, { versions: { kubernetes: '1.35.8' } });
    const moves: string[] = [];
    const note = (line: string) => () => void moves.push(`${line} ${run.scopes.get(line)?.release.kubernetes}`);
    const lines = ['updateNode node1', 'configureCluster', 'updateNode node2'];
    const run = await stage.play({ ...scene, on: Object.fromEntries(lines.map((line) => [line, note(line)])) });
    await run.result();
    expect(moves).toEqual(['1.34.11', '1.35.8'].flatMap((version) => lines.map((line) => `${line} ${version}`)));
  });

  test('uncordons at a blocked drain before it asks, tries again on resume, and goes on at skip', async ({
    expect,
  }) => {
    const on = { 'drainNode node2': failing('NeedsPerson', 'pod shop/db-0 is held by disruption budget shop/db.') };
    const run = await stage.play({ ...workersUpgrade(2), on });
    const question = await run.question();
    expect(question).toMatchObject({ host: 'node2', reason: expect.stringContaining('budget shop/db') });
    expect(run.calls.slice(-2)).toEqual(['drainNode node2', 'uncordonNode node2']);
    await run.tell('resume');
    await run.until(({ waits }) => waits.some(({ id }) => id !== question.id));
    await run.tell('skip');
    expect((await run.result()).skipped).toEqual(['node2']);
    expect(run.callsOn('node2')).toEqual([...STAGING, 'drainNode', 'uncordonNode', 'drainNode', 'uncordonNode']);
    expect(run.callsOn('node3')).toEqual([...STAGING, ...TURN]);
  });

  test.for(['keelson', 'temporal'])('uncordons when %s cancels it in mid-drain', async (who, { expect }) => {
    const run = await stage.play({ ...workersUpgrade(2), on: { 'drainNode node2': untilCancelled } });
    await run.until(() => run.calls.includes('drainNode node2'));
    await (who === 'keelson' ? run.tell('cancel') : run.handle.cancel());
    await run.failure();
    expect((await run.handle.describe()).status.name).toBe('CANCELLED');
    expect(run.calls.slice(-3)).toEqual(['drainNode node2', 'uncordonNode node2', 'releaseLease cancelled']);
  });

  test('finishes the host that it is changing before a cancel takes hold', async ({ expect }) => {
    const kubeadm = gate();
    const run = await stage.play({ ...workersUpgrade(2), on: { 'upgradeNodeConfig node2': kubeadm.pass } });
    await kubeadm.reached;
    await run.tell('cancel');
    kubeadm.open();
    await run.failure();
    expect([run.callsOn('node2'), run.callsOn('node3')]).toEqual([[...STAGING, ...TURN], STAGING]);
    expect(run.calls.at(-1)).toBe('releaseLease cancelled');
  });

  test('puts back a worker that does not come back, uncordons it and stops', async ({ expect }) => {
    const on = { 'waitUntilReady node2': failing('Unhealthy', 'It is not Ready.') };
    const run = await stage.play({ ...workersUpgrade(2), on });
    expect(await run.failure()).toMatchObject({ message: 'It is not Ready.\nnode2 was put back as it was.' });
    expect(run.calls.slice(-3)).toEqual(['rollBack node2', 'uncordonNode node2', 'releaseLease failed']);
    expect(run.callsOn('node3')).toEqual(STAGING);
  });

  test('with any_errors_fatal false goes past failed workers, and names them at the end', async ({ expect }) => {
    const gone = failing('NeedsPerson', 'node3 does not answer.');
    const on = {
      'drainNode node2': failing('NeedsPerson', 'node2 is held.'),
      'updateNode node3': gone,
      'rollBack node3': gone,
    };
    const run = await stage.play({ ...workersUpgrade(3, { errorsAreFatal: false }), on });
    expect((await run.failure()).message).toMatch(/workers failed:\nnode2 is held.\nnode3 does not answer/);
    expect(run.callsOn('node4')).toEqual([...STAGING, ...TURN]);
    expect(run.calls).toEqual(expect.arrayContaining(['uncordonNode node2', 'uncordonNode node3']));
    expect(run.calls.at(-1)).toBe('releaseLease failed');
  });

  test('lets nothing get ahead of a control plane that was skipped', async ({ expect }) => {
    const run = await stage.play({ ...upgrade(3, 0), on: { 'checkQuorum node1': failing('Unhealthy', 'No quorum.') } });
    await run.question();
    await run.tell('skip');
    expect((await run.failure()).message).toContain('Nothing may get ahead of node1');
    expect(run.callsOn('node1')).toEqual([...STAGING, 'drainNode', 'checkQuorum', 'uncordonNode']);
    expect(run.callsOn('node2')).toEqual(STAGING);
  });

  test("waits at each of the inventory's pauses", async ({ expect }) => {
    const pauses = { beforeDrain: 'person', beforeUpgrade: { seconds: 3600 }, beforeUncordon: 'person' } as const;
    const run = await stage.play(workersUpgrade(1, { pauses }));
    for (const [before, lastCall] of [
      ['drain', 'stageImages'],
      ['upgrade', 'drainNode'],
      ['uncordon', 'waitUntilReady'],
    ]) {
      await run.until(({ hosts }) => hosts.node2?.step === `pause before the ${before}`);
      expect(run.callsOn('node2').at(-1)).toBe(lastCall);
      await run.tell('resume');
    }
    await run.result();
    expect(run.callsOn('node2')).toEqual([...STAGING, ...TURN]);
  });

  test('updates the system and reboots while the node is drained', async ({ expect }) => {
    const run = await stage.play(workersUpgrade(1, { systemUpgrade: { reboot: 'on-upgrade' } }));
    await run.result();
    expect(run.callsOn('node2').slice(-4)).toEqual(['updatePackages', 'reboot', 'waitUntilReady', 'uncordonNode']);
  });
});

test.concurrent('a flag that keeps the first API server from starting reaches no other', async ({ expect }) => {
  const spec = aSpec({ workers: 0 });
  const facts = installed(spec);
  for (const { settings } of spec.hosts) settings.controlPlane!.apiServer.flags['no-such-flag'] = '1';
  const run = await stage.play({ spec, facts, on: { 'updateNode node1': failing('Unhealthy', 'It keeps exiting.') } });
  expect((await run.failure()).message).toBe('It keeps exiting.\nnode1 was put back as it was.');
  expect(run.calls.slice(2).filter((line) => !line.startsWith('stage'))).toEqual([
    ...['checkQuorum', 'keepCheckpoint', 'updateNode', 'rollBack'].map((name) => `${name} node1`),
    'releaseLease failed',
  ]);
});
