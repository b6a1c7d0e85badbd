// One cluster with stacked etcd, through a life of joins and losses. Each test goes on from the one before.
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { create, etcdMembers, expectNothingLeft, get, nodes, processIds, runs, WEB_POD } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { expectBlank, showJournalsOnFailure, watchThroughBalancer } from './members.ts';

const keelson = new Keelson();
afterAll(() => keelson.stop());
afterEach(showJournalsOnFailure);

const inventoryOf = (controlPlanes: number[], workers: number[]) => ['-i', lab.inventory({ controlPlanes, workers })];
const balancerOn = (node: number) => lab.on(node, 'cat /etc/kubernetes/balancer/nginx.conf');

async function published(through: number): Promise<string> {
  const maps = ['cm kubeadm-config -n kube-system', 'cm cluster-info -n kube-public'].map((one) => get(through, one));
  return JSON.stringify((await Promise.all(maps)).map(({ data }) => data));
}

describe('a cluster that grows, and loses its first control plane', () => {
  let all: string[];
  beforeAll(async () => {
    await lab.reset(6);
    all = inventoryOf([1, 2, 3], [4, 5, 6]);
    await keelson.succeed('install', '--yes', ...inventoryOf([1], [4]));
  });

  test('grows from 1 and 1 to 3 and 2 through kill -9, and drops no connection', async () => {
    const before = await Promise.all([1, 4].map(processIds));
    const stillOpen = await watchThroughBalancer(4, 1);
    const grown = inventoryOf([1, 2, 3], [4, 5]);
    const { code, output } = await keelson.throughCrashes(
      ['scale', '--yes', ...grown],
      [() => until('a control plane to join', () => runs(2, 'join'), 300)],
    );
    expect(code, output).toBe(0);
    expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
    expect(Object.values(await nodes()).map(({ ready }) => ready)).toEqual([true, true, true, true, true]);
    expect(await balancerOn(4)).toContain(`${lab.address(3)}:6443`);
    expect(await stillOpen()).toBe(true);
    const after = await Promise.all([1, 4].map(processIds));
    // CoreDNS gains a replica, and its pods may move.
    for (const [index, { coredns, ...ids }] of before.entries()) expect(after[index]).toMatchObject(ids);
    expect((await keelson.plan(...grown)).changes).toEqual([]);
    await keelson.record('scaleCluster', 'grow');
  });

  test('a worker joins while the first control plane is dead, through kill -9, and restarts nothing', async () => {
    const { coredns, ...before } = await processIds(4);
    await lab.kill(1);
    const { code, output } = await keelson.throughCrashes(
      ['scale', '--yes', ...all],
      [(command) => command.prints(/node6: join the cluster: started/)],
    );
    expect(code, output).toBe(0);
    expect((await nodes(2)).node6.ready).toBe(true);
    expect(await processIds(4)).toMatchObject(before);
  });

  test('a removal that would cost the quorum is refused', async () => {
    const { code, output } = await keelson.run('remove', 'node2', '--yes', ...all);
    expect(output).toMatch(/node2: Its etcd member cannot be removed.*Not healthy: node1/);
    expect(code).toBe(2);
  });

  test('the dead control plane is removed through kill -9, and nothing names it afterwards', async () => {
    const { code, output } = await keelson.throughCrashes(
      ['remove', 'node1', '--yes', ...all],
      [(command) => command.prints(/remove its etcd member: started/)],
    );
    expect(code, output).toBe(0);
    expect(await etcdMembers(2)).toEqual(['node2', 'node3']);
    expect(await nodes(2)).not.toHaveProperty('node1');
    for (const text of [await published(2), await balancerOn(4), await lab.on(4, 'ip route')])
      expect(text).not.toContain(lab.address(1));
    await keelson.record('removeNodes', 'remove-dead-control-plane');
    const renewal = await keelson.succeed('certs', 'renew', '--yes', '--json', ...all);
    expect(JSON.parse(renewal.stdout).skipped).toEqual([]);
  });

  test('a blank host of that name stays out until scale --limit names it, wherever the inventory lists it', async () => {
    await lab.wipe(1);
    const { changes, problems } = await keelson.plan(...all);
    expect(changes).toEqual([]);
    expect(problems).toContainEqual(
      expect.objectContaining({ host: 'node1', message: 'It was removed, and stays out.' }),
    );

    const { code, output } = await keelson.throughCrashes(
      ['scale', '--yes', '--limit', 'node1', ...all],
      [() => until('it to join', () => runs(1, 'join'), 300)],
    );
    expect(code, output).toBe(0);
    expect(await etcdMembers(2)).toEqual(['node1', 'node2', 'node3']);
    expect((await nodes(1)).node1.ready).toBe(true);
    expect(await balancerOn(4)).toContain(`${lab.address(1)}:6443`);
    expect((await keelson.plan(...inventoryOf([2, 3, 1], [4, 5, 6]))).changes).toEqual([]);
    await expectNothingLeft([1, 2, 3, 4, 5, 6]);
  });
});

describe('a cluster that shrinks', () => {
  let all: string[];
  beforeAll(async () => {
    await lab.reset(5);
    all = inventoryOf([1, 2, 3], [4, 5]);
    await keelson.succeed('install', '--yes', ...all);
  });

  test('a control plane that was wiped is noticed, and rejoins', async () => {
    await lab.wipe(3);
    const { changes } = await keelson.plan(...all);
    expect(changes).toContainEqual(expect.objectContaining({ host: 'node3', reason: expect.stringMatching(/wiped/) }));
    await keelson.succeed('apply', '--yes', ...all);
    expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
  });

  test("a live worker is drained and reset through kill -9, and a mounted volume's data stays", async () => {
    const selector = { matchLabels: { app: 'web' } };
    const template = { metadata: { labels: selector.matchLabels }, spec: WEB_POD };
    await lab.on(1, 'kubectl cordon node4');
    await create(1, {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'web' },
      spec: { selector, template },
    });
    await lab.on(1, 'kubectl rollout status deployment/web --timeout 60s; kubectl uncordon node4');
    await lab.on(
      5,
      `mkdir -p /srv/volume '/var/lib/kubelet/plugins/a disk'; echo precious >/srv/volume/data
       mount --bind /srv/volume '/var/lib/kubelet/plugins/a disk'
       echo mine >/etc/kubernetes/ssl/oidc.pem; echo mine >/opt/cni/bin/mine; iptables -A INPUT -p tcp --dport 9 -j DROP`,
    );
    const { code, output } = await keelson.throughCrashes(
      ['remove', 'node5', '--yes', ...all],
      [() => until('the reset to begin', () => lab.on(5, 'systemctl is-active --quiet kubelet || echo stopped'))],
    );
    expect(code, output).toBe(0);
    expect(await lab.on(5, 'cat /srv/volume/data /etc/kubernetes/ssl/oidc.pem /opt/cni/bin/mine')).toBe(
      'precious\nmine\nmine\n',
    );
    await lab.on(5, 'rm -r /etc/kubernetes/ssl/oidc.pem /opt/cni/bin/mine; iptables -D INPUT -p tcp --dport 9 -j DROP');
    await expectBlank(5);
    await lab.on(1, 'kubectl rollout status deployment/web --timeout 60s');
    expect((await get(1, 'pods -l app=web')).items.map(({ spec }) => spec.nodeName)).toEqual(['node4']);
  });

  test('live control planes leave one after the other, through an even count, and their data is set aside', async () => {
    await keelson.succeed('remove', 'node1', '--yes', ...all);
    expect(await published(2)).not.toContain(lab.address(1));
    expect(await lab.on(1, 'ls /var/lib/etcd.set-aside-*')).toBe('snap\nwal\n');
    await expectBlank(1);

    await keelson.succeed('remove', 'node3', '--yes', ...inventoryOf([2, 3], [4]));
    expect(await etcdMembers(2)).toEqual(['node2']);
    expect(Object.keys(await nodes(2))).toEqual(['node2', 'node4']);
    expect((await keelson.plan(...all)).changes).toEqual([]);
    expect((await keelson.run('remove', 'node2', '--yes', ...all)).code).toBe(2);
  });

  test('reset asks, survives kill -9, and leaves hosts that take a new install', async () => {
    const even = inventoryOf([2, 3], [4]);
    const asked = await keelson.run('reset', ...even);
    expect(asked.output).toMatch(/DELETE etcd's data/);
    expect(asked.code).toBe(3);
    const declined = await keelson.atTerminal(['reset', ...even], /Type the cluster's name/, ['yes', 'no']);
    expect(declined.match(/Type the cluster's name \(cluster.local\)/g)?.length).toBeGreaterThan(1);
    expect(Object.keys(await nodes(2))).toEqual(['node2', 'node4']);

    const { code, output } = await keelson.throughCrashes(
      ['reset', '--yes', ...even],
      [() => until('the reset to begin', () => lab.on(2, 'systemctl is-active --quiet kubelet || echo stopped'))],
    );
    expect(code, output).toBe(0);
    for (const node of [2, 4]) await expectBlank(node);
    await keelson.record('resetCluster', 'reset');

    await keelson.succeed('install', '--yes', ...inventoryOf([2], [4]));
    expect((await get(2, 'deployments')).items).toEqual([]);
  });
});
