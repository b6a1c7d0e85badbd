// etcd as a systemd service. In each group, a test goes on from the one before.
import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { expectNoSecrets, expectNothingLeft, get, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { expectBlank, showJournalsOnFailure } from './members.ts';

const keelson = new Keelson();
afterAll(() => keelson.stop());
afterEach(showJournalsOnFailure);

const etcdctl = (node: number, args: string, store = 'etcd') =>
  lab.on(node, `set -a; . /etc/${store}.env; etcdctl ${args}`);

async function members(through: number, store?: string): Promise<string[]> {
  const listed = JSON.parse(await etcdctl(through, 'member list -w json', store)).members;
  return listed.map(({ name = 'unstarted', isLearner }) => `${name}${isLearner ? ' (learner)' : ''}`).sort();
}

const etcdServers = async (node: number) =>
  /--etcd-servers=(\S+)/.exec(await lab.on(node, 'pgrep -a kube-apiserver'))?.[1];
const urlsOf = (hosts: number[]) => hosts.map((n) => `https://${lab.address(n)}:2379`).join();
const etcdPids = (hosts: number[]) => Promise.all(hosts.map((node) => lab.on(node, 'pgrep -x etcd')));
const newerEtcd = () => /etcd_version: (\S+)/.exec(readFileSync(lab.newerVars, 'utf8'))?.[1];
const aThirdMember = (through: number) => () =>
  until('a third member', async () => (await members(through)).length === 3, 300);

/** The API server's own check takes the members in turn. Other requests go on failing now and then for longer. */
async function untilApiIsReady(): Promise<void> {
  const ready = 'for try in {1..5}; do kubectl get --raw /readyz --request-timeout 5s; sleep 2; done';
  await until('the API server to be ready without a member', () => lab.on(1, ready));
}

describe('on three hosts of its own', () => {
  const always = { etcd_deployment_type: 'host', etcd_cert_alt_names: ['etcd.example.org'] };
  const inventoryOf = (etcd: number[], vars = {}) => [
    '-i',
    lab.inventory({ controlPlanes: [1], workers: [1], etcd, vars: { ...always, ...vars } }),
  ];
  beforeAll(() => lab.reset(5));

  test('installs through kill -9 while a member joins, and leaves nothing to do', async () => {
    const inventory = inventoryOf([2, 3, 4]);
    const { code, output } = await keelson.throughCrashes(
      ['install', '--yes', ...inventory],
      [() => until('a join', () => lab.on(3, 'ls -d /var/lib/etcd'), 300)],
    );
    expect(code, output).toBe(0);
    expect(await members(2)).toEqual(['node2', 'node3', 'node4']);
    expect(await etcdServers(1)).toBe(urlsOf([2, 3, 4]));
    expect(Object.keys(await nodes())).toEqual(['node1']);
    expect(await lab.on(1, 'ls /etc/ssl/etcd/ssl')).not.toContain('ca-key');
    expect(await lab.on(3, 'openssl x509 -text -in /etc/ssl/etcd/ssl/member-node3.pem')).toContain('etcd.example.org');
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
    await expectNothingLeft([1, 2, 3, 4]);
    const keys = await lab.on(2, 'for key in /etc/ssl/etcd/ssl/*-key.pem; do sed -n 3p $key; done');
    expectNoSecrets(await keelson.everythingKept(), keys.trim().split('\n'));
    await lab.on(1, 'kubectl create configmap kept --from-literal since=install');
  });

  test('a member that is dead for good is replaced by another host, through kill -9', async () => {
    const others = await etcdPids([3, 4]);
    await lab.kill(2);
    await untilApiIsReady();
    const inventory = inventoryOf([3, 4, 5]);
    const { problems } = JSON.parse((await keelson.run('plan', '--json', ...inventory)).stdout);
    expect(problems).toContainEqual(
      expect.objectContaining({ host: 'node5', remedy: expect.stringContaining('keelson remove node2') }),
    );

    const removal = await keelson.throughCrashes(
      ['remove', 'node2', '--yes', ...inventoryOf([2, 3, 4], { reset_nodes: false })],
      [() => until('the API server to stop', () => lab.on(1, 'ls /var/lib/keelson/owed/kube-apiserver'))],
    );
    expect(removal.code, removal.output).toBe(0);
    expect(await members(3)).toEqual(['node3', 'node4']);

    const { code, output } = await keelson.throughCrashes(['scale', '--yes', ...inventory], [aThirdMember(3)]);
    expect(code, output).toBe(0);
    expect(await members(5)).toEqual(['node3', 'node4', 'node5']);
    expect(await etcdServers(1)).toBe(urlsOf([3, 4, 5]));
    expect(JSON.stringify((await get(1, 'cm kubeadm-config -n kube-system')).data)).not.toContain(lab.address(2));
    expect((await get(1, 'cm kept')).data).toEqual({ since: 'install' });
    expect(await etcdPids([3, 4])).toEqual(others);
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
  });

  test('a member that was wiped is noticed, and rejoins', async () => {
    const inventory = inventoryOf([3, 4, 5]);
    await lab.wipe(3);
    await untilApiIsReady();
    expect((await keelson.plan(...inventory)).changes).toMatchObject([
      { host: 'node3', reason: expect.stringMatching(/wiped/) },
    ]);
    await keelson.succeed('apply', '--yes', ...inventory);
    expect(await members(3)).toEqual(['node3', 'node4', 'node5']);
  });

  test('a setting that etcd rejects stops at one member, which is put back', async () => {
    const others = await etcdPids([4, 5]);
    const bad = inventoryOf([3, 4, 5], { etcd_extra_vars: { ETCD_MAX_WALS: 'many' } });
    const { code, output } = await keelson.run('apply', '--yes', ...bad);
    expect(output).toMatch(/etcd keeps exiting[^]*node3 was put back/);
    expect(code).toBe(1);
    expect(await etcdPids([4, 5])).toEqual(others);
    expect((await keelson.plan(...inventoryOf([3, 4, 5]))).changes).toEqual([]);
  });

  test('a new version and a new setting roll through the members', async () => {
    const newer = newerEtcd();
    const inventory = inventoryOf([3, 4, 5], { etcd_version: newer, etcd_max_wals: 7 });
    await keelson.succeed('apply', '--yes', ...inventory);
    const statuses = JSON.parse(await etcdctl(3, 'endpoint status --cluster -w json'));
    expect(statuses.map(({ Status }) => Status.version)).toEqual([newer, newer, newer]);
    expect(await lab.on(5, 'grep -az MAX_WALS /proc/$(pgrep -x etcd)/environ')).toBe('ETCD_MAX_WALS=7\0');
    await keelson.record('applyCluster', 'roll-through-etcd');
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
  });
});

describe('on the control planes, with a cluster for events', () => {
  const always = { etcd_deployment_type: 'host', etcd_events_cluster_enabled: true };
  const inventoryOf = (hosts: number[], versions: object = { kube_version: '1.34.3', etcd_version: newerEtcd() }) => [
    '-i',
    lab.inventory({ controlPlanes: hosts, workers: hosts, vars: { ...always, ...versions } }),
  ];
  beforeAll(async () => {
    await lab.reset(3);
    await keelson.succeed('install', '--yes', ...inventoryOf([1], {}));
  });

  test('Kubernetes and both stores are upgraded together', async () => {
    await keelson.succeed('upgrade', '--yes', ...inventoryOf([1]));
    expect((await nodes()).node1).toMatchObject({ ready: true, kubelet: 'v1.34.3' });
    for (const store of ['etcd', 'etcd-events'])
      expect(JSON.parse(await etcdctl(1, 'endpoint status -w json', store))[0].Status.version).toBe(newerEtcd());
  });

  test('grows from one to three, and keeps events apart', async () => {
    await keelson.succeed('scale', '--yes', ...inventoryOf([1, 2, 3]));
    expect(await members(3, 'etcd-events')).toEqual(['node1-events', 'node2-events', 'node3-events']);
    for (const node of [1, 2, 3]) expect(await etcdServers(node)).toBe(urlsOf([1, 2, 3]));
    const events = 'get /registry/events --prefix --keys-only --limit 1';
    expect(await etcdctl(2, events, 'etcd-events')).toContain('/registry/events/');
    expect(await etcdctl(2, events)).toBe('');
    expect((await keelson.plan(...inventoryOf([1, 2, 3]))).changes).toEqual([]);
  });

  test('the first leaves while it is alive, and the rest are reset', async () => {
    const inventory = inventoryOf([1, 2, 3]);
    await keelson.succeed('remove', 'node1', '--yes', ...inventory);
    expect([...(await members(2)), ...(await members(2, 'etcd-events'))].join()).toBe(
      'node2,node3,node2-events,node3-events',
    );
    expect(await etcdServers(3)).toBe(urlsOf([2, 3]));
    expect((await keelson.plan(...inventory)).changes).toEqual([]);
    // A removal deletes no data, and the snapshot from before the upgrade is on this host.
    await lab.on(1, 'cd /var/lib/keelson; test -s snapshots/before-upgrade-*.db; rm -r snapshots');
    await keelson.succeed('reset', '--yes', ...inventory);
    for (const node of [1, 2, 3]) await expectBlank(node);
  });
});
