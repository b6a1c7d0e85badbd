// What the crash sweep has found, on one simulated host.
import { expect, test } from 'vitest';
import { changesUnits, converge } from '../../activities/host/converge.ts';
import { observe } from '../../activities/host/observe.ts';
import { releaseLease, type OperationEntry } from '../../activities/host/lease.ts';
import { fenceApiServer, unfenceApiServer } from '../../activities/kubeadm/static-pods.ts';
import { here, throughRestart, type NodeSession } from '../../activities/session.ts';
import { ConnectionLost } from '../../activities/ssh/shell.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { bootScriptFiles } from '../../cluster/render/unit.ts';
import { SCRATCH } from '../../cluster/scratch.ts';
import { sh } from '../../cluster/shell.ts';
import { nodeScopeOf } from '../cluster/facts.ts';
import { BUILT, site } from '../inventory/site.ts';
import { createSimulatedShells, loginAddress, runCommand } from '../sim/shells.ts';
import { World } from '../sim/world.ts';
import { inFakeTime, sleep } from '../sweep/clock.ts';

const ENTRY = { operation: 'applyCluster', outcome: 'done' } as OperationEntry;

async function leased() {
  const { spec } = await site({ ...BUILT, kube_version: '1.33.4' });
  const world = new World();
  const { disk } = world.add('w1');
  disk.put(KEELSON.lease, '1 run\n{}\n');
  const scope = nodeScopeOf(spec, 'w1');
  const host = { ...scope.host, login: { ...scope.host.login, address: loginAddress(world.host('w1')) } };
  const attempt = (number: number) =>
    ({
      ...{ ...scope, host, controlPlanes: [], etcdHosts: [], lease: { epoch: 1, runId: 'run' } },
      ...{ shells: createSimulatedShells(world), signal: new AbortController().signal },
      activity: { id: '7', attempt: number },
    }) as NodeSession;
  return { disk, host, attempt, inRun: () => disk.list('/run').filter((name) => /^keelson-(?!.*lock$)/.test(name)) };
}

test("a retry's first read shuts out the attempt before it", async () => {
  const { attempt } = await leased();
  await here(attempt(1)).change('write', sh`true`);
  await here(attempt(2)).read('look', sh`true`);
  await expect(here(attempt(1)).change('write', sh`true`)).rejects.toThrow('no longer holds');
});

test.each([
  [1, 'first\nsecond\n'],
  [60, 'second\nfirst\n'],
])('a retry waits a short while for a command that is under way and takes %i s', async (seconds, order) => {
  const { attempt, disk } = await leased();
  await inFakeTime(0, async () => {
    const first = here(attempt(1)).change('write', sh`sleep ${seconds}; echo first >>/root/order`);
    await sleep(100);
    await here(attempt(2)).change('write', sh`echo second >>/root/order`);
    await first;
  });
  expect(disk.text('/root/order')).toBe(order);
});

test("a retry's mark goes with the lease, and no later read brings it back", async () => {
  const { attempt, host, inRun } = await leased();
  await here(attempt(2)).change('write', sh`true`);
  expect(inRun()).toEqual(['keelson-attempt-run-7']);
  await releaseLease(attempt(1), [host], ENTRY);
  await releaseLease(attempt(2), [host], ENTRY);
  expect(inRun()).toEqual([]);
});

test('an operation is logged once, however often its release is cut off', async () => {
  const { attempt, host, disk } = await leased();
  await releaseLease(attempt(1), [host], ENTRY);
  disk.put(KEELSON.lease, '1 run\n{}\n');
  await releaseLease(attempt(2), [host], ENTRY);
  expect(disk.text(KEELSON.log)?.match(/applyCluster/g)).toHaveLength(1);
});

test("a file's copy catches up with the file, and no restart is owed for it", async () => {
  const { attempt, disk } = await leased();
  const copy = `${KEELSON.files}/kubelet/etc/example`;
  disk.put('/etc/example', 'new');
  disk.put(copy, 'old');
  const files = [{ path: '/etc/example', content: 'new', mode: '0644' }];
  expect(await converge(attempt(1), { name: 'kubelet', programs: [], files, effect: 'restart' })).toBe(false);
  expect(disk.text(copy)).toBe('new');
});

test('systemd reloads for a new unit and after a change that was cut off, and not for a new script alone', async () => {
  const { attempt, disk } = await leased();
  const routes = (script: string, description = 'Routes') => ({
    ...{ name: 'routes', programs: [], effect: 'reload' as const },
    files: bootScriptFiles('routes.service', { description, path: '/root/routes', script: sh`${script}`, order: {} }),
  });
  const reloads = async (...args: [string, string?]) =>
    changesUnits(attempt(1), routes(...args), await observe(attempt(1)));

  expect(await reloads('old')).toBe(true);
  await converge(attempt(1), routes('old'));
  expect(await reloads('old')).toBe(true);
  disk.remove(`${KEELSON.owed}/routes`);
  expect([await reloads('new'), await reloads('old', 'Other')]).toEqual([false, true]);
});

test('a scratch folder goes even if a cancel comes just as it is to be removed', async () => {
  const world = new World();
  const [host, cancel] = [world.add('cp1'), new AbortController()];
  world.beforeProgram = (_host, [program]) => void (program === 'rm' && cancel.abort());
  const { source } = sh`${SCRATCH}; touch "$scratch/ca.key"`;
  await expect(runCommand(host, source, { signal: cancel.signal })).rejects.toThrow('aborted');
  await world.idle();
  expect(host.disk.list('/run').filter((name) => name.startsWith('keelson'))).toEqual([]);
});

test('a fence leaves no script', async () => {
  const { attempt, inRun } = await leased();
  await fenceApiServer(attempt(1));
  expect(inRun()).toEqual(['keelson-fence']);
  await unfenceApiServer(attempt(1));
  expect(inRun()).toEqual([]);
});

test.each([
  ['a host that is back in 30 s', ConnectionLost, 30, { done: true, seconds: 30 }],
  ['a host that stays away', ConnectionLost, Infinity, { done: false, seconds: 60 }],
  ['a host that was gone before', Error, 30, { done: false, seconds: 0 }],
])('tidying up on %s', async (_what, First, backAfter, expected) => {
  const attempt = (await leased()).attempt(1);
  const outcome = await inFakeTime(0, async () => {
    const tidy = async () => {
      if (Date.now() < backAfter * 1000) throw Date.now() === 0 ? new First('Lost.') : new Error('Unreachable.');
      return true;
    };
    return { done: await throughRestart(attempt, tidy).catch(() => false), seconds: Date.now() / 1000 };
  });
  expect(outcome).toEqual(expected);
});
