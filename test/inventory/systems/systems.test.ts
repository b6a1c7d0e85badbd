import { expect, test } from 'vitest';
import { clusterFor } from '../../../cluster/systems/own-programs.ts';
import { CA, machineWith } from '../../cluster/systems/hosts.ts';
import { BUILT, KUBEADM_HOSTS, machine, site } from '../site.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;

test('a host has its own containerd and runc, and the others keep theirs', async () => {
  const own = `containerd_version: 1.6.20\ncontainerd_archive_checksum: ${DIGEST}\nrunc_download_url: https://old.example.com/runc\n`;
  const { errors, cluster, host } = await site(
    { ...BUILT, containerd_version: '2.1.4', runc_version: '1.3.0' },
    { files: { 'host_vars/w2.yml': own } },
  );
  expect(errors).toEqual([]);
  const [first, second] = ['w1', 'w2'].map((name) => clusterFor(cluster, host(name)));
  expect(first.versions).toEqual({ containerd: '2.1.4', runc: '1.3.0' });
  expect(second.versions).toEqual({ containerd: '1.6.20', runc: '1.3.0' });
  expect([first, second].map(({ downloads }) => downloads.containerd.digest)).toEqual([undefined, DIGEST]);
  expect([first, second].map(({ downloads }) => new URL(downloads.runc.urls[0]).host)).toEqual([
    'github.com',
    'old.example.com',
  ]);
});

test("one group's version and digest are not taken for the cluster's", async () => {
  const files = { 'group_vars/kube_node.yml': `runc_version: 1.1.5\nrunc_binary_checksum: ${DIGEST}\n` };
  const { errors, cluster, host } = await site(BUILT, { files });
  expect([errors, cluster.versions.runc, cluster.downloads.runc.digest]).toEqual([[], undefined, undefined]);
  expect([host('cp1').settings.own, host('w1').settings.own?.versions]).toEqual([undefined, { runc: '1.1.5' }]);
});

test('hosts that agree have nothing of their own', async () => {
  const { cluster, spec } = await site(
    { ...BUILT, runc_version: '1.3.0' },
    { files: { 'host_vars/w1.yml': 'runc_version: v1.3.0' } },
  );
  expect(cluster.versions.runc).toBe('1.3.0');
  expect(spec.hosts.map(({ settings }) => settings.own)).toEqual([undefined, undefined, undefined]);
});

test("a host's own containerd is held to what Kubernetes needs", async () => {
  const { unbuilt } = await site(
    { ...BUILT, containerd_version: '2.1.4' },
    { files: { 'host_vars/w2.yml': 'containerd_version: 1.5.9' } },
  );
  expect(unbuilt).toEqual([expect.stringMatching(/host_vars\/w2.yml:1.*1\.6\.0 or later/s)]);
});

test('a read-only /usr moves the folder of volume plugins, unless the inventory names one', async () => {
  const { os } = machineWith('coreos');
  const machines = {
    cp1: { ...machine('cp1', '192.0.2.11'), os },
    w1: machine('w1', '192.0.2.21'),
    w2: { ...machine('w2', '192.0.2.22'), os },
  };
  const files = { 'host_vars/w2.yml': 'kubelet_flexvolumes_plugins_dir: /opt/flex' };
  const { spec, controlPlane } = await site(BUILT, { machines, files });
  const moved = '/var/lib/kubelet/volumeplugins';
  expect(spec.hosts.map(({ settings }) => settings.kubelet.config.volumePluginDir)).toEqual([
    moved,
    undefined,
    '/opt/flex',
  ]);
  expect(controlPlane.controllerManager.flags['flex-volume-plugin-dir']).toBe(moved);
});

test('the time, CAs and proxies', async () => {
  const { errors, warnings, host } = await site({
    ...BUILT,
    ntp_enabled: 'yes',
    ntp_manage_config: true,
    ntp_servers: ['ntp.example.com iburst'],
    ntp_timezone: 'Etc/GMT-8',
    keelson_trusted_cas: [`${CA.replaceAll('\n', '\r\n')}\r\n`],
    https_proxy_cert_file: '/etc/proxy.pem',
  });
  expect([...errors, ...warnings]).toEqual([]);
  expect(host('w1').settings.system.os).toMatchObject({
    time: { zone: 'Etc/GMT-8', config: { servers: ['ntp.example.com iburst'] } },
    trustedCas: [CA],
  });
  expect(host('w1').settings.proxy).toEqual({ SSL_CERT_FILE: '/etc/proxy.pem' });
});

test("a subscription's secrets are sealed", async () => {
  const { errors, spec, host, unsealed } = await site({
    ...BUILT,
    rh_subscription_org_id: 7,
    rh_subscription_activation_key: 'hush-hush',
  });
  expect(errors).toEqual([]);
  expect(JSON.stringify(spec)).not.toContain('hush-hush');
  expect(unsealed(host('w1').settings.system.os?.subscription?.login)).toEqual({
    organisation: '7',
    activationKey: 'hush-hush',
  });
});

test('SELinux is left alone with ansible-kubeadm, as that tool leaves it', async () => {
  expect((await site(BUILT)).host('w1').settings.system.os?.whenJoining?.selinux).toBe('permissive');
  expect((await site({}, { hosts: KUBEADM_HOSTS })).host('w1').settings.system.os?.whenJoining).toBeUndefined();
});

test.each<[object, string]>([
  [{ ntp_enabled: true, ntp_manage_config: true, ntp_servers: ['a\nallow all'] }, 'ntp_servers[0]'],
  [{ ntp_enabled: true, ntp_manage_config: true, ntp_servers: [] }, 'ntp_servers is empty'],
  [{ ntp_enabled: true, ntp_filter_interface: true, ntp_manage_config: true }, 'ntp_interfaces is not'],
  [{ ntp_enabled: true, ntp_timezone: '../../etc/shadow' }, 'a time zone'],
  [{ ntp_enabled: true, ntp_timezone: 'Europe/Olso' }, 'a time zone'],
  [{ preinstall_selinux_state: 'off' }, 'one of permissive'],
  [{ keelson_trusted_cas: ['not a certificate'] }, 'one certificate in PEM'],
  [{ rh_subscription_username: 'me' }, 'rh_subscription_password is not'],
  [{ openeuler_metalink_enabled: true }, 'openeuler_metalink_enabled'],
])('refuses %j', async (vars, message) => {
  const { errors } = await site({ ...BUILT, ...vars });
  expect(errors).toEqual([expect.stringContaining(message)]);
  expect(errors[0]).toMatch(/main\.yml:\d+/);
});

test.each<[object, string]>([
  [{ ntp_timezone: 'Etc/UTC' }, 'ntp_enabled is off'],
  [{ ntp_enabled: true, ntp_servers: ['ntp.example.com'] }, 'ntp_manage_config is off'],
])('warns that %j does nothing', async (vars, message) => {
  expect((await site({ ...BUILT, ...vars })).warnings).toEqual([expect.stringContaining(message)]);
});
