// One control plane and two workers, upgraded in parts with --limit. Each test goes on from the one before.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectPodsToTalk, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const keelson = new Keelson();
const given = (vars: object = {}) => lab.inventory({ controlPlanes: [1], workers: [2, 3], vars });
const upgrade = (inventory: string, ...more: string[]) => [
  'upgrade',
  '--yes',
  '--to',
  '1.34.3',
  '-i',
  inventory,
  ...more,
];
const versions = async () => Object.values(await nodes()).map(({ kubelet }) => kubelet);

beforeAll(async () => {
  await lab.reset(3);
  await keelson.succeed('apply', '--yes', '-i', given());
});
afterAll(() => keelson.stop());

test('a worker cannot go ahead of the control plane, which can go alone, with an Ansible hook', async () => {
  expect(await keelson.run(...upgrade(given(), '--limit', 'node2'))).toMatchObject({
    code: 2,
    output: expect.stringContaining('newer than an API server'),
  });

  const inventory = given({ greeting: 'from the inventory' });
  const hook = join(inventory, 'kubeadm.plugins.d/note/post_cp_upgrade');
  mkdirSync(hook, { recursive: true });
  writeFileSync(join(hook, 'note.yml'), '- raw: echo {{ greeting }} >>/root/noted\n');
  await keelson.succeed(...upgrade(inventory, '--limit', 'kube_control_plane'));
  expect(await versions()).toEqual(['v1.34.3', 'v1.33.4', 'v1.33.4']);
  expect(await lab.on(1, 'cat /root/noted')).toBe('from the inventory\n');
  expect(await keelson.run('apply', '--yes', '-i', given())).toMatchObject({
    code: 2,
    output: expect.stringContaining('cannot go back'),
  });
});

test('a worker that does not come back is put back on its kubelet and runtime, and the others go on', async () => {
  const inventory = given({ any_errors_fatal: false });
  mkdirSync(join(inventory, 'host_vars'));
  writeFileSync(join(inventory, 'host_vars/node2.yml'), 'kubelet_custom_flags: [--no-such-flag]\n');
  const { code, output } = await keelson.run(...upgrade(inventory, '-e', `@${lab.newerVars}`, '--limit', 'kube_node'));
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/these workers failed:\s+node2: the kubelet keeps exiting[^]*node2 was put back/),
  ]);
  expect(await nodes()).toMatchObject({
    node2: { ready: true, cordoned: false, kubelet: 'v1.33.4', runtime: expect.stringContaining('//1.7.24') },
    node3: { ready: true, cordoned: false, kubelet: 'v1.34.3', runtime: expect.stringContaining('//2.') },
  });
  await keelson.record('upgradeCluster', 'carry-on-past-a-worker');
});

test("system_upgrade updates packages and reboots while the node is drained, and someone's own cordon stays", async () => {
  await lab.on(
    2,
    `build() { mkdir -p /srv/p$1/DEBIAN; printf 'Package: sample\\nVersion: %s\\nArchitecture: all\\nMaintainer: none\\nDescription: none\\n' $1 >/srv/p$1/DEBIAN/control; dpkg-deb -b /srv/p$1 /srv/sample$1.deb; }
     build 1; build 2; dpkg -i /srv/sample1.deb; cd /srv
     { cat p2/DEBIAN/control; echo Filename: ./sample2.deb; echo Size: $(stat -c %s sample2.deb); echo SHA256: $(sha256sum <sample2.deb | cut -c 1-64); } >Packages
     echo 'deb [trusted=yes] file:/srv ./' >/etc/apt/sources.list`,
  );
  await lab.on(1, 'kubectl cordon node2');
  const command = keelson.start(...upgrade(given({ system_upgrade: true }), '--limit', 'node2'));
  await command.prints(/node2: reboot: started/);
  // A lab host may not reboot the kernel, so it shuts down and is started from outside.
  await until('node2 to go down', () =>
    lab.on(2, 'true').then(
      () => false,
      () => true,
    ),
  );
  await lab.restart(2);
  const { code, output } = await command.ended;
  expect(code, output).toBe(0);
  expect(await lab.on(2, 'dpkg-query --show sample')).toBe('sample\t2\n');
  expect((await nodes()).node2).toMatchObject({ ready: true, cordoned: true, kubelet: 'v1.34.3' });
  await expectPodsToTalk(2, 3);
});
