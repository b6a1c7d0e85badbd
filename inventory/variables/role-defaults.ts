import type { JsonObject } from '../../cluster/json.ts';
import { KUBESPRAY_DEFAULTS } from '../kubespray/names.ts';

const byStack = (ipv4: string, ipv6: string): string =>
  `([${ipv4}] if ipv4_stack | bool else []) + ([${ipv6}] if ipv6_stack | bool else [])`;

const serviceAddress = (index: number): string =>
  `{{ kube_service_subnets.split(',') | first | ipaddr('net') | ipaddr(${index}) | ipaddr('address') }}`;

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
  main_ip:
    '{{ (ip if ip is defined else fallback_ip) if ipv4_stack | bool else (ip6 if ip6 is defined else fallback_ip6) }}',
  main_ips: `{{ ${byStack('main_ip', 'ip6 if ip6 is defined else fallback_ip6')} }}`,
  main_access_ip:
    '{{ access_ip if ipv4_stack | bool and access_ip is defined else access_ip6 if not ipv4_stack | bool and access_ip6 is defined else main_ip }}',
  kube_apiserver_address: '{{ main_ip }}',
  kube_apiserver_access_address: '{{ main_access_ip }}',
  etcd_address: '{{ main_ip }}',
  etcd_access_address: '{{ main_access_ip }}',
  etcd_cert_dir: '{{ etcd_config_dir }}/ssl',
  containerd_bin_dir: '{{ bin_dir }}',
  runc_bin_dir: '{{ bin_dir }}',
  artifacts_dir: '{{ inventory_dir }}/artifacts',
  kube_proxy_image_repo: '{{ kube_image_repo }}/kube-proxy',
  kubelet_address: "{{ main_ips | join(',') }}",
  kube_node_addresses:
    "{{ groups['k8s_cluster'] | union(groups['etcd'] | default([])) | map('extract', hostvars, 'main_ips') | flatten | join(' ') }}",
  cri_socket: 'unix:///var/run/containerd/containerd.sock',
};
