import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { mentionsIn } from '../../../inventory/definitions.ts';
import { Reader } from '../../../inventory/reader.ts';
import { FIXED, REMOVED, WITHOUT_EFFECT } from '../../../inventory/variables/others.ts';
import { referencePage } from '../../../inventory/variables/reference.ts';
import { SECTIONS, VARIABLES } from '../../../inventory/variables/table.ts';
import { site } from '../site.ts';

const ROOT = join(import.meta.dirname, '../../..');

it('has a current reference page (npm run docs:variables writes it)', () => {
  expect(readFileSync(join(ROOT, 'docs/variables.md'), 'utf8')).toBe(referencePage());
});

it('lists no variable twice', () => {
  const names = [...Object.values(SECTIONS), FIXED, REMOVED]
    .flatMap(Object.keys)
    .concat(...Object.values(WITHOUT_EFFECT));
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});

it('has no row that nothing reads', async () => {
  const read = vi.spyOn(Reader.prototype, 'read');
  const switches = [...VARIABLES].filter(([, { kind }]) => kind.expects === 'true or false').map(([name]) => name);
  const allOn = {
    ...Object.fromEntries(switches.map((name) => [name, true])),
    kube_proxy_remove: false,
    https_proxy: 'p',
    cloud_provider: 'external',
  };
  await site(
    {
      ...allOn,
      containerd_checksum: 'a',
      dns_mode: 'manual',
      calico_datastore: 'etcd',
      kubeadm_patches: [{ target: 'etcd', patch: {} }],
    },
    { hosts: '[kube_control_plane]\na\n[kube_node]\nb\n[other]\nc' },
  );
  await site(allOn);
  await site({ ...allOn, container_manager: 'crio' });
  await site({
    container_manager: 'docker',
    resolvconf_mode: 'docker_dns',
    upstream_dns_servers: ['192.0.2.1', '192.0.2.2', '192.0.2.3'],
  });
  for (const kube_network_plugin of ['cilium', 'flannel', 'kube-router', 'macvlan', 'custom_cni']) {
    await site({ ...allOn, kube_network_plugin, kube_vip_bgp_sourceip: '192.0.2.1' });
  }
  await site({
    kube_network_plugin: 'custom_cni',
    custom_cni_chart_release_name: 'a',
    custom_cni_chart_ref: 'a/b',
    custom_cni_chart_repository_name: 'a',
    custom_cni_chart_repository_url: 'https://charts.example.com',
  });
  await site({
    dns_mode: 'coredns_dual',
    gateway_api_enabled: true,
    keelson_tools: ['crictl', 'nerdctl', 'calicoctl'],
  });
  await site({ kubelet_fail_swap_on: false, kubeadm_ignore_preflight_errors: [] });
  const names = new Set(read.mock.calls.map(([, name]) => name));
  read.mockRestore();
  for (const [name, { defaults }] of VARIABLES) {
    if (names.has(name)) mentionsIn(defaults.kubespray).forEach((mentioned) => names.add(mentioned));
  }
  // These are evaluated with placeholders, apart from the rest.
  const unread = [...VARIABLES.keys()].filter((name) => !names.has(name) && !name.endsWith('_download_url'));
  expect(unread).toEqual([]);
});

it('survives any value in any row', async () => {
  for (const value of [[null], { a: { b: 1 } }, 'a: [\n', '', '{{ nowhere }}']) {
    for (const switchesOn of [false, true]) {
      const rows = [...VARIABLES].filter(([name]) => !/^kube_(cp|worker)_group$/.test(name));
      const vars = rows.map(([name, { kind }]) => [
        name,
        switchesOn && kind.expects === 'true or false' ? true : value,
      ]);
      const { spec } = await site(Object.fromEntries(vars));
      expect(spec.hosts).toHaveLength(3);
    }
  }
});
