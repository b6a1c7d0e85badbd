import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { RenewalSurvey } from '../../activities/certificates/survey.ts';
import { planRotation } from '../../cluster/certificates/rotation.ts';
import { pin } from '../../cluster/pinned.ts';
import { installed, planOf } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { failing, startStage, type Scene, type Stage } from './stage.ts';

const spec = aSpec({ controlPlanes: 2, workers: 1 });
const facts = installed(spec);
const scheduled = { scheduled: true, retrySeconds: 0 };
const env: NodeJS.ProcessEnv = {};
let stage: Stage;

beforeAll(async () => void (stage = await startStage(env)));
afterAll(() => stage.stop());

function surveyOf(work: object, hosts: string[], conflict?: string) {
  const changes = hosts.map((host) => ({ host, action: 'renew', reason: '' }));
  const plan = { hash: hosts.join(), changes, problems: [] };
  return { spec: pin(spec), plan, roster: planOf(spec, facts).work, work, epoch: 0, conflict };
}

function due(given: Partial<RenewalSurvey>, conflict?: string) {
  const work = { core: [], lapsed: [], kubelets: [], approvals: [], absent: [], ...given };
  return surveyOf(work, work.core, conflict);
}

/** Each survey finds the next of these, and then always the last. */
function renew(surveys: object[], input = {}, on: Scene['on'] = {}) {
  const surveyRenewal = () => (surveys.length > 1 ? surveys.shift() : surveys[0]);
  return stage.play({ type: 'renewCertificates', spec, facts, input, on: { surveyRenewal, ...on } });
}

describe('a renewal', () => {
  test('stops at a control plane that does not come back, and leaves the next alone', async () => {
    const on = { 'serveCertificates node1': failing('Unhealthy', 'node1: kube-scheduler keeps exiting.') };
    const run = await renew([due({ core: ['node1', 'node2'] })], {}, on);
    expect(await run.question()).toMatchObject({ host: 'node1', reason: 'node1: kube-scheduler keeps exiting.' });
    expect(run.callsOn('node2')).toEqual([]);
    await run.tell('cancel');
    await run.failure();
  });

  test('of a lapsed cluster replaces every certificate before it restarts an API server', async () => {
    const both = ['node1', 'node2'];
    const run = await renew([due({ core: both, lapsed: both, kubelets: ['node2', 'node3'] })]);
    await run.result();
    expect(run.calls.slice(2, 9)).toEqual([
      'reissueCertificates node1',
      'reissueCertificates node2',
      'reissueKubeletCertificate node2',
      'restartKubelet node1',
      'serveCertificates node1',
      'serveCertificates node2',
      'reissueKubeletCertificate node3',
    ]);
  });
});

describe('a scheduled renewal', () => {
  test('waits for a running operation, and comes back for a host that was offline', async () => {
    const busy = due({ core: ['node1'] }, 'Another operation holds these hosts.');
    const run = await renew([busy, due({ core: ['node1'], absent: ['node2'] }), due({ core: ['node2'] })], scheduled);
    expect((await run.result()).skipped).toEqual([]);
    const turn = (host: string) =>
      ['checkQuorum', 'reissueCertificates', 'serveCertificates'].map((one) => `${one} ${host}`);
    const round = (host: string) => ['surveyRenewal', 'takeLease', ...turn(host), 'releaseLease done'];
    expect(run.calls).toEqual(['surveyRenewal', ...round('node1'), ...round('node2')]);
  });

  test('fails and frees the lease, where a person would have been asked', async () => {
    const on = { 'serveCertificates node1': failing('Unhealthy', 'node1: kube-scheduler keeps exiting.') };
    const run = await renew([due({ core: ['node1', 'node2'] })], scheduled, on);
    expect((await run.failure()).message).toBe('node1: kube-scheduler keeps exiting.');
    expect(run.calls.slice(-2)).toEqual(['serveCertificates node1', 'releaseLease failed']);
  });

  test('fails, and does not stand in the way of later runs, when a host cannot take the lease', async () => {
    const on = { takeLease: failing('NeedsPerson', 'node1: No space left on device') };
    const run = await renew([due({ core: ['node1'] })], scheduled, on);
    expect((await run.failure()).message).toBe('node1: No space left on device');
  });

  test('tells Slack when it gives up, though it never had a plan, and says nothing when nothing is due', async () => {
    const slack = await SlackStandIn.start();
    Object.assign(env, slack.env);
    try {
      await (await renew([due({})], scheduled)).result();
      expect(slack.calls).toEqual([]);
      const run = await renew([due({ absent: ['node2'] })], scheduled);
      expect((await run.failure()).message).toMatch(/Gave up.*No answer from node2/);
      expect(slack.messages.at(-1)?.body).toMatch(/No answer from node2/);
    } finally {
      for (const name of Object.keys(env)) delete env[name];
      await slack.stop();
    }
  });
});

test('a rotation drops nothing, and holds no lease, until its last stage has an approval of its own', async () => {
  let finished: 'reissue' | undefined;
  const on = {
    surveyRotation() {
      const members = spec.hosts.map((host) => ({ host, begun: finished !== undefined, finished }));
      return surveyOf(planRotation(spec.cluster, members).work, [finished ?? 'all']);
    },
    'moveKubeletToNewAuthority node3': () => void (finished = 'reissue'),
  };
  const run = await stage.play({ type: 'rotateCa', spec, facts, autoApprove: true, on });
  await run.until(({ state }) => state === 'awaiting-approval');
  expect(run.calls.filter((line) => /^(trustBoth|signWith|moveKubelet|dropOld|publish|release)/.test(line))).toEqual([
    ...['node1', 'node2', 'node3'].map((host) => `trustBothAuthorities ${host}`),
    'publishBothAuthorities',
    ...['node1', 'node2'].map((host) => `signWithNewAuthorities ${host}`),
    ...['node1', 'node2', 'node3'].map((host) => `moveKubeletToNewAuthority ${host}`),
    'releaseLease done',
  ]);
  await run.tell('approve', { planHash: 'reissue' });
  expect((await run.result()).approvedBy).toEqual(['ada']);
  expect(run.callsOn('node2').slice(-3)).toEqual(['checkQuorum', 'dropOldAuthorities', 'forgetRotation']);
});
