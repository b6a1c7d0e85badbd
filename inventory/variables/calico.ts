import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const encapsulation = is.oneOf('Always', 'CrossSubnet', 'Never');

/** Those that Kubespray checks before it starts. */
export const CALICO = {
  calico_version: optional(is.version, 'From 3.27.0 on.'),
  calico_network_backend: setting(is.oneOf('bird', 'vxlan', 'none'), 'vxlan', 'What spreads its routes.'),
  calico_ipip_mode: setting(encapsulation, 'Never', 'IP-in-IP.'),
  calico_vxlan_mode: setting(encapsulation, 'Always', 'VXLAN. It excludes IP-in-IP.'),
  calico_ipip_mode_ipv6: setting(is.oneOf('Never'), 'Never', 'Calico has no IP-in-IP for IPv6.'),
  calico_pool_name: setting(is.matching('a name of 2 to 63 characters', /^[\w.-]{2,63}$/), 'default-pool', 'Its pool.'),
  calico_pool_cidr: optional(is.rangeOf('ipv4'), "Its pool's range. By default, that of pods."),
  calico_pool_cidr_ipv6: optional(is.rangeOf('ipv6'), 'The same for IPv6.'),
  calico_pool_blocksize: setting(is.integer(20, 32), 26, 'The size of the blocks that nodes get.'),
  calico_pool_blocksize_ipv6: setting(is.integer(116, 128), 122, 'The same for IPv6.'),
  calico_ipam_host_local: setting(is.boolean, false, "Uses each node's share of the range in place of blocks."),
  calico_datastore: setting(is.oneOf('kdd', 'etcd'), 'kdd', 'Where it keeps its state.'),
  calico_apiserver_enabled: setting(is.boolean, false, 'Its API server, which needs `kdd`.'),
  typha_enabled: setting(is.boolean, false, 'Typha, which needs `kdd`.'),
  peer_with_calico_rr: optional(is.boolean, 'Route reflectors. By default, on if the group `calico_rr` has hosts.'),
  cluster_id: optional(is.line, "The reflectors' id, an IPv4 address."),
};
