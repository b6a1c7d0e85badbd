import { afterAll, beforeAll, test } from 'vitest';
import { pin } from '../../cluster/pinned.ts';
import { planRestore } from '../../cluster/planner/restore.ts';
import { manifestOf } from '../activities/backup/sample.ts';
import { blankHost, installed } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, startStage, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const spec = aSpec({ controlPlanes: 2, workers: 1 });
const facts = installed(spec);
facts.hosts.set('node2', blankHost(spec.hosts[1]));

function surveyed(hash: string) {
  const keys = { donors: ['node1'], unfit: new Map(), secretsReadable: true };
  const planned = planRestore(spec, { ...facts, keys, location: '/b/one', manifest: manifestOf(), flaws: [] });
  return { ...planned, plan: { ...planned.plan, hash }, spec: pin(spec), epoch: 0, backup: {}, flaws: [] };
}

const restore = (on: Scene['on']) =>
  stage.play({ type: 'restoreCluster', spec, facts, on: { surveyRestore: () => surveyed('a'), ...on } });
const stepsOf = (calls: string[]) =>
  calls.map((line) => line.split(' ')[0]).filter((name, at, all) => name !== all[at - 1]);

test.concurrent('a cancel after the first stop takes hold only once the API is back', async ({ expect }) => {
  const run = await restore({ 'parkControlPlane node1': async () => void (await run.tell('cancel')) });
  await run.failure();
  expect(stepsOf(run.calls)).toEqual([
    ...['surveyRestore', 'takeLease', 'stageDownloads', 'prepareHost', 'rebuildHost', 'unpackSnapshot'],
    ...['parkControlPlane', 'stopEtcd', 'switchData', 'startRebuiltKubelet', 'startRestoredEtcd', 'startControlPlane'],
    ...['enrolRebuilt', 'releaseLease'],
  ]);
  expect(run.calls.at(-1)).toBe('releaseLease cancelled');
});

test.concurrent('nothing stops while one member has not unpacked, and it cannot be skipped', async ({ expect }) => {
  const run = await restore({ 'unpackSnapshot node2': failing('NeedsPerson', 'No space left on device') });
  expect(await run.question()).toMatchObject({ host: 'node2', canSkip: false });
  await run.tell('cancel');
  await run.failure();
  expect(stepsOf(run.calls).slice(-2)).toEqual(['unpackSnapshot', 'releaseLease']);
});

test.concurrent('a change by another operation, just before the lease, is a refusal', async ({ expect }) => {
  const run = await restore({ takeLease: () => ({ epoch: 2, runId: 'run' }), surveyRestoreAgain: () => surveyed('b') });
  expect(await run.failure()).toMatchObject({ type: 'Refused' });
  expect(stepsOf(run.calls)).toEqual(['surveyRestore', 'takeLease', 'surveyRestoreAgain', 'releaseLease']);
});

test.concurrent('a backup that fails deletes nothing, and waits for nobody', async ({ expect }) => {
  const on = { takeBackup: failing('NeedsPerson', 'No control plane answers.') };
  const run = await stage.play({ type: 'backupCluster', spec, facts, autoApprove: false, on });
  expect(await run.failure()).toMatchObject({ type: 'Failed', message: 'No control plane answers.' });
  expect(run.calls).toEqual(['takeBackup']);
});
