// How Keelson gets onto hosts, and what it says when it cannot.
import { execFileSync, spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectNoSecrets, expectPodsToTalk, get, keyMaterial, processIds } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const KEY = join(lab.inventoryAsItStands, '../key');
const keelson = new Keelson();
const footprint = (node: number) =>
  lab.on(
    node,
    'find /usr/local/bin /opt /etc/kubernetes /etc/containerd /var/cache/keelson /var/lib/keelson -type f 2>/dev/null || true',
  );

beforeAll(() => lab.reset(5));
afterAll(() => keelson.stop());

test('a changed key, a refused sudo, a dead host and a taken port are reported together, and nothing is written', async () => {
  await lab.wipe(2, { newKey: true });
  await lab.on(3, 'rm /etc/sudoers.d/ops');
  await lab.cut(4);
  await lab.on(5, 'systemd-run --quiet --unit squatter socat TCP-LISTEN:10250,fork /dev/null');

  const { code, output } = await keelson.run('apply', '--yes', '--accept-new-host-keys', '-i', lab.inventoryAsItStands);
  expect(code, output).toBe(3);
  expect(output).toMatch(/node2: .*host key.*changed/i);
  expect(output).toMatch(/node3: .*sudo/);
  expect(output).toMatch(/node4: .*10\.77\.0\.14/);
  expect(output).toMatch(/node5: Something listens on port 10250/);
  expect(await Promise.all([1, 2, 3, 4, 5].map(footprint))).toEqual(['', '', '', '', '']);
  await keelson.run('cancel');
  await lab.reset(3);
});

test('a wrong checksum is refused, and nothing is installed', async () => {
  const inventory = lab.inventory({
    controlPlanes: [1],
    workers: [2],
    vars: { kubelet_binary_checksum: `sha256:${'0'.repeat(64)}` },
  });
  const { code, output } = await keelson.run('apply', '--yes', '-i', inventory);
  expect(code, output).toBe(2);
  expect(output).toMatch(/kubelet 1\.33\.4 cannot be had.*has the checksum sha256:\w{64}, not sha256:0{64}/);
  for (const node of [1, 2]) {
    const files = (await footprint(node)).trim().split('\n');
    expect(
      files.filter((path) => !/^\/var\/(cache|lib)\/keelson\//.test(path) || /\/kubelet-|partial/.test(path)),
    ).toEqual([]);
  }
});

test('passwords, an agent, a jump host and new host keys all lead in, and a power cut in mid-init or mid-join is survived', async () => {
  const [password, sudoPassword] = [`it's $ecret "1"`, 'second-Secret'];
  await lab.on(1, "chpasswd; rm /home/ops/.ssh/authorized_keys; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops", {
    stdin: `ops:${password}\n`,
  });
  await lab.on(
    2,
    "chpasswd; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops; echo 'MaxSessions 2' >>/etc/ssh/sshd_config; systemctl reload ssh",
    {
      stdin: `ops:${sudoPassword}\n`,
    },
  );
  await lab.on(3, "echo 'AllowUsers ops@10.77.0.12' >>/etc/ssh/sshd_config; systemctl reload ssh");

  const vars = {
    loadbalancer_apiserver_type: 'haproxy',
    loadbalancer_apiserver_port: 7443,
    node_labels: { tier: 'gold' },
    supplementary_addresses_in_ssl_keys: ['api.example.org'],
  };
  const inventory = lab.inventory({ controlPlanes: [1, 2, 3], workers: [3], vars });
  const knownHosts = `-o UserKnownHostsFile=${join(keelson.home, 'known_hosts')}`;
  writeFileSync(
    join(inventory, 'group_vars/all/login.yml'),
    `ansible_user: ops\nansible_ssh_common_args: ${knownHosts}\n`,
  );
  mkdirSync(join(inventory, 'host_vars'));
  const hostVars = (host: string, values: object) =>
    appendFileSync(join(inventory, `host_vars/${host}.json`), JSON.stringify(values));
  hostVars('node1', { ansible_password: password, ansible_become_password: password });
  hostVars('node3', {
    ansible_ssh_common_args: `${knownHosts} -o ProxyJump=ops@10.77.0.12`,
    node_taints: ['special=yes:PreferNoSchedule'],
  });
  hostVars('node2', { ansible_become_password: sudoPassword });

  keelson.env.SSH_AUTH_SOCK = join(keelson.home, 'agent');
  const agent = spawn('ssh-agent', ['-D', '-a', keelson.env.SSH_AUTH_SOCK], { stdio: 'ignore' });
  try {
    await until('the agent', () =>
      execFileSync('ssh-add', [KEY], { env: { ...process.env, ...keelson.env }, stdio: 'pipe' }),
    );
    const unknown = await keelson.run('plan', '-i', inventory);
    expect([unknown.code, unknown.output]).toEqual([2, expect.stringContaining('--accept-new-host-keys')]);

    const install = keelson.start('install', '--yes', '--accept-new-host-keys', '-i', inventory);
    const cutPowerWhen = async (node: number, path: string) => {
      await Promise.race([install.ended, until(path, () => lab.on(node, `ls ${path}`), 400)]);
      await lab.restart(node);
    };
    await cutPowerWhen(1, '/var/lib/etcd/member');
    await cutPowerWhen(2, '/var/lib/etcd/member');
    const { code, output } = await install.ended;
    expect(code, output).toBe(0);
    expect((await keelson.plan('-i', inventory)).changes).toEqual([]);
  } finally {
    agent.kill();
  }

  await expectPodsToTalk(3, 1);
  const { metadata, spec } = await get(1, 'node node3');
  expect([metadata.labels.tier, spec.taints]).toEqual([
    'gold',
    [{ key: 'special', value: 'yes', effect: 'PreferNoSchedule' }],
  ]);
  expect(await lab.on(2, 'openssl x509 -in /etc/kubernetes/pki/apiserver.crt -noout -ext subjectAltName')).toContain(
    'api.example.org',
  );
  expect(Object.keys(await processIds(2))).toEqual(expect.arrayContaining(['etcd', 'haproxy']));
  const journals = await Promise.all(
    [1, 2].map((node) => lab.on(node, 'journalctl -o cat -t sudo -t sshd -t sshd-session')),
  );
  expect(journals[0]).toContain('COMMAND=');
  expectNoSecrets(`${await keelson.everythingKept()}${journals.join('')}`, [
    password,
    JSON.stringify(password).slice(1, -1),
    sudoPassword,
    ...(await keyMaterial(1)),
  ]);
});
