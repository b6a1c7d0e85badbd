// Changes of settings on one live cluster, and drains that do not go well. Each test goes on from the one before.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { create, expectNothingLeft, get, nodes, processIds, WEB_POD } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { probeApi } from './probes.ts';

const HOSTS = [1, 2, 3, 4];
const API_SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const keelson = new Keelson();
const given = (vars: object) => ['-i', lab.inventory({ controlPlanes: [1, 2, 3], workers: [4], vars })];
const commandOf = (node: number, program: string) => lab.on(node, `pgrep -a -x ${program}`);

/** Applies, sees the plan empty afterwards, and gives the processes that were restarted on each host. */
async function applyAndWatch(vars: object): Promise<string[][]> {
  const before = await Promise.all(HOSTS.map(processIds));
  await keelson.succeed('apply', '--yes', ...given(vars));
  const after = await Promise.all(HOSTS.map(processIds));
  expect((await keelson.plan(...given(vars))).changes).toEqual([]);
  return before.map((ids, host) =>
    Object.keys(ids)
      .filter((name) => ids[name] !== after[host][name])
      .sort(),
  );
}

beforeAll(async () => {
  await lab.reset(4);
  await keelson.succeed('apply', '--yes', ...given({}));
});
afterAll(() => keelson.stop());

const quiet = {
  kubelet_max_pods: 77,
  containerd_debug_level: 'warn',
  supplementary_addresses_in_ssl_keys: ['api.example.org'],
  kubeadm_patches: [{ target: 'kube-scheduler', patch: { metadata: { annotations: { note: 'it\'s "$(true)"' } } } }],
};

test('a kubelet setting, a runtime setting, a certificate name and a patch restart only what reads them', async () => {
  const { changes } = await keelson.plan(...given(quiet));
  expect(changes).toContainEqual(
    expect.objectContaining({
      host: 'node4',
      action: 'configure kubelet',
      reason: 'the inventory changed',
      diff: expect.stringContaining('+maxPods: 77'),
    }),
  );
  const controlPlane = ['containerd', 'kube-scheduler', 'kubelet'];
  expect(await applyAndWatch(quiet)).toEqual([controlPlane, controlPlane, controlPlane, ['containerd', 'kubelet']]);
  expect((await get(1, 'node node4')).status.capacity.pods).toBe('77');
  expect(
    await lab.on(3, 'openssl s_client -connect 127.0.0.1:6443 </dev/null 2>/dev/null | openssl x509 -noout -text'),
  ).toContain('api.example.org');
  expect(await lab.on(2, 'cat /etc/kubernetes/manifests/kube-scheduler.yaml')).toContain('"$(true)"');
});

test("a new flag, a removed variable and a hand edit are rolled out with no failed request, and someone's own flag stays", async () => {
  await lab.on(2, `sed -i 's/^\\( *\\)- kube-apiserver$/&\\n\\1- --max-requests-inflight=444/' ${API_SERVER}`);
  await lab.on(4, "sed -i 's/^cgroupDriver: systemd/cgroupDriver: cgroupfs/' /var/lib/kubelet/config.yaml");
  await until(
    'the edit to take',
    async () => (await commandOf(2, 'kube-apiserver')).includes('=444') && lab.on(2, 'kubectl get --raw /readyz'),
  );
  const vars = { ...quiet, kubelet_max_pods: undefined, kube_kubeadm_apiserver_extra_args: { 'event-ttl': '2h' } };
  const { changes, problems } = await keelson.plan(...given(vars));
  expect(changes).toContainEqual(
    expect.objectContaining({ host: 'node1', diff: expect.stringContaining('+--event-ttl: 2h') }),
  );
  expect(changes).toContainEqual(
    expect.objectContaining({ host: 'node4', reason: expect.stringContaining('edited by hand') }),
  );
  expect(JSON.stringify(problems)).toContain('--max-requests-inflight: 444');

  const tally = await probeApi([4], [1, 2, 3]);
  const restarted = await applyAndWatch(vars);
  expect((await tally()).failed).toEqual([]);
  expect(
    restarted.map((names) => ['kube-apiserver', 'etcd', 'containerd'].filter((name) => names.includes(name))),
  ).toEqual([['kube-apiserver'], ['kube-apiserver'], ['kube-apiserver'], []]);
  expect(await commandOf(2, 'kube-apiserver')).toMatch(/(?=.*--event-ttl=2h)(?=.*--max-requests-inflight=444)/);
  expect((await get(1, 'node node4')).status.capacity.pods).toBe('110');
  expect(await lab.on(4, 'grep ^cgroupDriver /var/lib/kubelet/config.yaml')).toBe('cgroupDriver: systemd\n');
  await keelson.record('applyCluster', 'change-settings');
});

const settled = { ...quiet, kubelet_max_pods: undefined, kube_kubeadm_apiserver_extra_args: { 'event-ttl': '2h' } };

test('a flag that keeps the first API server from starting is taken back, and goes no further', async () => {
  const others = await Promise.all([2, 3].map(processIds));
  const { code, output } = await keelson.run(
    'apply',
    '--yes',
    ...given({ ...settled, kube_kubeadm_apiserver_extra_args: { 'no-such-flag': 'x' } }),
  );
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/node1: kube-apiserver keeps exiting[^]*no-such-flag[^]*node1 was put back/),
  ]);
  expect(await lab.on(1, 'kubectl get --raw /readyz')).toBe('ok');
  expect(await commandOf(1, 'kube-apiserver')).toContain('--event-ttl=2h');
  expect(await Promise.all([2, 3].map(async (node) => (await processIds(node))['kube-apiserver']))).toEqual(
    others.map((ids) => ids['kube-apiserver']),
  );
  expect((await keelson.plan(...given(settled))).changes).toEqual([]);
  await expectNothingLeft(HOSTS);
  await keelson.record('applyCluster', 'roll-back');
});

test('what cannot change on a live cluster is refused by name', async () => {
  const { code, output } = await keelson.run(
    'apply',
    '--yes',
    ...given({ ...settled, kube_service_addresses: '10.96.0.0/16' }),
  );
  expect([code, output]).toEqual([2, expect.stringContaining('service ranges cannot change')]);
});

test('a blocked drain names the node, pod and budget and uncordons, and so does a cancel in mid-drain', async () => {
  const runc_version = parse(readFileSync(lab.newerVars, 'utf8')).runc_version;
  const move = [
    'apply',
    '--yes',
    '--limit',
    'node4',
    ...given({ ...settled, runc_version, drain_timeout: '10s', drain_retries: 0, pause_before_drain: true }),
  ];
  const selector = { matchLabels: { app: 'db' } };
  const budget = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'precious' },
    spec: { maxUnavailable: 0, selector },
  };
  const template = { metadata: { labels: selector.matchLabels }, spec: WEB_POD };
  await create(1, {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'db' },
    spec: { selector, template },
  });
  await lab.on(1, 'kubectl rollout status deployment/db --timeout 120s');

  expect(await keelson.run(...move)).toMatchObject({
    code: 3,
    output: expect.stringContaining('confirmation before the drain'),
  });
  // Running it again is no confirmation.
  expect((await keelson.run(...move)).code).toBe(3);
  await create(1, budget);
  await keelson.succeed('resume');
  expect(await keelson.run('watch')).toMatchObject({
    code: 3,
    output: expect.stringMatching(
      /node4 could not be drained: pod default\/db-\S+ is held by disruption budget default\/precious/,
    ),
  });
  expect((await nodes()).node4.cordoned).toBe(false);

  await keelson.succeed('resume');
  await until('the second drain', async () => (await nodes()).node4.cordoned);
  const watch = keelson.start('watch');
  await watch.prints(/drain/);
  await keelson.succeed('cancel');
  expect((await watch.ended).code).toBe(1);
  expect((await nodes()).node4.cordoned).toBe(false);
  expect(await lab.on(4, 'runc --version')).toContain('1.1.15');
  await keelson.record('applyCluster', 'cancel-in-mid-drain');

  // Now the budget is known beforehand. Once it is gone, a rerun carries on.
  expect(await keelson.run(...move)).toMatchObject({
    code: 3,
    output: expect.stringContaining('default/precious never lets'),
  });
  await lab.on(1, 'kubectl delete pdb precious');
  expect((await keelson.run(...move)).output).toContain('confirmation before the drain');
  await keelson.succeed('resume');
  await keelson.succeed('watch');
  expect(await Promise.all([3, 4].map((node) => lab.on(node, 'runc --version')))).toEqual([
    expect.stringContaining('1.1.15'),
    expect.stringContaining(runc_version),
  ]);
  expect((await nodes()).node4.cordoned).toBe(false);
  await expectNothingLeft(HOSTS);
});
