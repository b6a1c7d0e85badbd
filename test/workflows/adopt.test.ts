import { afterAll, beforeAll, describe, test } from 'vitest';
import type { AdoptionWork } from '../../cluster/adoption/plan.ts';
import { pin } from '../../cluster/pinned.ts';
import type { Release } from '../../cluster/spec.ts';
import { NO_WORK } from '../../cluster/work.ts';
import { blankHost, hostIn, installed } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, startStage, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const spec = aSpec({ controlPlanes: 1, workers: 2 });
const release = spec.cluster.versions as Release;

function survey(more: Partial<AdoptionWork> = {}, hash = 'first') {
  const nodes = ['node1', 'node2', 'node3'];
  const releases = { node1: release, node2: release, node3: { ...release, containerd: '1.7.1' } };
  const work = {
    ...NO_WORK,
    controlPlanes: ['node1'],
    nodes,
    attending: nodes,
    configure: true,
    release,
    releases,
    ...more,
  };
  const changes = work.attending.map((host) => ({ host, action: 'adopt', reason: 'kubeadm set it up' }));
  return { spec: pin(spec), verdict: 'ready', plan: { hash, changes, problems: [] }, work, epoch: 0 };
}

function adoption(on: Scene['on'] = {}, autoApprove = true): Scene {
  return {
    type: 'adoptCluster',
    spec,
    facts: installed(spec),
    autoApprove,
    on: { surveyAdoption: () => survey(), ...on },
  };
}

describe.concurrent('an adoption', () => {
  test('takes the objects, then the control planes, then each host as what it runs', async ({ expect }) => {
    const run = await stage.play(adoption({}, false));
    const { plan } = await run.until(({ state }) => state === 'awaiting-approval');
    expect(run.calls).toEqual(['surveyAdoption']);
    await run.tell('approve', { planHash: plan?.hash });
    await run.result();
    const changing = run.calls.filter((call) => call !== 'surveyAdoption');
    expect(changing.slice(0, 3)).toEqual(['takeLease', 'adoptObjects', 'adoptHost node1']);
    expect(changing.slice(3).sort()).toEqual(['adoptHost node2', 'adoptHost node3', 'releaseLease done']);
    expect(run.scopes.get('adoptHost node3')?.release.containerd).toBe('1.7.1');
  });

  test("that was begun keeps the cluster's id, and takes only the rest", async ({ expect }) => {
    const rest = survey({ clusterId: 'begun', attending: ['node3'], configure: false });
    const run = await stage.play(adoption({ surveyAdoption: () => rest }));
    await run.result();
    expect(run.calls.slice(1)).toEqual(['takeLease', 'adoptHost node3', 'releaseLease done']);
    expect(run.scopes.get('adoptHost node3')?.clusterId).toBe('begun');
  });

  test('records nothing if another operation came before its lease', async ({ expect }) => {
    const surveys = [survey(), survey({}, 'second')];
    const on = { surveyAdoption: () => surveys.shift(), takeLease: () => ({ epoch: 5, runId: 'run' }) };
    const run = await stage.play(adoption(on));
    expect((await run.failure()).message).toMatch(/has changed since/);
    expect(run.calls.filter((call) => call.startsWith('adopt'))).toEqual([]);
  });

  test('goes on without a worker that a person skips', async ({ expect }) => {
    const run = await stage.play(adoption({ 'adoptHost node2': failing('NeedsPerson', 'It does not answer.') }));
    await run.question();
    await run.tell('skip');
    expect((await run.result()).skipped).toEqual(['node2']);
    expect(run.callsOn('node3')).toEqual(['adoptHost']);
  });

  test("is followed by joins that get their siblings' settings first", async ({ expect }) => {
    const adopted = { builder: 'kubeadm', variables: {}, origins: {} };
    const grown = aSpec({ controlPlanes: 1, workers: 2, cluster: { adopted, network: { plugin: 'cni' } } });
    const facts = installed({ ...grown, hosts: grown.hosts.slice(0, 2) });
    facts.hosts.set('node3', blankHost(hostIn(grown, 'node3')));
    const run = await stage.play({ type: 'scaleCluster', spec: grown, facts });
    await run.result();
    const steps = ['passOnLegacy', 'prepareHost', 'joinNode'];
    expect(run.callsOn('node3').filter((call) => steps.includes(call!))).toEqual(steps);
  });
});
