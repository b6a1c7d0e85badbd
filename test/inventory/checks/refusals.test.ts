import { describe, expect, it } from 'vitest';
import { BUILT, KUBESPRAY_HOSTS, site } from '../site.ts';

describe('refuses, with file and line', () => {
  it.each([
    [{ kube_pods_subnet: '10.233.64.0' }, 'kube_pods_subnet is "10.233.64.0"'],
    [{ kube_pods_subnet: 'fd00::/64' }, 'IPv4 range'],
    [{ kube_pods_subnet: '10.232.0.0/14' }, 'overlaps kube_service_addresses'],
    [{ ipv6_stack: true, kube_pods_subnet_ipv6: 'fd85:ee78:d8a6:8607::/112' }, 'overlaps kube_service_addresses_ipv6'],
    [{ ipv6_stack: true, kube_pods_subnet_ipv6: 'fd00::/119' }, 'room for 2 nodes'],
    [{ ipv6_stack: true, kube_pods_subnet_ipv6: 'fd00::/56' }, '65,536'],
    [{ kube_service_addresses: '172.0.0.0/8' }, 'too large'],
    [{ kube_service_addresses: '10.0.0.0/30' }, 'too small'],
    [{ kubelet_max_pods: 255 }, '254 addresses'],
    [{ ipv4_stack: false }, 'both false'],
    [{ cluster_config: { networking: { podSubnet: '10.1.0.0/16,fd00::/112' } } }, 'do not pair up'],
    [{ cluster_config: { networking: { podSubnet: 'wide' } } }, 'cluster_config.networking.podSubnet is "wide"'],
    [{ skydns_server: '10.1.1.1' }, 'outside kube_service_addresses'],
    [{ cluster_name: 'my_cluster' }, 'dns_domain is "my_cluster"'],
    [{ ip: '192.0.2.256' }, '192.0.2.256'],
    [{ kube_version: '1.20.7' }, 'does not support'],
    [{ kube_version: 1.33 }, 'no patch release'],
    [{ containerd_version: '1.3.6' }, 'containerd_version is 1.3.6'],
    [{ kube_network_plugin: 'weave' }, 'kube_network_plugin is "weave"'],
    [{ kube_network_plugin: 'calico', calico_version: 'v3.26.4' }, '3.27.0'],
    [{ kube_network_plugin: 'calico', calico_ipip_mode: 'Always' }, 'exclude each other'],
    [{ kube_network_plugin: 'calico', ipip: true }, 'calico_ipip_mode'],
    [{ kube_network_plugin: 'calico', calico_pool_cidr: '10.233.0.0/20' }, 'calico_pool_cidr (10.233.0.0/20) overlaps'],
    [{ kube_network_plugin: 'calico', kube_pods_subnet: '10.0.0.0/27' }, 'smaller than one block'],
    [{ kube_network_plugin: 'calico', calico_ipam_host_local: true, kube_pods_subnet: '10.0.0.0/25' }, 'room for 0'],
    [{ kube_network_plugin: 'cilium', cilium_version: 'v1.14.9' }, '1.15.0'],
    [{ kube_network_plugin: 'cilium', cilium_encryption_enabled: true }, 'cilium_ipsec_key is not set'],
    [{ kube_network_plugin: 'cilium', cilium_ipsec_enabled: true, cilium_encryption_type: 'wireguard' }, 'Remove one'],
    [{ kube_network_plugin: 'cilium', cilium_hubble_event_buffer_capacity: 4096 }, 'power of 2'],
    [{ kube_network_plugin: 'custom_cni' }, 'custom_cni_manifests is empty'],
    [{ metallb_enabled: true }, 'Set kube_proxy_strict_arp: true'],
    [{ kube_vip_enabled: true, kube_vip_arp_enabled: true }, 'Set kube_proxy_strict_arp: true'],
    [
      {
        kube_vip_enabled: true,
        kube_vip_bgp_enabled: true,
        kube_vip_bgp_sourceip: '192.0.2.1',
        kube_vip_bgp_sourceif: 'b',
      },
      'exclude each other',
    ],
    [{ registry_enabled: true, registry_service_nodeport: 30500 }, 'Make that NodePort'],
    [{ kube_service_addresses: '10.233.0.7/18' }, 'Write 10.233.0.0/18'],
    [{ ipv6_stack: true, kube_pods_subnet_ipv6: 'fd00::1:1/112' }, 'Write fd00::1:0/112'],
    [{ skydns_server: '10.233.0.1' }, 'such as 10.233.0.3'],
    [{ kube_apiserver_node_port_range: '32767-30000' }, 'a range of ports'],
    [{ kube_apiserver_node_port_range: '60000+9000' }, 'a range of ports'],
    [{ init_config: { localAPIEndpoint: { bindPort: 8443 } } }, 'kube_apiserver_port is 6443'],
    [{ etcd_heartbeat_interval: 1001 }, '5005 or more'],
    [{ kubelet_shutdown_grace_period: '10s' }, 'critical pods at shutdown (20s)'],
    [{ kube_apiserver_enable_admission_plugins: ['PodSecurityPolicy'] }, 'Use PodSecurity'],
    [{ kube_apiserver_enable_admission_plugins: ['A'], kube_apiserver_disable_admission_plugins: ['A'] }, 'both'],
    [{ etcd_deployment_type: 'docker' }, 'container_manager containerd'],
    [{ etcd_deployment_type: 'kubeadm', etcd_events_cluster_enabled: true }, 'needs etcd as a service'],
    [{ etcd_extra_vars: { ETCD_DATA_DIR: '/srv/etcd' } }, "etcd's flag data-dir"],
    [{ download_localhost: true }, 'download_run_once'],
    [{ cloud_provider: 'aws' }, 'cloud_provider is "aws"'],
    [{ cloud_provider: 'external' }, 'external_cloud_provider: manual'],
    [{ control_plane_endpoint: 'a:1', kube_apiserver_endpoint: 'b:1' }, 'different endpoints'],
    [{ kube_oidc_auth: true, kube_oidc_url: 'https://a' }, 'kube_oidc_client_id'],
    [{ kube_apiserver_enable_admission_plugins: ['EventRateLimit'] }, 'no configuration'],
    [{ kubernetes_audit: true, audit_policy_custom_rules: 'level: All' }, 'audit rules'],
    [{ kubelet_enforce_node_allocatable: 'pods,kube-reserved' }, 'kube_reserved: true'],
    [{ containerd_extra_args: '[a' }, 'not TOML'],
    [{ containerd_registries_mirrors: [{ prefix: 'a', mirrors: [{ host: 'b', skipverify: true }] }] }, 'skipverify'],
    [{ kubeadm_extra_patches: { 'etcd.yaml': 'missing' } }, 'ENOENT'],
    [{ node_labels: { a: 'b c' } }, 'node_labels["a"] is "b c"'],
    [{ additional_sysctl: [{ name: 'a.b' }] }, 'additional_sysctl[0]["value"]'],
    [{ node_labels: { 'a b': 'c' } }, 'node_labels["a b"]'],
    [{ loadbalancer_apiserver: { address: 'a', port: [1] } }, 'from 1 to 65535'],
    [{ node_taints: ['a=b'] }, 'key=value:Effect'],
    [{ bin_dir: '/opt/$(reboot)' }, 'bin_dir'],
    [{ additional_sysctl: [{ name: 'a.b', value: '1\nc.d=2' }] }, 'one line'],
    [{ dns_upstream_forward_extra_opts: { policy: 'a }' } }, 'dns_upstream_forward_extra_opts'],
    [{ dns_upstream_forward_extra_opts: { policy: '"a' } }, 'CoreDNS cannot take'],
    [{ coredns_external_zones: [{ zones: ['a.example'], nameservers: [] }] }, 'both zones and nameservers'],
    [{ additional_sysctl: [{ name: 'swappiness', value: 1 }] }, 'is not a sysctl'],
    [{ sysctl_minimum_values: { 'vm..a': 1 } }, 'is not a sysctl'],
    [{ kubeproxy_config: { ipvs: { scheduler: 'r r' } } }, 'not an IPVS scheduler'],
    [{ loadbalancer_apiserver_keepalive_timeout: '9000h' }, 'idle timeout'],
    [{ containerd_version: '2.1.4', containerd_extra_args: 'version = 2' }, 'no effect on containerd 2.1.4'],
    [{ cluster_config: { dns: { replicas: 3 } } }, 'cluster_config.dns.replicas is not a field'],
    [{ cluster_config: { proxy: false } }, 'cluster_config.proxy is not a field'],
    [{ cluster_config: { apiserver: { certSANs: ['a'] } } }, 'cluster_config.apiserver is not a field'],
    [{ mine: '{{ mine }}' }, 'refers to itself: mine > mine'],
    [{ bin_dir: '{{ bin_dir }}/bin' }, 'refers to itself'],
    [{ eviction_hard_control_plane: {} }, 'Set eviction_hard for the group'],
    [{ kubelet_static_pod_path: '' }, 'has removed kubelet_static_pod_path'],
    [{ kube_config_dir: '/srv/k8s' }, 'kube_config_dir is "/srv/k8s", which Keelson cannot honour'],
    [{ kubelet_cgroup_driver: 'cgroupfs' }, 'systemd driver'],
    [{ kube_token_auth: true }, 'kube_token_auth'],
    [{ keelson_helth_timeout: 1 }, 'Did you mean keelson_health_timeout?'],
    [{ kube_pod_subnet: '10.0.0.0/16' }, 'Did you mean kube_pods_subnet?'],
    [{ kubernetes_aduit: true }, 'Did you mean kubernetes_audit?'],
  ])('%j', async (vars, words) => {
    const { errors } = await site({ ...BUILT, ...vars });
    expect(errors).toEqual([expect.stringContaining(words)]);
    expect(errors[0]).toMatch(/^group_vars\/all\/main.yml:\d+: /);
  });

  it.each([
    ['[kube_node]\nw1\n[etcd]\nw1', 'kube_control_plane has no hosts'],
    ['[kube_control_plane]\ncp1\n[kube_node]\nw1', 'etcd has no hosts'],
    [`${KUBESPRAY_HOSTS}Big_Box`, '"Big_Box" cannot be the name of a node'],
    [`${KUBESPRAY_HOSTS}w3 kube_override_hostname=w1`, 'same node name, w1'],
    [`${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.21`, 'same SSH address'],
    [`${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.23 ip=192.0.2.21`, 'w1 and w3 have the same address, 192.0.2.21'],
    [`${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.300`, '"192.0.2.300" is not a host name or an IP address'],
    [`${KUBESPRAY_HOSTS}w3 ip=127.0.1.1`, 'that other hosts can reach'],
    [`${KUBESPRAY_HOSTS}w3 access_ip=0.0.0.0`, 'that other hosts can reach'],
    [`${KUBESPRAY_HOSTS}${'a.'.repeat(32)}b`, 'more than 63 characters'],
    [`${KUBESPRAY_HOSTS}w3 ip=10.233.0.9`, 'holds 10.233.0.9'],
    [`${KUBESPRAY_HOSTS}w3 ip6=fd00::1\nw4 ip6=FD00:0::1\n[all:vars]\nipv6_stack=true`, 'same address'],
    [`${KUBESPRAY_HOSTS}[etcd]\nw1\n[all:vars]\netcd_deployment_type=kubeadm`, 'the group etcd also has w1'],
  ])('hosts %#', async (hosts, words) => {
    expect((await site(BUILT, { hosts })).errors).toEqual([
      expect.stringMatching(new RegExp(`^hosts.ini:\\d+: .*${words}`)),
    ]);
  });
});

it.each([
  { backup_bucket: 'mine', my_kube_version: 1, kube_version_2: 1, ansible_python_interpreter: '/usr/bin/python3' },
  { kube_pod_subnet: '10.8.0.0/16', kube_pods_subnet: '{{ kube_pod_subnet }}' },
  { cilium_mtu: 1400, calico_version: '3.1.0', metallb_config: '{{ nowhere }}', docker_daemon_graph: '/srv', ndots: 1 },
  {
    kube_config_dir: '/etc/kubernetes',
    kube_manifest_dir: '/etc/kubernetes/manifests',
    kube_owner: 'kube',
    image_arch: 'arm64',
  },
  { podsecuritypolicy_enabled: false, dynamic_kubelet_configuration: false, kube_oidc_url: 'unused' },
  { site: 'site-{{ inventory_hostname }}', word: "{{ lookup('password', '/dev/null/word') }}" },
  { repo_refresh_time: 0, force_apt_update: true, local_release_dir: '/var/tmp/r' },
])('says nothing of what has no effect: %j', async (vars) => {
  expect(await site({ ...BUILT, ...vars })).toMatchObject({ errors: [], warnings: [], unbuilt: [] });
});

it.each([
  [{ kube_version: 'v1.29.5' }, 'can adopt'],
  [{ kubelet_config: { evictionhard: { 'memory.available': '1Gi' } } }, 'Did you mean evictionHard?'],
  [{ kubelet_config_extra_args: { authentication: { anonymous: { on: true } } } }, '"authentication.anonymous.on"'],
  [{ kubelet_node_config_extra_args: { 'memorySwap.swapBehavior': 'NoSwap' } }, 'a map within a map'],
  [{ kubeproxy_config: { ipvs: { strictArp: true } } }, 'Did you mean ipvs.strictARP?'],
  [{ kubelet_config: { maxPod: 50 } }, 'no field "maxPod"'],
  [{ kube_version: '1.32.3', kubelet_config: { mergeDefaultEvictionSettings: true } }, 'before Kubernetes 1.33'],
  [{ krew_enabled: true }, 'does not read it'],
  [{ kubeconfig_localhost: true }, 'keelson kubeconfig'],
  [{ kube_owner: 'ops' }, 'belong to root'],
  [{ cluster_config: { dns: { type: 'CoreDNS' } } }, 'kubeadm has dropped it'],
  [{ containerd_extra_args: 'version = 2' }, 'would have no effect'],
  [{ etcd_metrics_service_labels: { a: 'b' } }, 'without etcd_metrics_port'],
  [{ kubeadm_hooks_pre_proxy_upgrade_haproxy: ['hosts.ini'] }, 'never runs'],
  [{ kubernetes_version: '1.33.4' }, 'Did you mean kube_version?'],
  [{ kube_version: '1.33.4', kube_verison: '1.34.3' }, 'Did you mean kube_version?'],
  [{ loadbalancer_apiserver: { address: '10.233.0.9' } }, "the address of the API's load balancer"],
  [{ ignore_assert_errors: true, kubelet_max_pods: 255 }, '254 addresses'],
])('only warns of %j', async (vars, words) => {
  expect(await site({ ...BUILT, ...vars })).toMatchObject({ errors: [], warnings: [expect.stringContaining(words)] });
});

it.each([
  { kube_network_plugin: 'calico', ipv6_stack: true, kube_pods_subnet_ipv6: '2001:db8:1::/64' },
  { kube_network_plugin: 'cilium', ipv6_stack: true, kube_pods_subnet_ipv6: '2001:db8:1::/64' },
  { kube_network_plugin: 'calico', kube_pods_subnet: '10.0.0.0/25', calico_pool_blocksize: 28 },
  { metallb_enabled: true, kube_proxy_mode: 'iptables' },
  { kube_vip_enabled: true, kube_vip_arp_enabled: true, kube_proxy_remove: true },
  { kube_proxy_nodeport_addresses: false },
])('accepts what Kubespray does: %j', async (vars) => {
  expect(await site(vars)).toMatchObject({ errors: [], warnings: [] });
});

it("does not take a port that is forwarded from one host's address for that address", async () => {
  const hosts = `${KUBESPRAY_HOSTS}w3 ansible_host=192.0.2.23 ip=192.0.2.23\nw4 ansible_host=192.0.2.23 ansible_port=2222`;
  expect((await site(BUILT, { hosts })).errors).toEqual([]);
});

it('warns of one name for two machines', async () => {
  const hosts = `${KUBESPRAY_HOSTS}w1 ansible_host=192.0.2.21\nw2 ansible_host=192.0.2.23`;
  expect((await site(BUILT, { hosts })).warnings).toEqual([expect.stringMatching(/^hosts.ini:9: w2 is listed twice/)]);
});

it("lacks none of Kubespray's defaults", async () => {
  expect(await site()).toMatchObject({ errors: [], warnings: [], unbuilt: [] });
});

it('lists what Keelson lacks, with the way around each', async () => {
  const { errors, unbuilt } = await site(
    { kube_network_plugin: 'kube-ovn', vsphere_csi_enabled: true },
    { files: { 'host_vars/w2.yml': 'nvidia_accelerator_enabled: true' } },
  );
  expect(errors).toEqual([]);
  expect(unbuilt).toEqual([
    expect.stringMatching(/main.yml:1: kube_network_plugin is kube-ovn.* one of .*calico/),
    expect.stringMatching(/^host_vars\/w2.yml:1: nvidia_accelerator_enabled is true.* Set nvidia_\w+: false/),
    expect.stringMatching(/main.yml:2: vsphere_csi_enabled is true.* Set vsphere_csi_enabled: false/),
  ]);
});

it('a containerd that Kubespray takes and no kubelet can use is valid, and stops an operation', async () => {
  const { errors, unbuilt } = await site({ containerd_version: '1.3.7' });
  expect(errors).toEqual([]);
  expect(unbuilt).toContainEqual(expect.stringMatching(/containerd_version is 1.3.7.*Use 1.6.0 or later/));
});
