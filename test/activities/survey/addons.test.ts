import { expect, test } from 'vitest';
import { Secrets } from '../../../activities/secrets.ts';
import { driftWithAddons, withAddons } from '../../../activities/survey/addons.ts';
import { readingSession } from '../../../activities/survey/gather.ts';
import type { Facts } from '../../../cluster/facts.ts';
import { planCluster, type PlanOptions } from '../../../cluster/planner/plan.ts';
import type { Script } from '../../../cluster/shell.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { asked } from '../../addons/rendered.ts';
import { blank, hostIn, installed, memberIn } from '../../cluster/facts.ts';
import { aSpec } from '../../cluster/specs.ts';

const MAP = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } };
const INLINE = { keelson_addons: [{ name: 'mine', objects: [MAP] }] };

async function specOf(vars: object): Promise<Spec> {
  return { ...aSpec({ controlPlanes: 1, workers: 1 }), addons: (await asked(vars)).addons };
}

/** Its hosts answer every script with `code` and no output, as an API does that has none of what is asked for. */
function planning(spec: Spec, facts: Facts, options: PlanOptions = { goal: 'apply' }, code = 0) {
  const scripts: string[] = [];
  const exec = async (_login: unknown, { source }: Script) => (scripts.push(source), { code, stdout: '', stderr: '' });
  const attempt = { shells: { exec, close: async () => {} }, signal: new AbortController().signal };
  const session = readingSession(attempt, spec, facts.hosts);
  const given = { session, secrets: new Secrets(spec.cluster.origin), spec, facts, records: [] };
  const planned = planCluster(spec, facts, options);
  return { scripts, plan: () => withAddons(given, planned, options), drift: () => driftWithAddons(given, planned) };
}

test('a cluster with no add-ons is asked nothing more', async () => {
  const spec = await specOf({});
  const { plan, scripts } = planning(spec, installed(spec));
  expect((await plan()).plan.changes).toEqual([]);
  expect(scripts).toEqual([]);
});

test('an install plans add-ons and tools with no API to ask', async () => {
  const spec = await specOf({ ...INLINE, helm_enabled: true, helm_version: '3.18.4', keelson_tools: ['crictl'] });
  const { plan, scripts } = planning(spec, blank(spec));
  const {
    work,
    plan: { changes },
  } = await plan();
  expect(changes.slice(-3).map(({ host, action }) => `${host}: ${action}`)).toEqual([
    'node1: install helm 3.18.4, install crictl 1.33.0, write /etc/crictl.yaml',
    'node2: install crictl 1.33.0, write /etc/crictl.yaml',
    'cluster: install mine',
  ]);
  expect(work.tools).toEqual(['node1', 'node2']);
  expect(scripts).toEqual([]);
});

test('a tool keeps its version while the inventory names none, and goes when it is no longer asked for', async () => {
  const spec = await specOf({ helm_enabled: true });
  const facts = installed(spec);
  const has = { version: '3.0.0', replaced: false };
  Object.assign(memberIn(facts, 'node1').programs, { helm: has, nerdctl: has });
  expect((await planning(spec, facts).plan()).plan.changes).toMatchObject([
    { host: 'node1', action: 'remove nerdctl' },
  ]);
});

test('scale, and a limit to workers, leave add-ons alone', async () => {
  const spec = await specOf(INLINE);
  const facts = installed(spec);
  expect((await planning(spec, facts).plan()).work.addons?.turns).toHaveLength(1);
  expect((await planning(spec, facts, { goal: 'scale' }).plan()).plan.changes).toEqual([]);
  hostIn(spec, 'node1').selected = false;
  expect((await planning(spec, facts).plan()).plan).toMatchObject({
    changes: [],
    problems: [{ severity: 'warning', message: expect.stringContaining('Add-ons stay as they are') }],
  });
});

test('a worker that is rolled alone gets the DNS cache that it is pointed at', async () => {
  const spec = await specOf({ enable_nodelocaldns: true });
  const facts = installed(spec);
  hostIn(spec, 'node1').selected = false;
  hostIn(spec, 'node2').settings.kubelet.config.maxPods = 99;
  expect((await planning(spec, facts).drift()).changes.map(({ action }) => action)).toContainEqual(
    expect.stringMatching(/^install nodelocaldns/),
  );
});

test('kube-proxy is not removed by an operation that leaves the network for later', async () => {
  const spec = await specOf({ kube_network_plugin: 'cilium' });
  const facts = installed(spec);
  facts.cluster.objects['DaemonSet/kube-proxy'] ??= {};
  spec.cluster.kubeProxy = undefined;
  expect((await planning(spec, facts).plan()).verdict).toBe('ready');
  const { verdict, plan } = await planning(spec, facts, { goal: 'scale' }).plan();
  expect([verdict, plan.problems.at(-1)?.message]).toEqual(['refused', expect.stringContaining('remove kube-proxy')]);
});

test('status downloads nothing, and is not stopped by an API that fails', async () => {
  const spec = await specOf({ local_path_provisioner_enabled: true, ...INLINE });
  const { drift, scripts } = planning(spec, installed(spec));
  expect((await drift()).changes.map(({ action }) => action)).toEqual([
    'install mine',
    'install local-path-provisioner',
  ]);
  expect(scripts.join()).not.toContain('curl');
  const failing = await planning(spec, installed(spec), { goal: 'apply' }, 1).drift();
  expect(failing.problems).toMatchObject([
    { severity: 'warning', message: expect.stringContaining('could not be read') },
  ]);
});

test("a host without macvlan's interface, or too old for nftables, blocks an install", () => {
  const spec = aSpec({ controlPlanes: 1, workers: 0, cluster: { kubeProxy: { mode: 'nftables' } } });
  const facts = blank(spec);
  hostIn(spec, 'node1').settings.system.macvlan = { parent: 'eth9', masquerade: true };
  memberIn(facts, 'node1').machine.kernel = '5.4.0-150-generic';
  expect(planCluster(spec, facts, { goal: 'apply' }).plan.problems.map(({ message }) => message)).toEqual([
    'It has no address on eth9, which its pods would share.',
    'It runs Linux 5.4.0-150-generic, and kube-proxy needs 5.13 for nftables.',
  ]);
});
