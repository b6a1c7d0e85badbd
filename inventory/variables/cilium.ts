import { z } from 'zod';
import type { JsonObject } from '../../cluster/json.ts';
import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

const off = (about: string): Variable<boolean> => setting(is.boolean, false, about);
const on = (about: string): Variable<boolean> => setting(is.boolean, true, about);
const maps = (about: string): Variable<JsonObject[]> => setting(is.listOf(is.object), [], about);
const words = (about: string): Variable<string[]> => setting(is.listOf(is.line), [], about);
const image = (name: string): Variable<string> =>
  setting(is.imageName, `{{ quay_image_repo }}/cilium/${name}`, `The image of ${name}.`);
const tag = (): Variable<string | undefined> => optional(is.imageTag, "Its tag. By default, the chart's.");

const bufferSize = is.parsedBy('one less than a power of 2, up to 65535', (text) =>
  /^[1-9]\d*$/.test(text) && Number(text) <= 65535 && (Number(text) & (Number(text) + 1)) === 0
    ? Number(text)
    : undefined,
);

const ratio = is.parsedBy('a number from 0 to 1', (text) =>
  Number(text) >= 0 && Number(text) <= 1 ? Number(text) : undefined,
);

/** Before 1.14 it had four modes, and only `strict` did without kube-proxy. */
const replacement = is.parsedBy('true or false', (text) =>
  /^(strict|partial|probe|disabled)$/.test(text) ? text === 'strict' : is.boolean.schema.safeParse(text).data,
);

/** Kubespray takes one. Cilium's pool can only grow by another, so a list will do too. Joined by commas. */
function ranges(family: 'ipv4' | 'ipv6'): is.Kind<string> {
  const one = is.rangeOf(family);
  const joined = is.listOf(one).schema.transform((all) => all.join(','));
  return is.kind(`${one.expects}, or a list of them`, joined.pipe(z.string().min(1)));
}

const pool = is.record({
  name: is.objectName.schema,
  cidrs: is.listOf(is.range).schema.optional(),
  ranges: z.array(is.record({ start: is.address.schema, stop: is.address.schema.optional() }).schema).optional(),
});

const resource = is.record({
  name: is.objectName.schema,
  labels: is.mapOf(is.word, is.lineOrEmpty).schema.optional(),
  spec: is.object.schema,
});

const resources = (kind: string): Variable<z.output<typeof resource.schema>[]> =>
  setting(is.listOf(resource), [], `Each makes a ${kind}.`);

const INSTALLATION = {
  cilium_deploy_additionally: off('Cilium beside another network.'),
  cilium_version: optional(is.version, 'From 1.15.0 on.'),
  keelson_cilium_chart_repository: setting(
    { ...is.matching('an http, https or oci URL', /^(https?|oci):\/\/[^\s"'\\]+$/), opaque: true },
    'https://helm.cilium.io',
    "A mirror of its chart repository, or the chart's `oci://` reference.",
  ),
  cilium_extra_values: setting(is.object, {}, "Merged over the chart's values that Keelson sets."),
  cilium_config_extra_vars: setting(is.object, {}, 'More keys for the ConfigMap `cilium-config`.'),
  cilium_install_extra_flags: optional(is.line, 'Refused: use `cilium_extra_values`.'),
  cilium_debug: off('Logs more.'),
  cilium_cluster_name: setting(
    is.matching('up to 32 lower-case letters, digits and -', /^[a-z\d]([a-z\d-]{0,30}[a-z\d])?$/),
    'default',
    "The cluster's name in a mesh.",
  ),
  cilium_cluster_id: setting(is.integer(0, 255), 0, 'Its number there.'),
  cilium_identity_allocation_mode: setting(
    is.oneOf('crd', 'kvstore'),
    'crd',
    'Where Cilium keeps identities. `kvstore` needs `etcd` in the extra values.',
  ),
};

const DATAPATH = {
  cilium_enable_ipv4: optional(is.boolean, 'By default, whether the cluster uses IPv4.'),
  cilium_enable_ipv6: optional(is.boolean, 'The same for IPv6.'),
  cilium_ipam_mode: setting(is.word, 'cluster-pool', 'Who hands out the addresses of pods.'),
  cilium_pool_cidr: optional(ranges('ipv4'), "For `cluster-pool`. By default, the cluster's range."),
  cilium_pool_cidr_ipv6: optional(ranges('ipv6'), 'The same for IPv6.'),
  cilium_pool_mask_size: optional(is.integer(1, 30), 'By default, `kube_network_node_prefix`.'),
  cilium_pool_mask_size_ipv6: optional(is.integer(1, 126), 'By default, `kube_network_node_prefix_ipv6`.'),
  cilium_mtu: setting(is.integer(0, 65535), 0, 'With 0, Cilium finds it.'),
  cilium_tunnel_mode: setting(is.oneOf('vxlan', 'geneve', 'disabled'), 'vxlan', '`disabled` routes natively.'),
  cilium_auto_direct_node_routes: off('Without a tunnel, adds routes to nodes on the same segment.'),
  cilium_native_routing_cidr: optional(is.rangeOf('ipv4'), 'What pods reach without masquerading.'),
  cilium_native_routing_cidr_ipv6: optional(is.rangeOf('ipv6'), 'The same for IPv6.'),
  cilium_enable_ipv4_masquerade: on("Pods leave the cluster with their node's address."),
  cilium_enable_ipv6_masquerade: on('The same for IPv6.'),
  cilium_enable_bpf_masquerade: setting(is.boolean, '{{ cilium_ip_masq_agent_enable }}', 'Masquerades in eBPF.'),
  cilium_ip_masq_agent_enable: off('Runs ip-masq-agent.'),
  cilium_non_masquerade_cidrs: setting(
    is.listOf(is.range),
    `10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15
    198.51.100.0/24 203.0.113.0/24 240.0.0.0/4`.split(/\s+/),
    'The destinations that it exempts.',
  ),
  cilium_masq_link_local: off('It masquerades traffic to link-local addresses.'),
  cilium_masq_link_local_ipv6: off('The same for IPv6.'),
  cilium_enable_host_legacy_routing: off("Traffic passes the host's stack and its netfilter."),
  cilium_enable_bandwidth_manager: off("Enforces pods' bandwidth limits."),
  cilium_enable_bandwidth_manager_bbr: off('With BBR.'),
  cilium_enable_portmap: off('Chains the portmap plugin, for host ports.'),
  cilium_cni_exclusive: optional(
    is.boolean,
    'Sets other CNI configurations aside. By default true, unless there is Multus or another network.',
  ),
  cilium_cni_log_file: setting(is.lineOrEmpty, '/var/run/cilium/cilium-cni.log', "Its plugin's log, or empty."),
  cilium_cgroup_auto_mount: on('Cilium mounts cgroup2 itself.'),
  cilium_cgroup_host_root: setting(is.path, '/run/cilium/cgroupv2', 'Where.'),
  cilium_preallocate_bpf_maps: off('Allocates its maps in full.'),
  cilium_bpf_map_dynamic_size_ratio: setting(ratio, 0.0025, 'The share of memory for its large maps.'),
  cilium_enable_bpf_clock_probe: optional(is.boolean, 'Looks for a cheaper clock.'),
  cilium_monitor_aggregation: setting(
    is.oneOf('none', 'lowest', 'low', 'medium', 'max', 'maximum'),
    'medium',
    'How far events are merged.',
  ),
  cilium_monitor_aggregation_flags: setting(is.line, 'all', 'The TCP flags that cause an event.'),
  cilium_dns_proxy_enable_transparent_mode: optional(is.boolean, "Its DNS proxy keeps the pod's address."),
};

const SERVICES = {
  cilium_kube_proxy_replacement: setting(replacement, false, 'Cilium serves Services, and no kube-proxy runs.'),
  cilium_loadbalancer_mode: setting(is.oneOf('snat', 'dsr', 'hybrid'), 'snat', 'How replies return.'),
  cilium_l2announcements: off("Answers ARP for Services' addresses."),
  cilium_gateway_api_enabled: off('Serves the Gateway API.'),
  cilium_loadbalancer_ip_pools: setting(is.listOf(pool), [], 'Each makes a CiliumLoadBalancerIPPool.'),
  cilium_enable_bgp_control_plane: off('Speaks BGP.'),
  cilium_bgp_cluster_configs: resources('CiliumBGPClusterConfig'),
  cilium_bgp_peer_configs: resources('CiliumBGPPeerConfig'),
  cilium_bgp_advertisements: resources('CiliumBGPAdvertisement'),
  cilium_bgp_node_config_overrides: resources('CiliumBGPNodeConfigOverride'),
  cilium_bgp_peering_policies: resources('CiliumBGPPeeringPolicy, up to Cilium 1.18'),
};

const SECURITY = {
  cilium_encryption_enabled: off('Encrypts traffic between pods.'),
  cilium_encryption_type: setting(is.oneOf('ipsec', 'wireguard'), 'ipsec', 'With what.'),
  cilium_ipsec_enabled: optional(is.boolean, 'The old way to ask for `ipsec`.'),
  cilium_ipsec_key: optional(is.text, 'The key that `ipsec` needs, in base64.', { secret: true }),
  cilium_encryption_node_encryption: off("With `wireguard`, also the nodes' own traffic."),
  cilium_wireguard_userspace_fallback: off('For kernels without WireGuard, up to Cilium 1.16.'),
  cilium_enable_host_firewall: off('Policies can select nodes.'),
  cilium_policy_audit_mode: off('Policies report, and drop nothing.'),
  cilium_enable_well_known_identities: off("Fixed identities for the cluster's DNS and the like."),
};

const HUBBLE = {
  cilium_enable_hubble: off('Hubble.'),
  cilium_hubble_install: on('With Hubble, its relay.'),
  cilium_enable_hubble_ui: optional(is.boolean, 'Its web interface. By default, wherever the relay is.'),
  cilium_hubble_tls_generate: optional(is.boolean, 'The chart always makes its certificates, so false only warns.'),
  cilium_hubble_metrics: words('The metrics that it serves.'),
  cilium_enable_hubble_metrics: optional(is.boolean, 'Superseded by that list.'),
  cilium_hubble_scrape_port: setting(is.port, 9965, 'Their port.'),
  cilium_hubble_event_buffer_capacity: optional(bufferSize, 'How many events Hubble holds.'),
  cilium_hubble_event_queue_size: optional(is.count, 'How many may wait for it.'),
  cilium_hubble_peer_service_cluster_domain: optional(is.hostName, "For the relay. By default, the cluster's domain."),
  cilium_hubble_export_file_max_backups: setting(is.count, 5, 'How many old files of exported flows are kept.'),
  cilium_hubble_export_file_max_size_mb: setting(is.count, 10, 'The size of each.'),
  cilium_hubble_export_dynamic_enabled: off('Exports flows by the rules below.'),
  cilium_hubble_export_dynamic_config_content: optional(is.listOf(is.object), 'By default, all flows.'),
};

const PODS = {
  cilium_cpu_requests: setting(is.quantity, '100m', 'For the agent.'),
  cilium_cpu_limit: setting(is.quantity, '500m', 'For the agent.'),
  cilium_memory_requests: setting(is.quantity, '64M', 'For the agent.'),
  cilium_memory_limit: setting(is.quantity, '500M', 'For the agent.'),
  cilium_agent_health_port: setting(is.port, 9879, 'The port of its health check.'),
  cilium_enable_prometheus: off('It serves metrics.'),
  cilium_agent_scrape_port: setting(is.port, 9962, 'Their port.'),
  cilium_agent_extra_args: words('More arguments for it.'),
  cilium_agent_custom_args: words('The old name of those.'),
  cilium_agent_extra_env_vars: maps('More of its environment.'),
  cilium_agent_extra_volumes: maps('More volumes for it.'),
  cilium_agent_extra_volume_mounts: maps('Their mounts.'),
  cilium_operator_replicas: setting(is.integer(1), 2, 'Of the operator, and at most one a node.'),
  cilium_operator_scrape_port: setting(is.port, 9963, 'The port of its metrics.'),
  cilium_operator_tolerations: setting(is.listOf(is.object), [{ operator: 'Exists' }], 'Its tolerations.'),
  cilium_operator_extra_args: words('More arguments for it.'),
  cilium_operator_custom_args: words('The old name of those.'),
  cilium_operator_extra_volumes: maps('More volumes for it.'),
  cilium_operator_extra_volume_mounts: maps('Their mounts.'),
};

const IMAGES = {
  cilium_image_repo: image('cilium'),
  cilium_image_tag: tag(),
  cilium_operator_image_repo: setting(
    is.imageName,
    '{{ quay_image_repo }}/cilium/operator',
    "The operator's image, to which the chart adds `-generic`.",
  ),
  cilium_operator_image_tag: tag(),
  cilium_envoy_image_repo: image('cilium-envoy'),
  cilium_envoy_image_tag: tag(),
  cilium_hubble_relay_image_repo: image('hubble-relay'),
  cilium_hubble_relay_image_tag: tag(),
  cilium_hubble_ui_image_repo: image('hubble-ui'),
  cilium_hubble_ui_image_tag: tag(),
  cilium_hubble_ui_backend_image_repo: image('hubble-ui-backend'),
  cilium_hubble_ui_backend_image_tag: tag(),
  cilium_certgen_image_repo: image('certgen'),
  cilium_certgen_image_tag: tag(),
};

export const CILIUM = { ...INSTALLATION, ...DATAPATH, ...SERVICES, ...SECURITY, ...HUBBLE, ...PODS, ...IMAGES };
