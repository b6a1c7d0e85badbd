import { describe, expect, test } from 'vitest';
import type { Facts } from '../../../cluster/facts.ts';
import { hostDrift } from '../../../cluster/host-drift.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { CORDONED_BY } from '../../../cluster/node-metadata.ts';
import { planHash } from '../../../cluster/planner/plan.ts';
import { seal } from '../../../cluster/sealed.ts';
import type { HostSettings, Spec } from '../../../cluster/spec.ts';
import { blank, hostIn, installed, limited, memberIn, nodeScopeOf, planOf } from '../facts.ts';
import { aSpec } from '../specs.ts';

type Edit = (settings: HostSettings, spec: Spec) => unknown;

/** With node1's settings edited. */
function edited(edit: Edit): Spec {
  const spec = aSpec();
  edit(hostIn(spec, 'node1').settings, spec);
  return spec;
}

function apiServerOn(facts: Facts, name: string) {
  const { spec } = memberIn(facts, name).manifests['kube-apiserver'] as JsonObject;
  return (spec as { containers: { command: string[]; env?: object[] }[] }).containers[0]!;
}

const withFlag = edited((own) => (own.controlPlane!.apiServer.flags['event-ttl'] = '2h'));
const policy = { path: '/etc/kubernetes/audit/policy.yaml', content: 'rules: []\n', mode: '0644' };
const mirror = { url: 'https://mirror.example', capabilities: ['pull'], skipVerify: false, overridePath: false };

describe('a setting restarts only what reads it, when it comes and when it goes', () => {
  test.each<[string, Edit, string[], boolean]>([
    ['an API server flag', (own) => (own.controlPlane!.apiServer.flags.v = '2'), ['kube-apiserver'], true],
    ['an audit policy', (own) => own.controlPlane!.apiServer.files.push(policy), ['kube-apiserver'], true],
    ['a scheduler flag', (own) => (own.controlPlane!.scheduler.flags.v = '2'), ['kube-scheduler'], false],
    ['an etcd flag', (own) => (own.etcd!.flags['snapshot-count'] = '5000'), ['etcd', 'kube-apiserver'], true],
    ['a kubelet field', (own) => (own.kubelet.config.maxPods = 200), ['kubelet'], false],
    ['a kubelet flag', (own) => own.kubelet.args.push('--v=4'), ['kubelet'], false],
    ['a runtime setting', (own) => (own.containerd.logLevel = 'debug'), ['containerd'], false],
    ['a registry mirror', (own) => own.containerd.mirrors.push({ prefix: 'docker.io', hosts: [mirror] }), [], false],
    [
      'a kernel parameter',
      (own) => (own.system.sysctls['net.ipv4.ip_local_reserved_ports'] = '30000-33000'),
      [],
      false,
    ],
    ['a certificate name', (_own, spec) => spec.cluster.api.certificateNames.push('api.example'), [], false],
    ['a label', (own) => (own.labels.zone = 'a'), [], false],
    ['a taint', (own) => own.taints.push('gpu=yes:NoSchedule'), [], false],
    ['a kube-proxy field', (_own, spec) => (spec.cluster.kubeProxy!.oomScoreAdj = -998), ['kube-proxy'], false],
    ['a DNS upstream', (_own, spec) => spec.cluster.dns.upstreams.push('192.0.2.53'), ['coredns'], false],
    [
      'a kubeadm patch',
      (own) => own.patches.push({ ...policy, path: 'kube-scheduler0+merge.yaml', content: 'spec: {priority: 7}\n' }),
      ['kube-scheduler'],
      false,
    ],
  ])('%s', (_name, edit, restarts, interrupts) => {
    expect(planOf(edited(edit), installed(edited(edit))).changes).toEqual([]);
    for (const plan of [planOf(edited(edit), installed(aSpec())), planOf(aSpec(), installed(edited(edit)))]) {
      expect(plan).toMatchObject({ verdict: 'ready', problems: [], work: { snapshot: false } });
      expect(plan.changes.some(({ diff, reason }) => diff && reason === 'the inventory changed')).toBe(true);
      expect([...new Set(plan.changes.flatMap((change) => change.restarts ?? []))]).toEqual(restarts);
      expect(plan.turns.some((turn) => turn.interrupts)).toBe(interrupts);
      expect(plan.turns.some((turn) => turn.drain)).toBe(false);
    }
  });
});

test('settings go to one host at a time, whatever serial says', () => {
  const spec = aSpec({ controlPlanes: 5, cluster: { rollout: { controlPlaneBatches: [2], workerBatches: ['100%'] } } });
  const facts = installed(spec);
  for (const host of spec.hosts) host.settings.kubelet.config.maxPods = 200;
  expect(planOf(spec, facts).batches).toEqual([spec.hosts.map(({ name }) => name)]);
  expect(planOf(limited(spec, 'node6'), facts).batches).toEqual([['node6']]);
});

describe('hand edits', () => {
  test("to Keelson's own settings are undone", () => {
    const facts = installed(withFlag);
    const server = apiServerOn(facts, 'node1');
    server.command = server.command.map((word) => word.replace('--event-ttl=2h', '--event-ttl=9h'));
    memberIn(facts, 'node4').files.containerd!['/etc/containerd/config.toml']!.live!.content += '# mine\n';
    memberIn(facts, 'node5').programs.runc!.replaced = true;
    expect(planOf(withFlag, facts).changes).toMatchObject([
      { host: 'node1', reason: 'it was edited by hand', diff: '---event-ttl: 9h\n+--event-ttl: 2h' },
      { host: 'node4', action: 'configure containerd', reason: 'it was edited by hand' },
      { host: 'node5', action: 'install runc 1.1.15', reason: 'it was replaced by hand' },
    ]);
  });

  test('to anything else are kept, and reported in one line for all hosts', () => {
    const facts = installed(aSpec());
    for (const name of ['node2', 'node4', 'node5']) memberIn(facts, name).kubeletConfig.maxPods = 50;
    expect(planOf(aSpec(), facts)).toMatchObject({
      changes: [],
      warnings: ['node2, node4, node5: The kubelet has maxPods: 50. Keelson did not set that, and keeps it.'],
    });
  });

  test.each([
    [['--profiling'], { '--profiling': true }],
    [['--v', '4'], { '--v': '4' }],
  ])('that add the words %j keep that flag, and leave the others to the inventory', (words, command) => {
    const facts = installed(aSpec());
    apiServerOn(facts, 'node1').command.push(...words);
    const { pods } = hostDrift(nodeScopeOf(withFlag, 'node1'), memberIn(facts, 'node1'));
    const { kept, changes } = pods.find(({ pod }) => pod === 'kube-apiserver')!;
    expect(kept).toEqual({ spec: { containers: { '[kube-apiserver]': { command } } } });
    expect(changes.map(({ to }) => to)).toEqual(['2h']);
  });
});

describe('what an operation left undone', () => {
  test('a restart that is owed, a stopped kubelet and a cordon are all planned', () => {
    const facts = installed(aSpec());
    memberIn(facts, 'node4').owed = ['containerd'];
    memberIn(facts, 'node5').activeUnits = ['containerd'];
    facts.cluster.nodes[3]!.annotations[CORDONED_BY] = 'an-upgrade';
    facts.cluster.nodes[4]!.cordoned = true;
    expect(planOf(aSpec(), facts)).toMatchObject({
      lines: ['node4: uncordon', 'node4: restart containerd', 'node5: start kubelet'],
      work: { uncordon: ['node4'] },
    });
  });

  test('a kernel parameter that cannot be written is a warning, and one above its floor is nothing', () => {
    const spec = edited((own) => (own.system.sysctlFloors = { 'fs.file-max': 100, 'kernel.pid_max': 100 }));
    const facts = installed(spec);
    Object.assign(memberIn(facts, 'node1').sysctls, {
      'fs.file-max': { value: '50', writable: false },
      'kernel.pid_max': { value: '99999999', writable: true },
    });
    const warnings = ['node1: These kernel parameters cannot be written: fs.file-max.'];
    expect(planOf(spec, facts)).toMatchObject({ changes: [], warnings });
  });
});

test.each<[string, Edit]>([
  ['The pod ranges', (_own, { cluster }) => (cluster.network.podSubnets = ['10.9.0.0/16'])],
  ['The DNS domain', (_own, { cluster }) => (cluster.dnsDomain = 'example')],
  ["The API server's port", (_own, { cluster }) => (cluster.api.port = 8443)],
  ["Etcd's data folder", (_own, { cluster }) => (cluster.etcd.dataDir = '/data/etcd')],
  ['Encryption at rest', (_own, { cluster }) => (cluster.encryption = { provider: 'aescbc', resources: ['secrets'] })],
  ["Containerd's root folder", (own) => (own.containerd.rootDir = '/data/containerd')],
])('%s cannot change on a live cluster', (name, edit) => {
  const { verdict, errors } = planOf(edited(edit), installed(aSpec()));
  expect([verdict, errors[0]]).toEqual(['refused', expect.stringContaining(`node1: ${name} cannot change`)]);
});

describe('a secret that the inventory no longer has stays out of the plan', () => {
  const SECRET = 'correct-horse';
  const content = `spec: {containers: [{name: kube-apiserver, env: [{name: KEY, value: ${SECRET}}]}]}\n`;

  test.each<[string, Edit]>([
    ['a registry password', (own) => own.containerd.credentials.push({ registry: 'r.example', password: SECRET })],
    ['a patch', (own) => own.patches.push({ path: 'kube-apiserver0.yaml', content, mode: '0600', sensitive: true })],
    [
      'a flag',
      (_own, { hosts }) => hosts.slice(0, 3).map((h) => (h.settings.controlPlane!.apiServer.flags['a-token'] = SECRET)),
    ],
  ])('%s', (_name, edit) => {
    const facts = installed(edited(edit));
    expect(JSON.stringify([...facts.hosts])).toContain(SECRET);
    const { plan } = planOf(aSpec(), facts);
    expect(plan.changes).not.toEqual([]);
    expect(JSON.stringify(plan)).not.toContain(SECRET);
  });

  test('one that was added by hand', () => {
    const facts = installed(aSpec());
    apiServerOn(facts, 'node1').env = [{ name: 'KEY', value: SECRET }];
    memberIn(facts, 'node4').files.containerd!['/etc/containerd/config.toml']!.live!.content += `auth = "${SECRET}"\n`;
    const { plan } = planOf(aSpec(), facts);
    expect([plan.changes.length, plan.problems.length]).toEqual([1, 1]);
    expect(JSON.stringify(plan)).not.toContain(SECRET);
  });
});

describe('the hash', () => {
  const hashOf = (spec: Spec, facts: Facts) => planHash(spec, planOf(spec, facts).changes);

  test('does not depend on facts that change no step', () => {
    const later = installed(aSpec());
    Object.assign(memberIn(later, 'node1'), { clockAhead: [1, 2], lease: { epoch: 9 }, listeningPorts: [80] });
    later.cluster.nodes[0]!.resourceVersion = '77';
    expect(hashOf(withFlag, later)).toBe(hashOf(withFlag, installed(aSpec())));
  });

  test('does not depend on who logs in, where the inventory is, or where its secrets are', () => {
    const variant = (name: string) =>
      edited((own, spec) => {
        own.containerd.credentials.push({ registry: 'r.example', password: seal({ env: name }) });
        spec.cluster.origin = { inventory: `${name}.ini` };
        spec.hosts[0]!.login.user = name;
      });
    expect(hashOf(variant('a'), blank(aSpec()))).toBe(hashOf(variant('b'), blank(aSpec())));
  });

  test('covers what a join will set, the machines it reaches and the hooks it runs', () => {
    const hook = { event: 'pre_run', path: 'a.sh', kind: 'executable' as const };
    const specs = [
      aSpec(),
      withFlag,
      edited((_own, spec) => (spec.hosts[0]!.login.port = 2222)),
      ...['1', '2'].map((sha256) => aSpec({ cluster: { hooks: [{ ...hook, sha256 }] } })),
    ];
    expect(new Set(specs.map((spec) => hashOf(spec, blank(spec)))).size).toBe(specs.length);
  });
});
