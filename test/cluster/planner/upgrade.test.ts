import { describe, expect, test } from 'vitest';
import type { ClusterSpec, Release } from '../../../cluster/spec.ts';
import { installed, limited, memberIn, planOf } from '../facts.ts';
import { aSpec, type Overrides } from '../specs.ts';

const CONTROL_PLANES = ['node1', 'node2', 'node3'];
const containing = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));
const everywhere = (names: string[], versions: Partial<Release>) =>
  Object.fromEntries(names.map((name) => [name, versions]));

function at(kubernetes: string, versions: Overrides<Release> = {}, rollout: Overrides<ClusterSpec['rollout']> = {}) {
  return aSpec({ cluster: { versions: { kubernetes, ...versions }, rollout } });
}

function releasesOn(plan: ReturnType<typeof planOf>, name: string, key: keyof Release) {
  return plan.turns.filter(({ host }) => host === name).map(({ release }) => release[key]);
}

describe('the path', () => {
  test('one minor: a snapshot, the control planes with one leading, then the workers', () => {
    const plan = planOf(at('1.34.3'), installed(at('1.33.4')));
    expect(plan).toMatchObject({ verdict: 'ready', problems: [], path: ['1.33.4', '1.34.3'] });
    expect(plan.lines[0]).toBe('cluster: save a snapshot of etcd');
    expect(plan.turns.map(({ host, upgrade, drain, interrupts }) => [host, upgrade, drain, interrupts])).toEqual([
      ['node1', 'cluster', true, true],
      ['node2', 'node', true, true],
      ['node3', 'node', true, true],
      ['node4', 'node', true, false],
      ['node5', 'node', true, false],
    ]);
    expect(plan.lines).toEqual(expect.arrayContaining(['node1: restart etcd', 'cluster: configure kube-proxy-pods']));
  });

  test('goes through each minor, by the patch releases that the inventory names or else the newest known', () => {
    const plan = planOf(at('1.34.3', { containerd: '2.1.4' }, { upgradePath: ['1.32.5'] }), installed(at('1.31.2')));
    expect(plan.path).toEqual(['1.31.2', '1.32.5', '1.33.11', '1.34.3']);
    expect(plan.work.stages.map(({ release }) => release.kubernetes)).toEqual(plan.path?.slice(1));
    expect(releasesOn(plan, 'node4', 'containerd')).toEqual(['1.7.24', '1.7.24', '2.1.4']);
  });

  test('etcd takes each minor from the patch release that its guide demands, with no drain for that', () => {
    const plan = planOf(at('1.34.3', { etcd: '3.7.0' }), installed(at('1.34.3')));
    expect(releasesOn(plan, 'node1', 'etcd')).toEqual(['3.5.32', '3.6.11', '3.7.0']);
    expect(plan.batches).toEqual([CONTROL_PLANES, CONTROL_PLANES, CONTROL_PLANES]);
    expect(plan.turns.every(({ drain, interrupts }) => !drain && interrupts)).toBe(true);
    expect(plan.work.snapshot).toBe(true);
  });

  test('what the inventory is silent about moves only when Kubernetes needs it to', () => {
    const silent = { etcd: undefined, containerd: undefined };
    const plan = planOf(at('1.36.4', silent), installed(at('1.34.3')));
    expect(releasesOn(plan, 'node1', 'etcd')).toEqual(['3.5.16', '3.5.32', '3.6.14']);
    expect(releasesOn(plan, 'node4', 'containerd')).toEqual(['1.7.24', '1.7.24']);
  });

  test.each([
    ['a minor back', at('1.32.5'), 'runs Kubernetes 1.33.4, and cannot go back to 1.32.5'],
    ['a patch release back', at('1.33.3'), 'cannot go back to 1.33.3'],
    ['an unknown minor', at('1.45.0'), 'cannot bring a cluster to Kubernetes 1.45'],
    ['an etcd too old for the target', at('1.36.4'), 'etcd 3.5.16 is too old for kubeadm 1.36.4'],
  ])('refuses %s', (_name, spec, message) => {
    const { verdict, errors } = planOf(spec, installed(at('1.33.4')));
    expect([verdict, errors[0]]).toEqual(['refused', expect.stringContaining(message)]);
  });

  test('refuses to take etcd a minor back', () => {
    const { errors } = planOf(at('1.34.3'), installed(at('1.34.3', { etcd: '3.6.5' })));
    expect(errors).toEqual(containing('etcd cannot go back from 3.6.5'));
  });

  test('says that new settings do not wait for the last minor', () => {
    const spec = at('1.35.8');
    for (const host of spec.hosts) host.settings.kubelet.config.maxPods = 200;
    expect(planOf(spec, installed(at('1.33.4'))).warnings).toEqual(containing('node5: The new settings take effect'));
    expect(planOf(at('1.35.8'), installed(at('1.33.4'))).warnings).toEqual([]);
  });
});

describe('an upgrade that was cut short', () => {
  test('upgrades no host twice, and keeps to the patch release that one already has', () => {
    const plan = planOf(at('1.34.3'), installed(at('1.32.5'), { node1: { kubernetes: '1.33.4' } }));
    expect(releasesOn(plan, 'node1', 'kubernetes')).toEqual(['1.34.3']);
    expect(releasesOn(plan, 'node2', 'kubernetes')).toEqual(['1.33.4', '1.34.3']);
  });

  test('is finished even if the inventory names no version', () => {
    const silent = aSpec({ cluster: { versions: { kubernetes: undefined } } });
    const plan = planOf(silent, installed(at('1.32.5'), { node1: { kubernetes: '1.33.4' } }));
    expect(plan.batches).toEqual([['node2', 'node3', 'node4', 'node5']]);
  });

  test('begins with the control plane that it left down, and does not hold that against the cluster', () => {
    const facts = installed(at('1.33.4'));
    const down = memberIn(facts, 'node3');
    down.owed = ['kube-apiserver'];
    delete down.manifests['kube-apiserver'];
    facts.workloads.readyServers = ['node1', 'node2'];
    const { verdict, batches } = planOf(at('1.34.3'), facts);
    expect([verdict, batches[0]?.[0]]).toEqual(['ready', 'node3']);
  });

  test("brings kubeadm's ConfigMap up to date before the next kubeadm reads it", () => {
    const all = everywhere([...CONTROL_PLANES, 'node4', 'node5'], { kubernetes: '1.33.4' });
    const [first, second] = planOf(at('1.34.3'), installed(at('1.32.5'), all)).work.stages;
    expect(first).toMatchObject({ release: { kubernetes: '1.33.4' }, controlPlanes: [], workers: [] });
    expect(second?.release.kubernetes).toBe('1.34.3');
  });

  test('lets a worker catch up through minors that could not run the etcd of today', () => {
    const spec = at('1.35.8', { etcd: '3.7.0' });
    const plan = planOf(spec, installed(spec, { node5: { kubernetes: '1.32.5' } }));
    expect(plan.errors).toEqual([]);
    expect(releasesOn(plan, 'node5', 'kubernetes')).toEqual(['1.33.11', '1.34.11', '1.35.8']);
    expect(plan.work.stages.map(({ release }) => release.kubernetes)).toEqual(['1.35.8', '1.35.8', '1.35.8']);
  });
});

describe('--limit', () => {
  test('can take the control planes alone', () => {
    const plan = planOf(limited(at('1.34.3'), ...CONTROL_PLANES), installed(at('1.33.4')));
    expect([plan.verdict, plan.batches]).toEqual(['ready', [CONTROL_PLANES]]);
  });

  test('keeps kube-proxy back while a control plane is', () => {
    const plan = planOf(limited(at('1.34.3'), 'node1'), installed(at('1.33.4')));
    expect([plan.verdict, plan.work.stages[0]?.release.kubernetes]).toEqual(['ready', '1.33.4']);
  });

  test.each([
    [limited(at('1.32.5'), 'node4'), 'The kubelet of node4 would be 1.32.5, newer than an API server'],
    [limited(at('1.33.4'), 'node1'), 'Control planes would run both 1.31.2 and 1.33.4'],
    [limited(at('1.35.8'), ...CONTROL_PLANES), 'The kubelet of node4 would be left at 1.31.2'],
    [limited(at('1.31.2', { etcd: '3.6.5' }), 'node1'), 'etcd changes its minor version, which takes every member'],
  ])('is refused where it breaks the skew policy (%#)', (spec, message) => {
    const { verdict, errors } = planOf(spec, installed(at('1.31.2')));
    expect([verdict, errors[0]]).toEqual(['refused', expect.stringContaining(message)]);
  });
});

describe('batches', () => {
  test.each([
    [3, [1, 1, 1]],
    [4, [1, 1, 1, 1]],
    [5, [1, 2, 2]],
    [7, [1, 3, 3]],
  ])('of %i control planes stay within the quorum', (controlPlanes, sizes) => {
    const cluster = { versions: { kubernetes: '1.34.3' }, rollout: { controlPlaneBatches: ['100%'] } };
    const { work } = planOf(aSpec({ controlPlanes, cluster }), installed(aSpec({ controlPlanes })));
    expect(work.stages[0]?.controlPlanes.map(({ length }) => length)).toEqual(sizes);
  });

  test('of workers follow serial', () => {
    const cluster = { versions: { kubernetes: '1.34.3' }, rollout: { workerBatches: [1, '40%'] } };
    const { work } = planOf(aSpec({ workers: 10, cluster }), installed(aSpec({ workers: 10 })));
    expect(work.stages[0]?.workers.map(({ length }) => length)).toEqual([1, 4, 4, 1]);
  });

  test("a cluster's only node is not drained", () => {
    const alone = { controlPlanes: 1, workers: 0 };
    const plan = planOf(aSpec({ ...alone, cluster: { versions: { kubernetes: '1.34.3' } } }), installed(aSpec(alone)));
    expect(plan.turns).toMatchObject([{ upgrade: 'cluster', drain: false }]);
  });

  test('system_upgrade reaches hosts that keep their version through upgrade, and not through apply', () => {
    const spec = at('1.33.4', {}, { systemUpgrade: { reboot: 'always' } });
    expect(planOf(spec, installed(spec)).changes).toEqual([]);
    const { lines, turns } = planOf(spec, installed(spec), { goal: 'upgrade' });
    expect(lines).toEqual(spec.hosts.map(({ name }) => `${name}: drain, update the system's packages`));
    expect(turns.map(({ interrupts }) => interrupts)).toEqual([true, true, true, false, false]);
  });
});

describe('before any change', () => {
  test('an unhealthy cluster blocks, unless cp_health_check_bypass is set', () => {
    const facts = installed(at('1.33.4'));
    facts.workloads.readyServers = ['node2', 'node3'];
    facts.etcd[1]!.healthy = false;
    Object.assign(facts.cluster.nodes[3]!, { ready: false, complaint: 'PLEG is not healthy.' });
    const expected = containing(
      'node1: Its API server',
      'node2: Its etcd member',
      'node4: Its node is not Ready: PLEG',
    );
    expect(planOf(at('1.34.3'), facts, { waived: true })).toMatchObject({ verdict: 'blocked', errors: expected });
    const bypassed = planOf(at('1.34.3', {}, { skipHealthChecks: true }), facts);
    expect(bypassed).toMatchObject({ verdict: 'ready', warnings: expected });
  });

  test('API servers that nobody asked are not called unready', () => {
    expect(planOf(at('1.34.3'), { ...installed(at('1.33.4')), workloads: undefined }).errors).toEqual([]);
  });

  test('a budget that can never allow a drain blocks, where its pod would have to move', () => {
    const facts = installed(at('1.33.4'));
    const labels = { app: 'db' };
    const budget = { namespace: 'shop', name: 'db', selector: { matchLabels: labels }, disruptionsAllowed: 0 };
    facts.workloads.budgets = [{ ...budget, expectedPods: 1, desiredHealthy: 1 }];
    facts.workloads.pods = [
      { namespace: 'shop', name: 'db-0', node: 'node5', labels, evictable: true, terminating: false },
    ];
    expect(planOf(at('1.34.3'), facts).errors).toEqual(containing('shop/db never lets pod db-0 leave node5'));
    expect(planOf(at('1.34.3'), facts, { waived: true }).verdict).toBe('ready');
    expect(planOf(limited(at('1.34.3'), ...CONTROL_PLANES), facts).verdict).toBe('ready');
    facts.workloads.budgets = [{ ...budget, expectedPods: 2, desiredHealthy: 1 }];
    expect(planOf(at('1.34.3'), facts).verdict).toBe('ready');
  });

  test('an API in use blocks the upgrade that removes it, and no earlier one', () => {
    const facts = installed(at('1.31.2'));
    facts.workloads.deprecatedApis = [{ api: 'flowcontrol.apiserver.k8s.io/v1beta3 flowschemas', removedIn: '1.32' }];
    expect(planOf(at('1.31.14'), facts).errors).toEqual([]);
    expect(planOf(at('1.33.4'), facts).errors).toEqual(containing('flowschemas is still in use, and Kubernetes 1.32'));
    expect(planOf(at('1.33.4'), facts, { waived: true }).verdict).toBe('ready');
  });
});
