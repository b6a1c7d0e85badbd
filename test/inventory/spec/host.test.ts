import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { KUBEADM_HOSTS, machine, site } from '../site.ts';

describe('addresses', () => {
  const machines = {
    cp1: machine('Cp1.Lan', '203.0.113.11', '10.0.0.11', '2001:db8::11'),
    w1: machine('w1', '203.0.113.21', '10.0.0.21', '2001:db8::21'),
  };

  it('are ip, else the default route, else where Keelson logs in', async () => {
    const { spec } = await site(
      {},
      { machines, files: { 'host_vars/cp1.yml': 'ip: 10.0.0.11\naccess_ip: 198.51.100.1' } },
    );
    expect(spec.hosts.map(({ addresses, accessAddress }) => [...addresses, accessAddress])).toEqual([
      ['10.0.0.11', '198.51.100.1'],
      ['203.0.113.21', '203.0.113.21'],
      ['192.0.2.22', '192.0.2.22'],
    ]);
  });

  it('cover both families, or IPv6 alone', async () => {
    const dual = await site({ ipv6_stack: true, kube_network_plugin: 'cni' }, { machines });
    expect(dual.host('w1').addresses).toEqual(['203.0.113.21', '2001:db8::21']);
    expect(dual.controlPlane.controllerManager.flags).toMatchObject({
      'node-cidr-mask-size-ipv4': '24',
      'node-cidr-mask-size-ipv6': '120',
    });
    const only = await site({ ipv6_stack: true, ipv4_stack: false }, { machines });
    expect([only.host('w1').accessAddress, only.cluster.dns.serviceAddress]).toEqual([
      '2001:db8::21',
      'fd85:ee78:d8a6:8607::1003',
    ]);
  });

  it('are missed once a host has answered, and not before', async () => {
    const vars = { ipv6_stack: true, ip: '{{ ansible_eth0.ipv4.address }}' };
    expect((await site(vars)).errors).toEqual([]);
    const { errors, host } = await site(vars, { machines: { w1: machine('w1', '10.0.0.21') } });
    expect([errors, host('w1').addresses]).toEqual([
      [expect.stringMatching(/w1 has no default route for IPv6.* Set ip6/)],
      ['10.0.0.21'],
    ]);
  });

  it("follow ansible-kubeadm's filters, whose nodes have their hosts' names", async () => {
    const { host, controlPlane, errors } = await site(
      {
        kubelet_node_cidr: '10.0.0.0/8',
        kube_control_plane_cidr: '10.0.0.0/8',
        kube_scheduler_bind_cidr: '203.0.113.0/24',
      },
      { hosts: KUBEADM_HOSTS, machines },
    );
    expect([errors, host('w1').addresses, host('cp1').nodeName]).toEqual([[], ['10.0.0.21'], 'cp1.lan']);
    expect(controlPlane).toMatchObject({
      advertiseAddress: '10.0.0.11',
      controllerManager: { flags: { 'bind-address': '10.0.0.11' } },
      scheduler: { flags: { 'bind-address': '203.0.113.11' } },
    });
    const wide = await site({ kubelet_node_ip_cidr: '0.0.0.0/0' }, { hosts: KUBEADM_HOSTS, machines });
    expect(wide.errors[0]).toContain('2 of the addresses of cp1');
  });
});

it('computes no_proxy', async () => {
  const { host } = await site({
    https_proxy: 'http://p:3128',
    additional_no_proxy: 'a.example,.b.example',
    no_proxy_exclude_workers: true,
  });
  expect(host('w1').settings.proxy).toEqual({
    https_proxy: 'http://p:3128',
    no_proxy:
      '192.0.2.11,cp1,cp1.cluster.local,a.example,.b.example,127.0.0.1,localhost,10.233.0.0/18,10.233.64.0/18,svc,svc.cluster.local',
  });
});

describe('the kubelet', () => {
  it('takes variables, then extra fields, then kubelet_config, then patches', async () => {
    const { host } = await site({
      kubelet_max_pods: 10,
      kubelet_pod_pids_limit: 10,
      kubelet_config_extra_args: { maxPods: 20, maxOpenFiles: 20, registryBurst: 20 },
      kubelet_config: { maxOpenFiles: 30, registryBurst: 30 },
      kubeadm_patches: [
        { target: 'kubeletconfiguration', patch: { registryBurst: 40 } },
        {
          target: 'kubeletconfiguration',
          type: 'json',
          patch: [
            { op: 'remove', path: '/systemReserved' },
            { op: 'replace', path: '/kubeReserved', value: { cpu: '1' } },
          ],
        },
      ],
    });
    const { config } = host('w1').settings.kubelet;
    expect(config).toMatchObject({ podPidsLimit: 10, maxPods: 20, maxOpenFiles: 30, registryBurst: 40 });
    expect([config.systemReserved, config.kubeReserved, host('cp1').settings.patches]).toEqual([
      undefined,
      { cpu: '1' },
      [],
    ]);
  });

  it("of an ansible-kubeadm worker follows the control planes' configuration", async () => {
    const { host } = await site(
      {},
      { hosts: KUBEADM_HOSTS, files: { 'group_vars/kube_control_plane.yml': 'kubelet_config: {maxPods: 80}' } },
    );
    expect(host('w1').settings.kubelet.config).toEqual({ maxPods: 80 });
  });

  it('gets whole arguments', async () => {
    const { host } = await site({
      cloud_provider: 'external',
      kubelet_custom_flags: ['--root-dir /srv/k --a="b c"', '--x=$(reboot);`y`'],
    });
    expect(host('w1').settings.kubelet.args).toEqual([
      '--v=2',
      '--cloud-provider=external',
      '--root-dir=/srv/k',
      '--a=b c',
      '--x=$(reboot);`y`',
    ]);
  });

  it('keeps swap on when told to, and knows the old names of reservations', async () => {
    const { host } = await site({ kubelet_fail_swap_on: false, kube_master_memory_reserved: '1Gi' });
    expect(host('w1').settings).toMatchObject({
      system: { disableSwap: false },
      kubelet: { config: { memorySwap: { swapBehavior: 'LimitedSwap' }, kubeReserved: { memory: '256Mi' } } },
    });
    expect(host('cp1').settings.kubelet.config.kubeReserved).toMatchObject({ memory: '1Gi', cpu: '100m' });
  });
});

describe('patches', () => {
  const vars =
    'kubeadm_patch_mode: 0640\nkubeadm_extra_patches: {"etcd+json.yaml.j2": p.j2}\nkubeadm_patches: [{target: kube-scheduler, patch: {a: b}}]';
  const files = { 'p.j2': '- op: add\n  path: /metadata/labels/host\n  value: {{ inventory_hostname }}\n' };

  it('get the names that kubeadm reads, and templates are rendered for the host', async () => {
    const { host, errors } = await site(vars, { files });
    expect(errors).toEqual([]);
    expect(host('cp1').settings.patches.map(({ path, mode, content }) => [path, mode, parse(content)])).toEqual([
      ['/etc/kubernetes/patches/kube-scheduler0+strategic.yaml', '0640', { a: 'b' }],
      ['/etc/kubernetes/patches/etcd+json.yaml', '0640', [{ op: 'add', path: '/metadata/labels/host', value: 'cp1' }]],
    ]);
  });

  it.each(['a\n', 'a\n---\nb\n\n', 'a\nb', ' a '])('keep %j whole, though kubeadm trims them', async (note) => {
    const { host } = await site({ kubeadm_patches: [{ target: 'etcd', patch: { note } }] });
    const [{ content }] = host('cp1').settings.patches;
    expect(content).not.toMatch(/^---|: \|/m);
    expect(parse(content.trim())).toEqual({ note });
  });

  it('can be switched off', async () => {
    expect((await site(`${vars}\nenable_kubeadm_patches: false`, { files })).host('cp1').settings.patches).toEqual([]);
  });

  it('can be a folder, as in older samples', async () => {
    const kubeadm_patches = { enabled: true, source_dir: '{{ inventory_dir }}/patches', dest_dir: '/etc/p' };
    const { host } = await site({ kubeadm_patches }, { files: { 'patches/etcd+merge.yaml': 'a: 1\n---\nb: 2\n' } });
    expect(host('cp1').settings.patches).toMatchObject([
      { path: '/etc/p/etcd+merge.yaml', content: 'a: 1\n---\nb: 2\n' },
    ]);
  });
});

it("reads containerd's mirrors in their old and new forms", async () => {
  const { host } = await site({
    containerd_insecure_registries: { 'r.example:5000': 'https://r.example:5000' },
    containerd_registries_mirrors: [
      { prefix: 'docker.io', mirrors: [{ host: 'https://m', capabilities: 'pull', override_path: 'true' }] },
    ],
  });
  expect(host('w1').settings.containerd.mirrors).toMatchObject([
    { prefix: 'r.example:5000', hosts: [{ skipVerify: true }] },
    {
      prefix: 'docker.io',
      hosts: [{ url: 'https://m', capabilities: ['pull'], overridePath: true, skipVerify: false }],
    },
  ]);
});

it('finds the same address on a host with no default route, once pods and Services have added theirs', async () => {
  const inCluster = ['fd85:ee78:d8a6:8607::1:1', 'fd85:ee78:d8a6:8607::1003'];
  const w1 = machine('w1', '192.0.2.21', ...inCluster, 'fd77::2');
  delete w1.defaultRoutes.ipv6;
  const { host, errors } = await site({ ipv6_stack: true }, { machines: { w1 } });
  expect([errors, host('w1').addresses]).toEqual([[], ['192.0.2.21', 'fd77::2']]);
});
