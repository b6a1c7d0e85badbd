import { z } from 'zod';
import { LOCK_TIMEOUT_SECONDS } from '../../cluster/addons/calico/settings.ts';
import { familyOf, parseEndpoint } from '../addresses.ts';
import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

/** Felix takes these in any case, and its CRD in one. */
function anyCase<const Choice extends string>(...choices: Choice[]): is.Kind<Choice> {
  return is.parsedBy(is.oneOf(...choices).expects, (text) =>
    choices.find((choice) => choice.toLowerCase() === text.toLowerCase()),
  );
}

const encapsulation = is.oneOf('Always', 'CrossSubnet', 'Never');
const level = anyCase('Debug', 'Info', 'Warning', 'Error', 'Fatal');
const enablement = anyCase('Enabled', 'Disabled');
const mtu = is.integer(0, 65535);
const labelValue = is.matching('a label value', /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i);
const scalar = is.opaque('text, a number or a boolean', z.union([z.string(), z.number(), z.boolean()]));

const detection = is.matching(
  'first-found, kubernetes-internal-ip, or can-reach=, interface=, skip-interface= or cidr= with a value',
  /^(first-found|kubernetes-internal-ip|(can-reach|interface|skip-interface|cidr)=.+)$/,
);

const router = is.parsedBy('an IP address, with or without a port', (text) =>
  (familyOf(text) ?? (!text.includes('/') && familyOf(parseEndpoint(text)?.host ?? '')))
    ? text.toLowerCase()
    : undefined,
);

const peer = is.record({
  router_id: router.schema,
  as: is.asNumber.schema,
  name: is.objectName.schema.optional(),
  scope: is.oneOf('global', 'node').schema.optional(),
  filters: is.listOf(is.objectName).schema.optional(),
  numallowedlocalasnumbers: is.count.schema.optional(),
  sourceaddress: is.oneOf('UseNodeIP', 'None').schema.optional(),
});

const logFile = is.parsedBy<string | false>('an absolute path, or false', (text) =>
  /^(false|no)$/i.test(text) ? false : is.path.schema.safeParse(text).data,
);

const image = (name: string): Variable<string> =>
  setting(is.imageName, `{{ quay_image_repo }}/calico/${name}`, `The image \`${name}\`.`);
const tag = optional(is.imageTag, 'Its tag.');
const version = optional(is.version, 'Its version. By default, `calico_version`.');
const LINUX = 'kubernetes.io/os: linux';
const PER_HOST = { perHost: true };

export const CALICO = {
  calico_version: optional(is.version, 'From 3.27 to 3.32.'),
  calico_crds_download_url: optional(is.url, "A mirror's `crds.yaml`. Keelson takes the manifests beside it."),
  calico_datastore: setting(is.oneOf('kdd', 'etcd'), 'kdd', 'Where it keeps its state. It cannot change.'),
  calico_network_backend: setting(is.oneOf('bird', 'vxlan', 'none'), 'vxlan', 'What spreads its routes.'),
  calico_ipip_mode: setting(encapsulation, 'Never', 'IP-in-IP, which needs `bird`.'),
  calico_vxlan_mode: setting(encapsulation, 'Always', 'VXLAN. It excludes IP-in-IP.'),
  calico_ipip_mode_ipv6: setting(is.oneOf('Never'), 'Never', 'Calico has no IP-in-IP for IPv6.'),
  calico_vxlan_mode_ipv6: setting(encapsulation, 'Always', 'VXLAN for IPv6.'),
  calico_vxlan_vni: setting(is.integer(0, 2 ** 24 - 1), 4096, "VXLAN's network id."),
  calico_vxlan_port: setting(is.integer(0, 65535), 4789, 'Its UDP port.'),
  calico_mtu: optional(mtu, 'The MTU of pods and tunnels. By default, Felix works it out.'),
  calico_veth_mtu: optional(mtu, 'That of tunnels, and of pods unless `calico_mtu` is lower.'),
  calico_felix_mtu_iface_pattern: optional(is.line, 'The interfaces from which Felix works it out.'),
  calico_ip_auto_method: optional(detection, "How a node finds its IPv4 address. By default, it is the Node's."),
  calico_ip6_auto_method: optional(detection, 'The same for IPv6.'),

  calico_pool_name: setting(is.matching('a name of 2 to 63 characters', /^[\w.-]{2,63}$/), 'default-pool', 'Its pool.'),
  calico_pool_cidr: optional(is.rangeOf('ipv4'), "Its pool's range. By default, that of pods."),
  calico_pool_cidr_ipv6: optional(is.rangeOf('ipv6'), 'The same for IPv6.'),
  calico_pool_blocksize: setting(is.integer(20, 32), 26, 'The size of the blocks that nodes get, in a new pool.'),
  calico_pool_blocksize_ipv6: setting(is.integer(116, 128), 122, 'The same for IPv6.'),
  nat_outgoing: setting(is.boolean, true, "Whether pods leave the cluster with their node's address."),
  nat_outgoing_ipv6: setting(is.boolean, false, 'The same for IPv6.'),
  calico_ipam_host_local: setting(is.boolean, false, "Uses each node's share of the range in place of blocks."),
  calico_ipam_strictaffinity: setting(is.boolean, false, "Keeps a node from borrowing from others' blocks."),
  calico_ipam_autoallocateblocks: setting(is.boolean, true, 'Gives nodes new blocks as they need them.'),
  calico_ipam_maxblocksperhost: setting(is.integer(0, 2 ** 31 - 1), 0, 'The most blocks for a node, or 0.'),

  calico_cni_name: setting(is.matching('a network name', /^[a-z\d][\w.-]*$/i), 'k8s-pod-network', 'The CNI network.'),
  calico_cni_log_file_path: setting(logFile, '/var/log/calico/cni/cni.log', "The CNI plugin's log."),
  calico_allow_ip_forwarding: setting(is.boolean, false, 'Lets pods forward packets.'),
  calico_feature_control: setting(is.mapOf(is.word, is.boolean), {}, "The CNI plugin's `feature_control`."),

  global_as_num: setting(is.asNumber, 64512, "The nodes' AS number."),
  calico_no_global_as_num: setting(is.boolean, false, 'Leaves that number unset.'),
  calico_bgp_listen_port: setting(is.port, 179, "BGP's port."),
  calico_advertise_cluster_ips: setting(is.boolean, false, 'Advertises the range of Services.'),
  calico_advertise_service_external_ips: setting(is.listOf(is.range), [], 'External addresses to advertise.'),
  calico_advertise_service_loadbalancer_ips: setting(
    is.listOf(is.range),
    [],
    "Load balancers' addresses to advertise.",
  ),
  peer_with_router: setting(is.boolean, false, 'Peers with `peers`, in place of the full mesh.', PER_HOST),
  peers: setting(is.listOf(peer), [], 'Routers, for this host or with `scope: global` for all.', PER_HOST),
  local_as: optional(is.asNumber, "This host's AS number, with `peer_with_router`.", PER_HOST),
  peer_with_calico_rr: optional(is.boolean, 'Route reflectors. By default, on if the group `calico_rr` has hosts.'),
  cluster_id: optional(is.line, "A reflector's id, an IPv4 address.", PER_HOST),
  calico_rr_id: optional(
    is.matching('a lower-case name', /^[a-z\d]([a-z\d.-]{0,61}[a-z\d])?$/),
    "Names a reflector's set.",
    PER_HOST,
  ),
  calico_group_id: optional(labelValue, 'Names the nodes that peer with one set.', PER_HOST),

  calico_bpf_enabled: setting(is.boolean, false, 'The eBPF data plane, in place of kube-proxy.'),
  calico_bpf_service_mode: setting(anyCase('Tunnel', 'DSR'), 'Tunnel', 'How it answers from outside.'),
  calico_bpf_log_level: optional(anyCase('Off', 'Info', 'Debug'), 'What its programs log.'),
  calico_wireguard_enabled: setting(is.boolean, false, "Encrypts pods' traffic between nodes."),
  calico_nftable_mode: setting(enablement, 'Disabled', 'The nftables data plane, from 3.29 on.'),
  calico_iptables_backend: setting(anyCase('Auto', 'Legacy', 'NFT'), 'Auto', 'Which iptables Felix uses.'),
  calico_iptables_lock_timeout_secs: setting(
    is.count,
    LOCK_TIMEOUT_SECONDS,
    "How long it waits for iptables' lock, up to 3.31.",
  ),
  calico_felix_chaininsertmode: setting(anyCase('Insert', 'Append'), 'Insert', 'Where its rules go in a chain.'),
  calico_endpoint_to_host_action: setting(anyCase('RETURN', 'ACCEPT', 'DROP'), 'RETURN', 'From a pod to its host.'),
  calico_use_default_route_src_ipaddr: setting(is.boolean, false, "Hosts reach their pods from the node's address."),
  calico_felix_floating_ips: setting(enablement, 'Disabled', 'Floating addresses.'),
  calico_feature_detect_override: optional(
    is.matching('Name=true or Name=false, joined by commas', /^[\w-]+=(true|false|)(,[\w-]+=(true|false|))*,?$/),
    'Overrules what Felix detects of the kernel.',
  ),
  calico_felix_reporting_interval: setting(
    is.matching('a duration such as 30s', /^(\d+(ms|s|m|h))+$/),
    '0s',
    'How often Felix reports its status.',
  ),
  calico_felix_log_severity_screen: setting(level, 'Info', 'What Felix logs.'),
  calico_loglevel: optional(level, 'The same, and it wins.'),
  calico_node_startup_loglevel: setting(level, 'Error', 'What calico-node logs as it starts.'),
  calico_usage_reporting: setting(is.boolean, false, "Reports the cluster's size to Calico's makers."),
  calico_healthhost: setting(is.nameOrAddress, 'localhost', 'Where Felix answers health checks.'),
  calico_felix_prometheusmetricsenabled: setting(is.boolean, false, "Felix's metrics."),
  calico_felix_prometheusmetricsport: setting(is.port, 9091, 'Their port.'),
  calico_felix_prometheusgometricsenabled: setting(is.boolean, true, "Includes those of Go's runtime."),
  calico_felix_prometheusprocessmetricsenabled: setting(is.boolean, true, 'Includes those of the process.'),

  calico_node_extra_envs: setting(
    is.mapOf(is.matching('a variable name', /^[a-z_][\w.-]*$/i), scalar),
    {},
    "More of calico-node's environment.",
  ),
  calico_ds_nodeselector: setting(is.nodeSelector, LINUX, 'The nodes that run calico-node.'),
  calico_node_cpu_requests: setting(is.quantity, '150m', 'Its CPU request.'),
  calico_node_cpu_limit: setting(is.quantity, '0', 'Its CPU limit, or 0.'),
  calico_node_memory_requests: setting(is.quantity, '64M', 'Its memory request.'),
  calico_node_memory_limit: setting(is.quantity, '500M', 'Its memory limit, or 0.'),
  calico_node_livenessprobe_timeout: setting(is.integer(1), 10, 'Seconds for its liveness probe.'),
  calico_node_readinessprobe_timeout: setting(is.integer(1), 10, 'Seconds for its readiness probe.'),

  enable_network_policy: setting(is.boolean, true, "Runs Calico's controllers, which also release lost addresses."),
  policy_controller_extra_tolerations: setting(is.listOf(is.object), [], 'More tolerations for them.'),
  calico_policy_controller_deployment_nodeselector: setting(is.nodeSelector, LINUX, 'The nodes that may run them.'),
  calico_policy_controller_log_level: setting(level, 'Info', 'What they log.'),
  calico_policy_controller_cpu_requests: setting(is.quantity, '30m', 'Their CPU request.'),
  calico_policy_controller_cpu_limit: setting(is.quantity, '1000m', 'Their CPU limit, or 0.'),
  calico_policy_controller_memory_requests: setting(is.quantity, '64M', 'Their memory request.'),
  calico_policy_controller_memory_limit: setting(is.quantity, '256M', 'Their memory limit, or 0.'),

  typha_enabled: setting(is.boolean, false, 'Typha, which needs `kdd`.'),
  typha_replicas: setting(is.integer(1), 1, 'Its pods, at most one to a node.'),
  typha_secure: setting(is.boolean, false, 'Mutual TLS between it and calico-node.'),
  typha_max_connections_lower_limit: setting(is.count, 300, 'The connections that each pod takes before it sheds any.'),
  typha_prometheusmetricsenabled: setting(is.boolean, false, 'Its metrics.'),
  typha_prometheusmetricsport: setting(is.port, 9093, 'Their port.'),
  calico_apiserver_enabled: setting(is.boolean, false, "Calico's API server, which needs `kdd`."),

  calico_node_image_repo: image('node'),
  calico_node_image_tag: tag,
  calico_cni_image_repo: image('cni'),
  calico_cni_image_tag: tag,
  calico_cni_version: version,
  calico_policy_image_repo: image('kube-controllers'),
  calico_policy_image_tag: tag,
  calico_policy_version: version,
  calico_typha_image_repo: image('typha'),
  calico_typha_image_tag: tag,
  calico_typha_version: version,
  calico_apiserver_image_repo: image('apiserver'),
  calico_apiserver_image_tag: tag,
  calico_apiserver_version: version,
  keelson_calico_ctl_image_repo: image('ctl'),
};
