// A cluster from .deb packages, behind HAProxy as a service. Each test goes on from the one before.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { expectNoSecrets, keyMaterial, nodes, processIds } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';
import { buildFromPackages, layNetwork, removeRepositories, serveRepositories } from './packages.ts';

const [OLD, NEW] = ['1.33.4', '1.34.3'];
const HELD = 'kubeadm\nkubectl\nkubelet\n';
const SABOTEUR = '/etc/systemd/system/kubelet.service.d/saboteur.conf';
const keelson = new Keelson();
const folder = join(keelson.home, 'site');
const hostsFile = join(folder, 'hosts.ini');
const newcomer = join(folder, 'newcomer.ini');
const withNewcomer = ['-i', hostsFile, '-i', newcomer];
const labVariables = (name: string) =>
  parse(readFileSync(join(lab.inventoryAsItStands, `group_vars/all/${name}.yml`), 'utf8'));

/** Kubernetes' own downloads lead nowhere, so only packages can serve. */
const MIRRORS = { dl_k8s_io_url: 'http://10.77.0.1:8080/nowhere', github_url: 'http://10.77.0.1:8080/github.com' };

function set(variables: object): void {
  const all = { ...labVariables('checksums'), ...MIRRORS, ...variables };
  writeFileSync(join(folder, 'group_vars/k8s_cluster.yml'), stringify(all));
}

const packagesOn = (node: number) => lab.on(node, 'dpkg-query --show kubeadm kubectl kubelet | cut -f 2 | sort -u');
const everyProcess = () => Promise.all([1, 2].map(processIds));
const startsOf = async (unit: string, node: number) =>
  Number(await lab.on(node, `journalctl -b -o cat | grep -c '^Started ${unit}'`));
const serversOn = (node: number) => lab.on(node, "grep -o '10[.0-9]*:6443' /etc/haproxy/haproxy.cfg");

async function expectAt(node: number, version: string): Promise<void> {
  expect(await packagesOn(node)).toBe(`${version}-1.1\n`);
  expect(await lab.on(node, 'apt-mark showhold')).toBe(HELD);
  expect(await lab.on(node, 'dpkg --verify kubeadm kubelet; readlink /proc/$(pgrep -x kubelet)/exe')).toBe(
    '/usr/bin/kubelet\n',
  );
  expect((await nodes())[`node${node}`]).toMatchObject({ ready: true, cordoned: false, kubelet: `v${version}` });
}

beforeAll(async () => {
  await Promise.all([lab.reset(3), serveRepositories({ [OLD]: lab.programs(OLD), [NEW]: lab.programs(NEW) })]);
  await buildFromPackages(OLD, [2]);
});
afterAll(async () => {
  removeRepositories();
  await keelson.stop();
});

test('init --from writes an inventory, with no secret in it or in the history', async () => {
  const login = JSON.stringify(labVariables('login'));
  const fromWorker = await keelson.run('init', folder, '--from', lab.address(2), '-e', login);
  expect(fromWorker).toMatchObject({ code: 2, output: expect.stringContaining('not a control plane') });
  await keelson.succeed('init', folder, '--from', lab.address(1), '-e', login);
  const written = [hostsFile, join(folder, 'group_vars/all.yml')].map((path) => readFileSync(path, 'utf8')).join('');
  expect(written).toContain(`kube_version: ${OLD}`);
  expectNoSecrets(written + (await keelson.everythingKept()), await keyMaterial(1));
});

test('with it, adoption restarts nothing and leaves an empty plan', async () => {
  const before = await everyProcess();
  set({});
  expect((await keelson.succeed('adopt', '--yes', '-i', hostsFile)).output).toContain('ansible-kubeadm');
  expect((await keelson.plan('-i', hostsFile)).changes).toEqual([]);
  expect(await everyProcess()).toEqual(before);
});

test('a release that no repository has is refused before any drain', async () => {
  set({ kube_version: '1.34.2' });
  const before = await everyProcess();
  const { code, output } = await keelson.run('upgrade', '--yes', '-i', hostsFile);
  expect([code, output]).toEqual([2, expect.stringContaining('No repository has kubeadm 1.34.2')]);
  expect(await everyProcess()).toEqual(before);
  expect(await lab.on(1, 'ls /etc/apt/sources.list.d')).toBe('kubernetes.list\nsystem.list\n');
});

test('it is upgraded through apt, through a crash, and a worker that fails goes back to its packages', async () => {
  set({ kube_version: NEW });
  // Only the new kubelet refuses to start here.
  const saboteur = `[Service]\nExecStartPre=/bin/sh -c '/usr/bin/kubelet --version | grep ${OLD}'\nRestartSec=1\n`;
  await lab.on(2, `mkdir -p $(dirname ${SABOTEUR}); cat >${SABOTEUR}`, { stdin: saboteur });
  const before = await startsOf('kubelet', 1);

  const holdsLifted = () =>
    until('a hold to be lifted', async () => (await lab.on(1, 'apt-mark showhold')) !== HELD, 300);
  const { code, output } = await keelson.throughCrashes(['upgrade', '--yes', '-i', hostsFile], [holdsLifted]);
  expect([code, output]).toEqual([1, expect.stringContaining('node2 was put back as it was')]);
  await expectAt(1, NEW);
  await expectAt(2, OLD);
  expect(await startsOf('kubelet', 1), "the packages' scripts restart nothing").toBe(before + 1);
});

test('the next upgrade finishes the work, and containerd, HAProxy and all that was set by hand stay', async () => {
  await lab.on(2, `rm -f ${SABOTEUR}`);
  await keelson.succeed('upgrade', '--yes', '-i', hostsFile);
  await expectAt(2, NEW);
  for (const node of [1, 2]) {
    expect(await startsOf('haproxy', node)).toBe(1);
    expect(await lab.on(node, 'cat /etc/apt/preferences.d/50-kubelet')).toContain(`Pin: version ${NEW}-1.1\n`);
    expect(await lab.on(node, 'dpkg --verify containerd.io; readlink /proc/$(pgrep -x containerd)/exe')).toBe(
      '/usr/bin/containerd\n',
    );
    expect(await lab.on(node, 'pgrep -a -x kubelet')).toContain('--max-pods=77');
  }
  expect(await lab.on(1, 'pgrep -a -x kube-apiserver')).toContain('--event-ttl=3h');
  expect((await keelson.plan('-i', hostsFile)).changes).toEqual([]);
});

test('a control plane joins from packages, and HAProxy follows', async () => {
  set({
    kube_version: NEW,
    ignore_assert_errors: true,
    haproxy_image_repo: 'registry.k8s.io/library/haproxy',
    haproxy_image_tag: 'lab',
  });
  writeFileSync(newcomer, `[kube_control_plane]\nnode3 ansible_host=${lab.address(3)}\n[etcd]\nnode3\n`);
  await layNetwork(3);
  await keelson.succeed('scale', '--yes', ...withNewcomer);
  await expectAt(3, NEW);
  for (const node of [1, 2]) expect(await serversOn(node)).toBe(`${lab.address(1)}:6443\n${lab.address(3)}:6443\n`);
  expect((await keelson.plan(...withNewcomer)).changes).toEqual([]);
});

test('it leaves, and HAProxy follows', async () => {
  await keelson.succeed('remove', 'node3', '--yes', ...withNewcomer);
  for (const node of [1, 2]) expect(await serversOn(node)).toBe(`${lab.address(1)}:6443\n`);
  expect(await lab.on(3, 'apt-mark showhold; command -v kubelet kubeadm || true')).toBe('');
});

test("a reset removes Kubernetes' packages, frees the port, and leaves containerd's", async () => {
  await keelson.succeed('reset', '--yes', '-i', hostsFile);
  for (const node of [1, 2]) {
    const left =
      'apt-mark showhold; ls /etc/apt/preferences.d; ss -Hltn sport = :7443; command -v kubelet containerd || true';
    expect(await lab.on(node, left)).toBe('50-haproxy\n/usr/bin/containerd\n');
  }
});
