import type { JsonObject } from '../../cluster/json.ts';
import { KUBESPRAY_DEFAULTS } from '../kubespray/names.ts';

const byStack = (ipv4: string, ipv6: string): string =>
  `([${ipv4}] if ipv4_stack | bool else []) + ([${ipv6}] if ipv6_stack | bool else [])`;

const serviceAddress = (index: number): string =>
  `{{ kube_service_subnets.split(',') | first | ipaddr('net') | ipaddr(${index}) | ipaddr('address') }}`;

const CLUSTER_HOSTS = "groups['k8s_cluster'] | union(groups['etcd'] | default([]))";

const url = (address: string, port: string): string => `'https://' ~ (${address} | ipwrap) ~ ':' ~ (${port})`;

const EXTERNAL = url(
  'apiserver_loadbalancer_domain_name',
  'loadbalancer_apiserver.port | default(kube_apiserver_port)',
);
const LOCAL_BALANCER = url("'localhost'", 'loadbalancer_apiserver_port');
const OWN_SERVER = url("kube_apiserver_bind_address | replace('::', '127.0.0.1')", 'kube_apiserver_port');
const FIRST_SERVER = url('first_kube_control_plane_address', 'kube_apiserver_port');

const everyMember = (port: string): string =>
  `{% for host in etcd_hosts %}{{ ${url('hostvars[host].main_access_ip', port)} }}{{ '' if loop.last else ',' }}{% endfor %}`;

/** What inventories refer to and Kubespray's roles define, beyond the table's own defaults. */
export const ROLE_DEFAULTS: JsonObject = {
  ...KUBESPRAY_DEFAULTS,
  kube_config_dir: '/etc/kubernetes',
  kube_manifest_dir: '{{ kube_config_dir }}/manifests',
  credentials_dir: '{{ inventory_dir }}/credentials',
  kube_major_version: "{{ (kube_version | string | replace('v', '')).split('.')[:2] | join('.') }}",
  kubeadm_version: '{{ kube_version }}',
  host_architecture: "{{ {'x86_64': 'amd64', 'aarch64': 'arm64'}[ansible_architecture] }}",
  image_arch: '{{ host_architecture }}',
  host_os: 'linux',
  kube_service_subnets: `{{ (${byStack('kube_service_addresses', 'kube_service_addresses_ipv6')}) | join(',') }}`,
  kube_pods_subnets: `{{ (${byStack('kube_pods_subnet', 'kube_pods_subnet_ipv6')}) | join(',') }}`,
  kube_apiserver_ip: serviceAddress(1),
  skydns_server: serviceAddress(3),
  skydns_server_secondary: serviceAddress(4),
  kube_override_hostname: '{{ inventory_hostname }}',
  first_kube_control_plane: "{{ groups['kube_control_plane'] | first }}",
  fallback_ip: '{{ ansible_default_ipv4.address }}',
  fallback_ip6: '{{ ansible_default_ipv6.address }}',
  // Up to Kubespray 2.26.
  fallback_ips: `{{ dict(${CLUSTER_HOSTS} | zip(${CLUSTER_HOSTS} | map('extract', hostvars, 'fallback_ip'))) }}`,
  main_ip:
    '{{ (ip if ip is defined else fallback_ip) if ipv4_stack | bool else (ip6 if ip6 is defined else fallback_ip6) }}',
  main_ips: `{{ ${byStack('main_ip', 'ip6 if ip6 is defined else fallback_ip6')} }}`,
  main_access_ip:
    '{{ access_ip if ipv4_stack | bool and access_ip is defined else access_ip6 if not ipv4_stack | bool and access_ip6 is defined else main_ip }}',
  kube_apiserver_address: '{{ main_ip }}',
  kube_apiserver_access_address: '{{ main_access_ip }}',
  first_kube_control_plane_address: '{{ hostvars[first_kube_control_plane].main_access_ip }}',
  apiserver_loadbalancer_domain_name:
    "{{ 'localhost' if loadbalancer_apiserver_localhost | bool else loadbalancer_apiserver.address }}",
  kube_apiserver_global_endpoint: `{{ ${EXTERNAL} if loadbalancer_apiserver is defined else ${LOCAL_BALANCER} if loadbalancer_apiserver_localhost | bool else ${FIRST_SERVER} }}`,
  kube_apiserver_endpoint: `{{ ${OWN_SERVER} if loadbalancer_apiserver is undefined and 'kube_control_plane' in group_names else kube_apiserver_global_endpoint }}`,
  etcd_hosts: "{{ groups['etcd'] | default(groups['kube_control_plane']) }}",
  etcd_client_url: `{{ ${url('etcd_access_address', '2379')} }}`,
  etcd_peer_url: `{{ ${url('etcd_access_address', '2380')} }}`,
  etcd_access_addresses: everyMember('2379'),
  etcd_events_access_addresses: everyMember('2383'),
  etcd_address: '{{ main_ip }}',
  etcd_access_address: '{{ main_access_ip }}',
  etcd_cert_dir: '{{ etcd_config_dir }}/ssl',
  containerd_bin_dir: '{{ bin_dir }}',
  runc_bin_dir: '{{ bin_dir }}',
  artifacts_dir: '{{ inventory_dir }}/artifacts',
  kube_proxy_image_repo: '{{ kube_image_repo }}/kube-proxy',
  kubelet_address: "{{ main_ips | join(',') }}",
  kube_node_addresses: `{{ ${CLUSTER_HOSTS} | map('extract', hostvars, 'main_ips') | flatten | join(' ') }}`,
  kube_service_cgroups: "{{ kube_reserved_cgroups_for_service_slice if kube_reserved | bool else 'system.slice' }}",
  crio_runtime_bin_dir: '{{ bin_dir }}',
  youki_bin_dir: '{{ bin_dir }}',
  cri_socket:
    "unix:///var/run/{{ {'containerd': 'containerd/containerd', 'crio': 'crio/crio', 'docker': 'cri-dockerd'}[container_manager] }}.sock",
};
