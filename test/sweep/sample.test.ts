/** A seeded sample of the sweep, and the proof that it can fail. `npm run test:sweep` is the whole. */
import { Context } from '@temporalio/activity';
import { tsToDate } from '@temporalio/common/lib/time.js';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Shells } from '../../activities/ssh/shell.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { systemd } from '../sim/system/systemd.ts';
import { inFakeTime, sleep } from './clock.ts';
import { overstated } from './coverage.ts';
import { leftovers } from './invariants.ts';
import { perform } from './record.ts';
import { Stage, worldFrom } from './stage.ts';
import { startStudio, type Studio } from './studio.ts';
import { Sweep } from './sweep.ts';

const SEED = 11;
const STEPS = 8;
const POINTS_OF_A_STEP = 4;

let studio: Studio;
beforeAll(async () => void (studio = await startStudio()));
afterAll(() => studio.stop());

function some<T>(all: T[], count: number, seed: number): T[] {
  const length = Math.min(count, all.length);
  return fc.sample(fc.subarray(all, { minLength: length, maxLength: length }), { seed, numRuns: 1 })[0]!;
}

test.each(['install-small', 'upgrade-systems', 'reset'])(
  '%s ends as it does undisturbed',
  async (name) => {
    const recording = await studio.recording(name);
    expect(overstated(recording)).toEqual([]);
    const sweep = await Sweep.of(studio.stage, recording);
    for (const [index, step] of some(recording.steps, STEPS, SEED).entries()) {
      expect(step.points).not.toEqual([]);
      for (const point of some(step.points, POINTS_OF_A_STEP, SEED + index))
        expect((await sweep.judge(step, point)).flaws, `${step.name} ${point.moment} ${point.way}`).toEqual([]);
    }
  },
  180_000,
);

test.each([
  ['install-small', 'takeLease', 'worker', /^finished/],
  ['install-small', 'prepareHost@w1', 'restart', /rm -rf \S+\.runc\.keelson$/],
  ['install-small', 'initCluster@cp1', 'restart', /^inside.* rm -f \S+kubeadm-init/],
  ['install-small', 'joinNode@w1', 'restart', /^inside.* rm -f \S+join\.yaml/],
  ['install-small', 'deleteTokens', 'restart', /^sent:cp1:[12] /],
  ['install-small', 'releaseLease', 'restart', /^inside:cp1:mv/],
  [
    'change-small',
    'updateNode@cp1',
    'restart',
    /^inside.* (mkdir -p \S+settings|kubeadm .*apiserver.*|cat \S+apiserver\.crt)$/,
  ],
  ['upgrade', 'updateNode@cp1', 'server', /^sent[^]*systemctl restart 'kubelet/],
  ['install-small', 'initCluster@cp1', 'restart', /certs\/write (ca\.crt|sa\.pub)$/],
  ['upgrade-systems', 'upgradeNodeConfig@cp1', 'restart', /certs\/write apiserver\.crt$/],
  ['grow-in-slices', 'provisionHost@w2', 'restart', /^inside:w2:dpkg/],
  ['remove-addon', 'removeAddon', 'ssh', /^inside:cp1:bash:1 /],
  ['upgrade-systems', 'saveSnapshot', 'restart', /^inside:cp1:etcdutl/],
  ['backup-small', 'takeBackup', 'restart', /^sent:cp1:1 /],
  ['backup', 'takeBackup', 'restart', /^sent[^]*cat '\S+\.backup-/],
])('%s gets over %s by %s at %s, where it once did not', async (name, stepName, way, at) => {
  const recording = await studio.recording(name);
  const sweep = await Sweep.of(studio.stage, recording);
  const step = recording.steps.find((one) => one.name === stepName)!;
  const points = step.points.filter((point) => point.way === way && at.test(`${point.moment} ${point.detail}`));
  expect(points).not.toEqual([]);
  for (const point of points) expect((await sweep.judge(step, point)).flaws, point.moment).toEqual([]);
});

test('a restore gets its pods begun by a kubelet that has never reached an API server', async () => {
  const { steps } = await studio.recording('restore-after-power-cut');
  expect(steps.filter(({ outcome }) => 'failure' in outcome).map(({ name }) => name)).toEqual([]);
});

test('a restore is marked with a time that its history holds, so that a replay gives every host the same', async () => {
  const { handle, steps } = await studio.recording('restore-after-power-cut');
  const events = (await handle.fetchHistory()).events!;
  const surveyed = events.findIndex((event) => event.activityTaskCompletedEventAttributes);
  const { eventTime } = events.slice(surveyed).find((event) => event.workflowTaskStartedEventAttributes)!;
  const [scope] = steps.find(({ name }) => name === 'switchData@cp1')!.args;
  expect(scope).toMatchObject({ restored: tsToDate(eventTime!).toISOString() });
});

describe('an etcd that a restarted host is just starting', { timeout: 180_000 }, () => {
  async function runsAfter(stepName: string): Promise<boolean> {
    const { steps } = await studio.recording('restore');
    const [stop, step] = ['stopEtcd@cp2', stepName].map((name) => steps.find((one) => one.name === name)!);
    const { stage } = studio;
    const start = await inFakeTime(stop!.before.now, async () => {
      stage.restore(stop!.before);
      const host = stage.world.host('cp2');
      host.powerOff();
      host.boot();
      while (stage.world.busy || !host.running('etcd')) await sleep(100).then(() => host.tick());
      return stage.still();
    });
    const { outcome, after } = await perform(stage, step!, start);
    expect(outcome).toHaveProperty('result');
    return worldFrom(after.world).host('cp2').running('etcd') !== undefined;
  }

  test('is stopped, though it does not listen yet', async () => expect(await runsAfter('stopEtcd@cp2')).toBe(false));

  test('is stopped before its data is replaced, if it was missed', async () =>
    expect(await runsAfter('switchData@cp2')).toBe(false));
});

test("a control plane's join does not wait out its kubelet's back-off, and a worker's kubelet is left alone", async () => {
  const { steps } = await studio.recording('install');
  const startsIn = (host: string) => {
    const { after } = steps.find(({ name }) => name === `joinNode@${host}`)!;
    return systemd(worldFrom(after.world).host(host))
      .journal.get('kubelet.service')
      ?.match(/Started/g)?.length;
  };
  // Each is started by kubeadm, and once more for its own endpoint.
  expect(['cp2', 'cp3', 'w1'].map(startsIn)).toEqual([3, 3, 2]);
});

test.each([
  ['the inventory says', 'install-without-rotation'],
  ['their adopted siblings have', 'replace-adopted'],
])('control planes join and end without the rotation of certificates, if that is what %s', async (_why, name) => {
  const world = worldFrom((await studio.recording(name)).end.world);
  expect([...world.hosts.values()].map((host) => host.running('kubelet')?.state)).toMatchObject(
    Array(3).fill({ rotates: false, registered: true }),
  );
});

describe('an activity that', () => {
  /** Sweeps one that sends this script to a cluster's only control plane. Gives each flaw, with the ways that show it. */
  async function flawsOf(script: (isRetry: boolean) => Script): Promise<Record<string, string[]>> {
    const installed = await studio.recording('install-small');
    const task = installed.steps.find(({ name }) => name === 'initCluster@cp1')!;
    const stage = new Stage((shells: Shells) => ({
      initCluster: async (scope) =>
        (await shells.exec((scope as NodeScope).host.login, script(Context.current().info.attempt > 1))).stdout,
    }));
    const start = installed.end;
    await inFakeTime(start.now, async () => stage.restore(start));
    const step = await perform(stage, task, start);
    const sweep = await Sweep.of(stage, { ...installed, start, steps: [step], end: step.after });
    const found: Record<string, string[]> = {};
    for (const point of step.points)
      for (const flaw of (await sweep.judge(step, point)).flaws)
        found[flaw] = [...new Set([...(found[flaw] ?? []), point.way])].sort();
    stage.remove();
    return found;
  }

  test('can run twice passes', async () => {
    expect(await flawsOf(() => sh`echo once >/root/.count; mv /root/.count /root/count`)).toEqual({});
  });

  test('appends a line is caught in all four ways', async () => {
    expect(await flawsOf(() => sh`echo once >>/root/count`)).toEqual({
      'cp1:/root/count has "once\\nonce\\n", not "once\\n".': ['restart', 'server', 'ssh', 'worker'],
    });
  });

  test("takes a file's presence for success is caught between two programs", async () => {
    const script = sh`[[ -e /root/key ]] && exit; touch /root/key; chmod 600 /root/key`;
    expect(await flawsOf(() => script)).toEqual({
      'cp1:/root/key access has "file 644 0:0", not "file 600 0:0".': ['restart', 'ssh'],
    });
  });

  test('answers otherwise the second time is caught', async () => {
    const script = sh`[[ -e /root/mark ]] || { touch /root/mark; echo changed; }`;
    expect(Object.keys(await flawsOf(() => script))).toEqual([expect.stringMatching(/^its result has/)]);
  });

  test('takes a node down for a while is caught', async () => {
    const found = await flawsOf((isRetry) => (isRetry ? sh`systemctl restart kubelet` : sh`true`));
    expect(Object.keys(found)).toContain('Down or cordoned at once: cp1.');
  });

  test('stops etcd for a while is caught', async () => {
    const manifest = '/etc/kubernetes/manifests/etcd.yaml';
    const script = sh`mv ${manifest} /root/etcd.yaml; sleep 30; mv /root/etcd.yaml ${manifest}`;
    expect(Object.keys(await flawsOf((isRetry) => (isRetry ? script : sh`true`)))).toContain('etcd lost its quorum.');
  });
});

test('a lease, a token and a cordon count as left behind', async () => {
  async function leftAfter(scenario: string, step: string): Promise<string[]> {
    const { after } = (await studio.recording(scenario)).steps.find(({ name }) => name === step)!;
    return leftovers(worldFrom(after.world));
  }
  expect(await leftAfter('install-small', 'joinNode@w1')).toEqual(
    expect.arrayContaining(['A join token is left.', 'w1 has a lease.']),
  );
  expect(await leftAfter('upgrade-systems', 'drainNode@w1')).toContain('w1 is cordoned.');
});
