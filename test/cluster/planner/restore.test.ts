import { expect, test } from 'vitest';
import { fixedSettings } from '../../../cluster/fixed.ts';
import { planRestore, type RestoreFacts } from '../../../cluster/planner/restore.ts';
import { describeProblem } from '../../../cluster/problem.ts';
import { manifestOf } from '../../activities/backup/sample.ts';
import { blank, blankHost, CLUSTER_ID, hostIn, installed, memberIn, planOf, UNREACHABLE } from '../facts.ts';
import { aSpec } from '../specs.ts';

const spec = aSpec({ workers: 1 });
const manifest = manifestOf();
const SOUND = { donors: ['node1'], unfit: new Map(), secretsReadable: true };

function having(states: Record<string, 'blank' | 'unreachable'>) {
  const { hosts } = installed(spec);
  for (const [name, state] of Object.entries(states)) {
    hosts.set(name, state === 'blank' ? blankHost(hostIn(spec, name)) : UNREACHABLE);
  }
  return hosts;
}

function restoring(facts: Partial<RestoreFacts> = {}) {
  const { verdict, plan, work } = planRestore(spec, {
    ...{ hosts: having({}), keys: SOUND, location: '/b/one', manifest, flaws: [] },
    ...facts,
  });
  const actionsOn = (name: string) => plan.changes.filter(({ host }) => host === name).map(({ action }) => action);
  return { verdict, work, actionsOn, said: plan.problems.map(describeProblem).join('\n') };
}

test('on the same hosts, every member gets the snapshot and nothing is rebuilt', () => {
  const { verdict, work, actionsOn, said } = restoring();
  expect([verdict, said]).toEqual(['ready', '']);
  expect(work).toMatchObject({
    clusterId: CLUSTER_ID,
    etcdHosts: ['node1', 'node2', 'node3'],
    rebuilds: [],
    configure: true,
  });
  expect(actionsOn('cluster')[0]).toBe('restore /b/one');
  expect(actionsOn('node4')).toEqual(['reconnect']);
});

test('one survivor is enough, and the plan names those that are left out', () => {
  const { verdict, work, actionsOn, said } = restoring({
    hosts: having({ node1: 'unreachable', node2: 'unreachable' }),
  });
  expect(verdict).toBe('ready');
  expect(work).toMatchObject({ etcdHosts: ['node3'], controlPlanes: ['node3'], droppedNodes: ['node1', 'node2'] });
  expect(actionsOn('node1')).toEqual(['leave it out of etcd, and delete its Node']);
  expect(said).toMatch(/node2: .*Keep it switched off/);
});

test('no balancer names a control plane that is left out, when etcd is a service too', () => {
  const hosts = having({ node1: 'unreachable', node2: 'unreachable' });
  const service = aSpec({ workers: 1, cluster: { etcd: { deployment: 'host' } } });
  const { work } = planRestore(service, { hosts, keys: SOUND, location: '/b/one', manifest, flaws: [] });
  expect(work).toMatchObject({ controlPlanes: ['node3'], droppedNodes: ['node1', 'node2'] });
});

test("hosts that are built get the renewal timer, by the backup's calendar only if no control plane is left", () => {
  const scheduled = { ...manifest, renewalCalendar: 'weekly' };
  expect(restoring({ hosts: blank(spec).hosts, manifest: scheduled }).work.renewal).toEqual({
    ...{ calendar: 'weekly', commanded: true },
    ...{ timers: ['node1', 'node2', 'node3'], schedule: false },
  });
  const hosts = having({ node2: 'blank' });
  expect(restoring({ hosts, manifest: scheduled }).work.renewal).toBeUndefined();
  memberIn({ hosts }, 'node1').settings.renewal = { asked: { calendar: 'daily' }, got: {}, kept: {} };
  expect(restoring({ hosts, manifest: scheduled }).work.renewal).toMatchObject({
    calendar: 'daily',
    timers: ['node2'],
  });
});

test("blank hosts get the backup's versions, unless a member is left to follow", () => {
  const older = { ...manifest, release: { ...manifest.release, kubernetes: '1.32.3' } };
  const all = restoring({ hosts: blank(spec).hosts, manifest: older });
  expect(all.work).toMatchObject({ clusterId: CLUSTER_ID, joins: ['node1', 'node2', 'node3'], release: older.release });
  expect(all.said).toMatch(/^node4: It is left as it is/);
  const one = restoring({ hosts: having({ node2: 'blank' }), manifest: older });
  expect(one.work).toMatchObject({ joins: ['node2'], release: manifest.release });
  expect([one.verdict, one.said]).toEqual([
    'ready',
    expect.stringContaining('The data goes back, and the programs do not'),
  ]);
});

test('a control plane without its keys is rebuilt in place, and a worker that trusts another CA is left', () => {
  const unfit = new Map([
    ['node2', 'it lacks ca.key'],
    ['node4', 'it trusts another CA'],
  ]);
  const { work, said } = restoring({ keys: { ...SOUND, unfit } });
  expect(work).toMatchObject({ joins: [], rebuilds: ['node2'], attending: ['node1', 'node2', 'node3'] });
  expect(said).toMatch(/node4: .*trusts another CA/);
});

test.each<[string, Partial<RestoreFacts>, RegExp]>([
  ["another cluster's backup", { manifest: { ...manifest, clusterId: 'other' } }, /of the cluster other, and these/],
  [
    'one that only a worker can tell is foreign',
    {
      manifest: { ...manifest, clusterId: 'other' },
      hosts: having({ node1: 'blank', node2: 'blank', node3: 'blank' }),
    },
    /of the cluster other/,
  ],
  [
    'a later Kubernetes',
    { manifest: { ...manifest, release: { ...manifest.release, kubernetes: '1.40.0' } } },
    /1.40.0/,
  ],
  ['a later etcd', { manifest: { ...manifest, release: { ...manifest.release, etcd: '3.9.0' } } }, /etcd 3.9.0/],
  ['Secrets that nobody could read', { keys: { ...SOUND, secretsReadable: false } }, /no longer have/],
  [
    'other address ranges',
    {
      hosts: blank(spec).hosts,
      manifest: {
        ...manifest,
        fixed: { ...fixedSettings(spec.cluster, spec.hosts[0]), 'the pod ranges': ['10.9.0.0/16'] },
      },
    },
    /the pod ranges cannot change/,
  ],
  [
    "a stranger's host",
    { hosts: having({}).set('node2', { ...blankHost(spec.hosts[1]), state: 'foreign', evidence: 'it has etcd' }) },
    /node2: It belongs to a cluster that Keelson did not build/,
  ],
])('refuses %s', (_name, facts, message) => {
  expect(restoring(facts)).toMatchObject({ verdict: 'refused', said: expect.stringMatching(message) });
});

test('waits while no control plane answers', () => {
  const hosts = having({ node1: 'unreachable', node2: 'unreachable', node3: 'unreachable' });
  expect(restoring({ hosts }).verdict).toBe('blocked');
});

test('an error in the inventory stops nothing, and reaches no object', () => {
  const { verdict, work, said } = restoring({ flaws: [{ severity: 'error', message: 'dns_min_replicas is bad.' }] });
  expect([verdict, work.configure]).toEqual(['ready', false]);
  expect(said).toContain('dns_min_replicas is bad.');
});

test('apply refuses a member that missed a restore, and marks those that join after one', () => {
  const facts = installed(spec);
  const restored = '2026-02-01T00:00:00.000Z';
  for (const name of ['node2', 'node3']) memberIn(facts, name).record.restored = restored;
  expect(planOf(spec, facts).errors).toEqual([expect.stringMatching(/^node1: It missed the last restore/)]);
  facts.hosts.set('node1', blankHost(spec.hosts[0]));
  expect(planOf(spec, facts)).toMatchObject({ errors: [], work: { joins: ['node1'], restored } });
});
