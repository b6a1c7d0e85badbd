import { describe, expect, test } from 'vitest';
import { parseManifest } from '../../cluster/addons/manifest.ts';
import { refOf } from '../../cluster/addons/objects.ts';
import { planAddons, type AddonFacts } from '../../cluster/addons/plan.ts';
import { unreadiness } from '../../cluster/addons/readiness.ts';
import { recordIn, recordObject, type AddonRecord } from '../../cluster/addons/record.ts';
import type { Rendered } from '../../cluster/addons/render.ts';
import { toolArtifact } from '../../cluster/addons/tools.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import { asked } from './rendered.ts';

const map = (value: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'a', namespace: 'n' },
  data: { value },
});
const node = (name: string) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { rack: '1' } } });

function recordOf(name: string, more: Partial<AddonRecord> = {}): AddonRecord {
  return {
    ...{ name, module: 'custom-cni', phase: 'network', position: 1, version: '1', settled: true, leftovers: [] },
    ...{ manifests: [], amended: [], releases: [], amendments: [], secrets: [] },
    owned: [refOf(map('old'))],
    objects: [{ asked: map('old'), got: map('old') }],
    ...more,
  };
}

/** `wanted` are networks, by name. */
function plan(wanted: Record<string, Partial<Rendered>>, facts: Partial<AddonFacts> = {}) {
  const findings = new Findings();
  const readings = Object.keys(wanted).map((name) => ({
    addon: { module: 'custom-cni', name },
    input: { version: '1' },
    manifests: [],
  }));
  const all = {
    ...{ joining: [], upgrading: false, onlyForJoins: false, partial: false },
    ...{ readings, records: [], live: [map('old')], revisions: {}, secrets: [], ...facts },
  } as AddonFacts;
  const renderings = Object.values(wanted).map((one) => ({ objects: [], resources: [], amendments: [], ...one }));
  const unwanted = all.records.filter(({ name }) => !(name in wanted));
  return { ...planAddons(all, renderings, unwanted, findings), said: findings.all.map(({ message }) => message) };
}

describe('a plan', () => {
  const changed = { net: { objects: [map('new')] } };
  const records = [recordOf('net')];

  test('puts a network before joins if it is new, and before a rollout unless that upgrades Kubernetes', () => {
    const chart = { release: 'a', namespace: 'n', chart: 'a', values: {} };
    const plans = [
      plan(changed),
      plan({ net: { chart } }),
      plan(changed, { records }),
      plan(changed, { records, upgrading: true }),
    ];
    expect(plans.map(({ work }) => work.turns[0].ahead)).toEqual(['joins', 'rollout', 'rollout', undefined]);
  });

  test('to scale marks the joining node, and leaves a changed network alone', () => {
    const terms = { records, onlyForJoins: true, joining: ['w3'] };
    expect(plan(changed, terms).changes).toEqual([]);
    const { changes, work } = plan({ net: { ...changed.net, amendments: [node('w3'), node('w9')] } }, terms);
    expect(work.turns).toMatchObject([{ amend: true }]);
    expect(changes[0].diff).toContain('name: w3');
    expect(changes[0].diff).not.toMatch(/w9|ConfigMap/);
  });

  test('marks a wiped node anew, though its old Node has the marks', () => {
    const facts = {
      records: [recordOf('net', { amendments: [{ asked: node('w1'), got: node('w1') }] })],
      live: [map('old'), node('w1')],
    };
    const wanted = { net: { objects: [map('old')], amendments: [node('w1')] } };
    expect(plan(wanted, facts).changes).toEqual([]);
    expect(plan(wanted, { ...facts, joining: ['w1'] }).changes).toHaveLength(1);
  });

  test('removes in reverse, and keeps what nodes depend on while some are left out', () => {
    const all = [
      recordOf('cache', { phase: 'dns', position: 4, onRemoval: 'Restart your pods.' }),
      recordOf('operator', { phase: 'addons', position: 1 }),
      recordOf('resources', { phase: 'addons', position: 2 }),
    ];
    expect(plan({}, { records: all })).toMatchObject({
      work: { removals: ['resources', 'operator', 'cache'], leftovers: { cache: [] } },
      said: ['cache goes. Restart your pods.'],
    });
    expect(plan({}, { records: all, partial: true })).toMatchObject({
      work: { removals: ['resources', 'operator'] },
      said: ['cache stays, since removing it takes every node.'],
    });
  });

  test('refuses two that want one object in different ways', () => {
    expect(plan({ a: { objects: [map('1')] }, b: { objects: [map('1')] } }).said).toEqual([]);
    expect(plan({ a: { objects: [map('1')] }, b: { objects: [map('2')] } }).said).toEqual([
      'Both a and b have ConfigMap n/a (v1).',
    ]);
  });
});

test('a record is read back, unless it is damaged or from a newer Keelson', () => {
  const stored = recordObject(recordOf('net'));
  expect(recordIn(stored)).toEqual(recordOf('net'));
  expect(() => recordIn({ ...stored, data: { record: 'AAAA' } })).toThrow('keelson-addon-net is damaged');
  expect(() => recordIn({ ...stored, metadata: { annotations: { 'keelson.io/format': '2' } } })).toThrow(
    'newer Keelson',
  );
});

test('a manifest is read as Kubernetes reads it', () => {
  const text =
    'apiVersion: v1\nkind: A\nmetadata: {name: a}\nspec: [., e2, 2024-01-01, 65535:1, 0644, yes, 1.5, -.5, 1e3]\n---\n';
  expect(parseManifest(text, 'a.yml').map(({ spec }) => spec)).toEqual([
    ['.', 'e2', '2024-01-01', '65535:1', 420, true, 1.5, -0.5, 1000],
  ]);
});

test.for<[string, JsonObject, number, string | undefined]>([
  ['Deployment', { replicas: 2, updatedReplicas: 2, availableReplicas: 2 }, 0, undefined],
  [
    'Deployment',
    { replicas: 3, updatedReplicas: 2, availableReplicas: 2 },
    0,
    'an old pod still stands in for a new one.',
  ],
  ['Deployment', { replicas: 2, updatedReplicas: 1, availableReplicas: 2 }, 0, '1 of its 2 pods are new.'],
  [
    'DaemonSet',
    { desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable: 2 },
    0,
    '2 of its 3 pods are ready.',
  ],
  ['DaemonSet', { desiredNumberScheduled: 3, updatedNumberScheduled: 1, numberAvailable: 2 }, 1, undefined],
])('the readiness of a %s with %j and %i nodes down', ([kind, status, down, reason]) => {
  const object = {
    kind,
    metadata: { generation: 1 },
    spec: { replicas: 2 },
    status: { observedGeneration: 1, ...status },
  };
  expect(unreadiness(object, down)).toBe(reason);
});

test('hosts get no tools unasked, and those that are asked for come from their makers', async () => {
  expect((await asked({})).addons.tools).toEqual([]);
  const { tools } = (await asked({ helm_enabled: true, keelson_tools: ['crictl', 'nerdctl', 'calicoctl'] })).addons;
  expect(tools.flatMap((tool) => toolArtifact(tool, '1.2.3', 'aarch64').checksumUrls)).toEqual([
    'https://get.helm.sh/helm-v1.2.3-linux-arm64.tar.gz.sha256sum',
    'https://github.com/kubernetes-sigs/cri-tools/releases/download/v1.2.3/crictl-v1.2.3-linux-arm64.tar.gz.sha256',
    'https://github.com/containerd/nerdctl/releases/download/v1.2.3/SHA256SUMS',
    'https://github.com/projectcalico/calico/releases/download/v1.2.3/SHA256SUMS',
  ]);
});
