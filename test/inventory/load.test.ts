import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { Refused } from '../../cluster/problem.ts';
import { loadInventory } from '../../inventory/load.ts';
import { BUILT, KUBEADM_HOSTS, KUBESPRAY_HOSTS, machine, site } from './site.ts';

it("accepts the lab's inventory as it stands", async () => {
  const inventory = join(import.meta.dirname, '../../infra/lab/inventory/hosts.ini');
  const { spec, problems, unbuilt } = (await loadInventory({ inventory })).spec();
  expect([...problems, ...unbuilt]).toEqual([]);
  expect(spec.hosts.map(({ name }) => name)).toEqual(['node1', 'node2', 'node3', 'node4', 'node5']);
  expect(spec.cluster.network.plugin).toBe('routed');
});

describe('dialects', () => {
  it("gives Kubespray's inventories its defaults, and names no version that they do not", async () => {
    const { loaded, cluster, errors } = await site();
    expect([loaded.dialect, errors]).toEqual(['kubespray', []]);
    expect(cluster.versions).toEqual({});
    expect(cluster).toMatchObject({
      name: 'cluster.local',
      certDir: '/etc/kubernetes/ssl',
      etcd: { deployment: 'host' },
      kubeProxy: { mode: 'ipvs' },
      dns: { serviceAddress: '10.233.0.3' },
      api: { localBalancer: { kind: 'nginx', port: 6443 } },
    });
  });

  it("gives ansible-kubeadm's inventories kubeadm's defaults, and no flags", async () => {
    const { loaded, cluster, controlPlane, host, errors, unbuilt } = await site({}, { hosts: KUBEADM_HOSTS });
    expect([loaded.dialect, errors, unbuilt]).toEqual(['ansible-kubeadm', [], []]);
    expect(cluster).toMatchObject({
      name: 'kubernetes',
      certDir: '/etc/kubernetes/pki',
      etcd: { deployment: 'stacked' },
      network: { plugin: 'cni', podSubnets: [], serviceSubnets: ['10.96.0.0/12'] },
      dns: { serviceAddress: '10.96.0.10' },
      api: { localBalancer: { kind: 'haproxy', port: 7443 } },
    });
    expect([
      controlPlane.apiServer.flags,
      controlPlane.controllerManager.flags,
      host('w1').settings.kubelet.config,
    ]).toEqual([{}, {}, {}]);
  });

  it('takes the names of the groups from variables', async () => {
    const hosts = '[masters]\ncp1 ansible_host=192.0.2.11\n[minions]\nw1 ansible_host=192.0.2.21\n';
    const { spec, errors } = await site(
      {},
      { hosts, vars: { kube_cp_group: 'masters', kube_worker_group: 'minions' } },
    );
    expect(errors).toEqual([]);
    expect(spec.hosts.map(({ roles }) => roles)).toEqual([
      { controlPlane: true, worker: false, etcd: true },
      { controlPlane: false, worker: true, etcd: false },
    ]);
  });

  it("knows Kubespray's old group names, and the group that it makes of them", async () => {
    const hosts = KUBESPRAY_HOSTS.replaceAll('kube_control_plane', 'kube-master').replace('kube_node', 'kube-node');
    const { cluster, host } = await site(
      {},
      { hosts, files: { 'group_vars/k8s_cluster.yml': 'cluster_name: old.example' } },
    );
    expect([cluster.dnsDomain, host('cp1').roles.controlPlane, host('w1').roles.worker]).toEqual([
      'old.example',
      true,
      true,
    ]);
  });

  it("lets templates refer to the roles' defaults", async () => {
    const { host, errors } = await site({
      node_labels: { a: '{{ kubelet_max_pods }}', b: '{{ skydns_server }}', c: '{{ nodelocaldns_ip }}' },
    });
    expect([errors, host('w1').settings.labels]).toEqual([[], { a: '110', b: '10.233.0.3', c: '169.254.25.10' }]);
  });

  it.each([
    ['/{{ kube_service_cgroups }}/kubelet.service', {}, '/system.slice/kubelet.service'],
    ['{{ kube_service_cgroups }}', { kube_reserved: true }, 'kube.slice'],
    ['{{ etcd_access_addresses }} {{ etcd_peer_url }}', {}, 'https://10.0.0.1:2379 https://10.0.0.1:2380'],
    ['{{ fallback_ips.w2 }} {{ first_kube_control_plane_address }}', {}, '10.0.0.3 10.0.0.1'],
    ['{{ kube_apiserver_endpoint }}', {}, 'https://127.0.0.1:6443'],
    ['{{ hostvars.w1.kube_apiserver_endpoint }}', {}, 'https://localhost:6443'],
    ['{{ kube_apiserver_global_endpoint }}', { loadbalancer_apiserver_localhost: false }, 'https://10.0.0.1:6443'],
    [
      '{{ kube_apiserver_endpoint }}',
      { loadbalancer_apiserver: { address: 'fd00::1', port: 1 } },
      'https://[fd00::1]:1',
    ],
    ['{{ coredns_version }} {{ pod_infra_version }}', { kube_version: '1.33.4' }, '1.12.0 3.10'],
  ])('gives %s the value that Kubespray would, with %j', async (template, vars, value) => {
    const machines = Object.fromEntries(
      ['cp1', 'w1', 'w2'].map((name, at) => [name, machine(name, `10.0.0.${at + 1}`)]),
    );
    const own = { kube_kubeadm_apiserver_extra_args: { mine: template } };
    const { controlPlane, errors } = await site({ ...vars, ...own }, { machines });
    expect([errors, controlPlane.apiServer.flags.mine]).toEqual([[], value]);
  });
});

describe('bad values', () => {
  it('are all reported, once each, and replaced by defaults', async () => {
    const { errors, cluster, host } = await site(
      'kube_apiserver_port: 70000\nkubelet_max_pods: many\nbin_dir: "{{ nowhere }}"\n',
    );
    expect(errors).toHaveLength(3);
    expect(errors).toContain(
      'group_vars/all/main.yml:1: kube_apiserver_port is 70000. Make it a whole number from 1 to 65535.',
    );
    expect(errors.join()).toMatch(/main.yml:3: .*nowhere/);
    expect([cluster.api.port, cluster.api.localBalancer?.port, cluster.binDir]).toEqual([6443, 6443, '/usr/local/bin']);
    expect(host('w1').settings.kubelet.config).not.toHaveProperty('maxPods');
  });

  it('do not keep a rescue from logging in', async () => {
    const { loaded } = await site({ kube_version: 'soon' }, { hosts: `other ansible_port=none\n${KUBESPRAY_HOSTS}` });
    expect(loaded.logins().map(({ name }) => name)).toEqual(['cp1', 'w1', 'w2']);
  });

  it('in a login refuse it', async () => {
    const { loaded, errors } = await site({ ansible_port: 'none' });
    expect(errors).toHaveLength(1);
    expect(() => loaded.logins()).toThrow(Refused);
  });

  it('mean the same however they are spelt', async () => {
    const clean = await site({
      kube_version: '1.33.4',
      kubernetes_audit: true,
      kube_apiserver_port: 8443,
      serial: [1, '20%'],
    });
    const typed = await site(
      '\ufeffkube_version: v1.33.4 \r\nkubernetes_audit: "Yes"\r\nkube_apiserver_port: "8443"\r\nserial: "1, 20%"\r\nbin_dir:\r\n',
    );
    expect({ ...typed.spec, cluster: { ...typed.cluster, origin: 0 } }).toEqual({
      ...clean.spec,
      cluster: { ...clean.cluster, origin: 0 },
    });
  });
});

describe('hosts', () => {
  it('share their settings when their variables are the same', async () => {
    const hosts = `${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.23 ip=192.0.2.23 note=mine\nw4 ansible_host=192.0.2.24 pods=50\n`;
    const { host } = await site({ ...BUILT, kubelet_max_pods: '{{ pods | default(90) }}' }, { hosts });
    expect(host('w3').settings).toBe(host('w1').settings);
    expect(['w1', 'w4'].map((name) => host(name).settings.kubelet.config.maxPods)).toEqual([90, 50]);
    expect(host('w4').settings.containerd).toBe(host('w1').settings.containerd);
  });

  it('get their own value of a template that depends on them, however indirectly', async () => {
    const vars = {
      me: '{{ inventory_hostname }}',
      node_labels: { name: '{{ me }}' },
      kubelet_bind_address: '{{ main_ip }}',
    };
    const machines = { w1: machine('w1', '10.0.0.1'), w2: machine('w2', '10.0.0.2') };
    const { host } = await site(vars, { machines });
    expect(
      ['w1', 'w2'].map((name) => [host(name).settings.labels.name, host(name).settings.kubelet.config.address]),
    ).toEqual([
      ['w1', '10.0.0.1'],
      ['w2', '10.0.0.2'],
    ]);
  });

  it('differ in a variable that only a switch on one of them brings into play', async () => {
    const hosts = `${KUBESPRAY_HOSTS}w3 kubelet_tracing=true\nw4 kubelet_tracing=true kubelet_tracing_endpoint=b:1\nw5\n`;
    const { host } = await site({}, { hosts });
    const endpoints = ['w3', 'w4', 'w5'].map(
      (name) => (host(name).settings.kubelet.config.tracing as { endpoint?: string })?.endpoint,
    );
    expect(endpoints).toEqual(['[::]:4317', 'b:1', undefined]);
  });

  it('are selected by the limit, and all stay in the spec', async () => {
    const { spec } = await site({}, { limit: 'kube_node:!w2' });
    expect(spec.hosts.map(({ selected }) => selected)).toEqual([false, true, false]);
  });
});

describe('a setting of the whole cluster', () => {
  it('can come from the group etcd alone', async () => {
    const hosts = '[kube_control_plane]\ncp1\n[etcd]\ne1\n[kube_node]\nw1\n';
    const { cluster, errors } = await site({}, { hosts, files: { 'group_vars/etcd.yml': 'etcd_data_dir: /srv/etcd' } });
    expect([cluster.etcd.dataDir, errors]).toEqual(['/srv/etcd', []]);
  });

  it('is not contradicted by a host that only runs etcd', async () => {
    const hosts = '[kube_control_plane]\ncp1\n[etcd]\ne1\n[kube_node]\nw1\n';
    const files = { 'group_vars/k8s_cluster.yml': 'kube_apiserver_port: 8443' };
    const { cluster, errors } = await site({ kube_apiserver_port: 6443 }, { hosts, files });
    expect([cluster.api.port, errors]).toEqual([8443, []]);
  });

  it('must not differ between hosts, or be meant for one', async () => {
    const { errors } = await site(
      { kube_version: '1.33.4' },
      { files: { 'host_vars/w2.yml': 'kube_version: 1.32.3\ndrain_nodes: false' } },
    );
    expect(errors).toEqual([
      expect.stringMatching(/^host_vars\/w2.yml:1: kube_version .* differs here from what cp1 has/),
      expect.stringMatching(/^host_vars\/w2.yml:2: drain_nodes .* is set for w2 but not for cp1/),
    ]);
  });

  it("for kube-proxy is the first control plane's", async () => {
    const { cluster, warnings } = await site({}, { files: { 'host_vars/w2.yml': 'kube_proxy_mode: iptables' } });
    expect([cluster.kubeProxy?.mode, warnings]).toEqual([
      'ipvs',
      [expect.stringContaining('kube_proxy_mode has no effect here')],
    ]);
  });
});
