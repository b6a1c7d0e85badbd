import { z } from 'zod';
import { familyOf, isHostAddress, type Family } from '../addresses.ts';
import * as is from './kinds.ts';
import { optional, passed, setting, type Variable } from './variable.ts';

const PLUGINS = ['routed', 'cni', 'none', 'calico', 'cilium', 'flannel', 'kube-router', 'kube-ovn', 'macvlan'] as const;

const ofHost = (what: string, ...families: (Family | undefined)[]): is.Kind<string> =>
  is.parsedBy(`${what} that other hosts can reach`, (text) =>
    families.includes(familyOf(text)) && isHostAddress(text) ? text.toLowerCase() : undefined,
  );
const hostAddress = ofHost('an IP address', 'ipv4', 'ipv6');
const hostAddress6 = ofHost('an IPv6 address', 'ipv6');

export const NETWORK = {
  kube_network_plugin: setting(
    is.oneOf(...PLUGINS, 'custom_cni', 'cloud'),
    'calico',
    '`routed` is for hosts on one segment. `cni` and `none` leave the network to you.',
    { kubeadm: 'cni', built: [...PLUGINS.filter((name) => name !== 'kube-ovn'), 'custom_cni'] },
  ),
  macvlan_interface: setting(is.device, 'eth0', 'The interface that macvlan pods share.'),
  enable_nat_default_gateway: setting(
    is.boolean,
    true,
    "Whether macvlan pods leave the cluster with their host's address.",
  ),
  ipv4_stack: setting(is.boolean, true, 'Whether the cluster uses IPv4.'),
  ipv6_stack: setting(is.boolean, '{{ enable_dual_stack_networks | default(false) }}', 'Whether it uses IPv6.'),
  enable_dual_stack_networks: optional(is.boolean, 'The old name of `ipv6_stack`.'),
  kube_service_addresses: setting(is.rangeOf('ipv4'), '10.233.0.0/18', 'For Services.', { kubeadm: '10.96.0.0/12' }),
  kube_pods_subnet: setting(is.rangeOf('ipv4'), '10.233.64.0/18', 'For pods.'),
  kube_network_node_prefix: setting(is.integer(1, 30), 24, "The size of each node's share of it."),
  kube_service_addresses_ipv6: setting(is.rangeOf('ipv6'), 'fd85:ee78:d8a6:8607::1000/116', 'For Services.'),
  kube_pods_subnet_ipv6: setting(is.rangeOf('ipv6'), 'fd85:ee78:d8a6:8607::1:0000/112', 'For pods.'),
  kube_network_node_prefix_ipv6: setting(is.integer(1, 126), 120, "The size of each node's share of it.", {
    kubeadm: 64,
  }),
  kube_controller_manager_allocate_node_cidrs: setting(is.boolean, true, 'Whether nodes are given a share at all.'),
  kube_apiserver_ip: optional(is.address, "The API's Service address, for its certificate."),
};

const filter = (what: string): Variable<string | undefined> =>
  optional(is.range, `Picks ${what} from the host's addresses.`);

export const ADDRESSES = {
  ip: optional(hostAddress, "The node's address. By default, that of its default route."),
  ip6: optional(hostAddress6, "The node's IPv6 address."),
  access_ip: optional(hostAddress, 'Where other hosts reach it. By default, `ip`.'),
  access_ip6: optional(hostAddress6, 'The same in an IPv6-only cluster.'),
  kube_override_hostname: optional(
    is.lineOrEmpty,
    "The Node's name. By default the inventory's name for the host, or with ansible-kubeadm or `\"\"` the host's own.",
  ),
  kubelet_node_cidr: filter("the node's address"),
  kubelet_node_ip_cidr: filter("the node's address"),
  kubeadm_node_ip_cidr: filter("the node's address"),
  kubeadm_api_advertise_cidr: filter('the address that the API server advertises'),
  kube_control_plane_cidr: filter('the four below'),
  kube_apiserver_advertise_cidr: filter('the address that the API server advertises'),
  kube_controller_manager_bind_cidr: filter("the controller manager's address"),
  kube_scheduler_bind_cidr: filter("the scheduler's address"),
  etcd_metrics_bind_cidr: filter("the address of etcd's metrics"),
};

const proxy = <T>(kind: is.Kind<T>, field: string): Variable<T | undefined> => passed(kind, { kubeProxy: field });

export const KUBE_PROXY = {
  kube_proxy_remove: setting(is.boolean, false, 'Runs no kube-proxy.'),
  kubeproxy_config: setting(is.object, {}, 'Merged over the KubeProxyConfiguration.'),
  kube_proxy_mode: setting(is.oneOf('iptables', 'ipvs', 'nftables'), 'ipvs', 'How it routes.', { kubeadm: 'iptables' }),
  kube_proxy_feature_gates: setting(is.featureGates, [], 'In place of `kube_feature_gates`.'),
  kube_proxy_masquerade_all: optional(is.boolean, '`masqueradeAll`, for the mode in use.'),
  kube_proxy_masquerade_bit: optional(is.integer(0, 31), '`masqueradeBit`, for the mode in use.'),
  kube_proxy_sync_period: optional(is.duration, '`syncPeriod`, for the mode in use.'),
  kube_proxy_min_sync_period: optional(is.duration, '`minSyncPeriod`, for the mode in use.'),
  kube_proxy_nodeport_addresses_cidr: proxy(is.listOf(is.range), 'nodePortAddresses'),
  kube_proxy_nodeport_addresses: proxy(
    is.kind(
      'a list of ranges, or [primary]',
      // Kubespray's sample builds this list as text, without quotes. That of 2.8 has `false` for none.
      z.preprocess(
        (value) => (typeof value === 'string' ? value.replace(/[[\]'"]/g, '') : value || []),
        z.union([is.listOf(is.range).schema, is.listOf(is.oneOf('primary')).schema]),
      ),
    ),
    'nodePortAddresses',
  ),
  kube_proxy_bind_address: proxy(is.address, 'bindAddress'),
  kube_proxy_healthz_bind_address: proxy(is.matching('address:port', /^[\d.:a-f[\]]+$/i), 'healthzBindAddress'),
  kube_proxy_metrics_bind_address: proxy(is.matching('address:port', /^[\d.:a-f[\]]+$/i), 'metricsBindAddress'),
  kube_proxy_client_accept_content_types: proxy(is.line, 'clientConnection.acceptContentTypes'),
  kube_proxy_client_content_type: proxy(is.line, 'clientConnection.contentType'),
  kube_proxy_client_burst: proxy(is.count, 'clientConnection.burst'),
  kube_proxy_client_qps: proxy(is.count, 'clientConnection.qps'),
  kube_proxy_config_sync_period: proxy(is.duration, 'configSyncPeriod'),
  kube_proxy_conntrack_max_per_core: proxy(is.count, 'conntrack.maxPerCore'),
  kube_proxy_conntrack_min: proxy(is.count, 'conntrack.min'),
  kube_proxy_conntrack_tcp_close_wait_timeout: proxy(is.duration, 'conntrack.tcpCloseWaitTimeout'),
  kube_proxy_conntrack_tcp_established_timeout: proxy(is.duration, 'conntrack.tcpEstablishedTimeout'),
  kube_proxy_enable_profiling: proxy(is.boolean, 'enableProfiling'),
  kube_proxy_exclude_cidrs: proxy(is.listOf(is.range), 'ipvs.excludeCIDRs'),
  kube_proxy_scheduler: proxy(is.matching('an IPVS scheduler', /^[a-z]+$/), 'ipvs.scheduler'),
  kube_proxy_strict_arp: proxy(is.boolean, 'ipvs.strictARP'),
  kube_proxy_tcp_timeout: proxy(is.duration, 'ipvs.tcpTimeout'),
  kube_proxy_tcp_fin_timeout: proxy(is.duration, 'ipvs.tcpFinTimeout'),
  kube_proxy_udp_timeout: proxy(is.duration, 'ipvs.udpTimeout'),
  kube_proxy_oom_score_adj: proxy(is.integer(-1000, 1000), 'oomScoreAdj'),
  kube_proxy_port_range: proxy(is.matching('a range of ports', /^\d+-\d+$/), 'portRange'),
};
