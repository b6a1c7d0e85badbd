// One cluster, from the lab's inventory as it stands. Each test goes on from the one before.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  etcdMembers,
  expectNoSecrets,
  expectNothingLeft,
  expectPodsToTalk,
  jobStarts,
  keyMaterial,
  nodes,
  processIds,
  runs,
} from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const HOSTS = [1, 2, 3, 4, 5];
const inventory = ['-i', lab.inventoryAsItStands];
const [keelson, stranger] = [new Keelson(), new Keelson()];
let token = '';

beforeAll(() => lab.reset(5));
afterAll(() => Promise.all([keelson.stop(), stranger.stop()]));

test('an install survives kill -9 during a download, kubeadm init and a control-plane join', async () => {
  const { code, output } = await keelson.throughCrashes(
    ['apply', '--yes', ...inventory],
    [
      () => until('a download', () => lab.on(1, 'ls /var/cache/keelson/*.partial')),
      () => until('kubeadm init', () => runs(1, 'init --config'), 300),
      async () => {
        await until('kubeadm join', () => runs(2, 'join'), 300);
        token = (await lab.on(2, "awk '/token:/ {print $2}' /var/lib/keelson/discovery.conf")).trim();
      },
    ],
  );
  expect(code, output).toBe(0);
  expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
  expect(Object.values(await nodes()).map(({ ready }) => ready)).toEqual([true, true, true, true, true]);
  expect(await Promise.all(HOSTS.map((host) => jobStarts(host, 'kubeadm')))).toEqual([1, 1, 1, 1, 1]);
  await expectNothingLeft(HOSTS);
  await keelson.record('applyCluster', 'install-through-crashes');
});

test('a pod on one worker reaches a Service on the other by name', () => expectPodsToTalk(4, 5));

test('a second apply changes and restarts nothing', async () => {
  const before = await Promise.all(HOSTS.map(processIds));
  const { stdout } = await keelson.succeed('apply', '--yes', '--json', ...inventory);
  expect(JSON.parse(stdout).plan.changes).toEqual([]);
  expect(Object.keys(before[0])).toEqual(expect.arrayContaining(['etcd', 'kubelet', 'kube-apiserver']));
  expect(await Promise.all(HOSTS.map(processIds))).toEqual(before);
});

test('the kubeconfig works, and no key or token is in a history or a log', async () => {
  const kept = keelson.printed;
  const { stdout: kubeconfig } = await keelson.succeed('kubeconfig', ...inventory);
  keelson.printed = kept;
  expect(
    await lab.on(3, 'cat >/tmp/k; kubectl --kubeconfig /tmp/k get node node5 -o name', { stdin: kubeconfig }),
  ).toBe('node/node5\n');

  const everything = await keelson.everythingKept();
  const secrets = [...(await keyMaterial(1)), token];
  expect(everything).toContain('"nodeName":"node5"');
  expect(token).toMatch(/^\w{6}\.\w{16}$/);
  expect(secrets.length).toBeGreaterThan(10);
  expectNoSecrets(everything, secrets);
});

test('a second operation is refused, naming the first, until its lease is broken', async () => {
  const gate = join(keelson.home, 'gate');
  writeFileSync(gate, '#!/bin/sh\nuntil [ -e /run/go ]; do sleep 0.2; done\n', { mode: 0o755 });
  const vars = { node_labels: { team: 'a' }, kubeadm_hooks_pre_run: [gate] };
  const change = ['apply', '--yes', ...inventory, '-e', JSON.stringify(vars)];
  const first = keelson.start(...change);
  await first.prints(/pre_run hook gate: started/);
  await keelson.crash();
  await first.ended;

  const sameServer = await keelson.run('upgrade', '--yes', '--to', '1.34.3', ...inventory);
  expect([sameServer.code, sameServer.output]).toEqual([2, expect.stringContaining('applyCluster')]);
  await keelson.crash();
  const otherServer = await stranger.run('apply', '--yes', ...inventory);
  expect([otherServer.code, otherServer.output]).toEqual([
    2,
    expect.stringMatching(/applyCluster \(workflow .*keelson unlock/),
  ]);

  await stranger.succeed('unlock', '--yes', ...inventory);
  await stranger.succeed('apply', '--yes', ...inventory);
  for (const host of [1, 2, 3]) await lab.on(host, 'touch /run/go');
  const late = await keelson.run(...change);
  expect([late.code, late.output]).toEqual([3, expect.stringContaining("no longer holds the host's lease")]);
  expect(await lab.on(1, 'kubectl get nodes -l team -o name')).toBe('');
  await keelson.run('cancel', ...inventory);
});

test('after every host has restarted, pods still talk and the plan is empty', async () => {
  for (const host of HOSTS) await lab.kill(host);
  for (const host of HOSTS) await lab.start(host);
  await expectPodsToTalk(4, 5);
  expect((await keelson.plan(...inventory)).changes).toEqual([]);
});

test('with the first control plane dead, the other nodes stay Ready', async () => {
  await lab.kill(1);
  const others = ['node2', 'node3', 'node4', 'node5'];
  const look = async () => {
    const all = await until('the API', () => nodes(2), 30);
    expect(others.filter((name) => !all[name].ready)).toEqual([]);
    return all;
  };
  // A node that had lost the API with node1 would be given up at the same time as node1.
  for (let tries = 0; (await look()).node1.ready; tries++) {
    expect(tries).toBeLessThan(120);
    await sleep(2000);
  }
  await sleep(10_000);
  await look();
});
