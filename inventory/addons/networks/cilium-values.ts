/** Kubespray's variables for Cilium, as values of its chart. */
import { patched, type PatchObject } from '../../../cluster/addons/patch.ts';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import type { Scope } from '../../scope.ts';
import { subnetsOf } from '../../spec/network.ts';

/** Whether another network that Keelson deploys gives pods their addresses. */
function isSecondary(scope: Scope): boolean {
  return !['cilium', 'cni', 'none', 'cloud'].includes(scope.get('kube_network_plugin'));
}

/** With a chaining mode, the user has said how Cilium joins that network. */
export function standsAside(scope: Scope): boolean {
  const { chainingMode, chainingTarget } = { ...(at(scope.peek('cilium_extra_values'), 'cni') as JsonObject) };
  return isSecondary(scope) && !chainingTarget && ['none', 'portmap'].includes(String(chainingMode ?? 'none'));
}

/** Cilium's own recipe for running beside another overlay. Its operator would otherwise keep restarting CoreDNS. */
const ASIDE = {
  cni: { customConf: true },
  operator: { unmanagedPodWatcher: { restart: false } },
  policyEnforcementMode: 'never',
  bpf: { hostLegacyRouting: true },
};

function addresses(scope: Scope): PatchObject {
  const { pods, families } = subnetsOf(scope);
  const range = (family: string): string[] | undefined =>
    pods.some((one) => one.family === family)
      ? pods.filter((one) => one.family === family).map(({ text }) => text)
      : undefined;
  return {
    ipv4: { enabled: scope.get('cilium_enable_ipv4') ?? families.includes('ipv4') },
    ipv6: { enabled: scope.get('cilium_enable_ipv6') ?? families.includes('ipv6') },
    ipam: {
      mode: scope.get('cilium_ipam_mode'),
      operator: {
        clusterPoolIPv4PodCIDRList: scope.get('cilium_pool_cidr')?.split(',') ??
          range('ipv4') ?? [scope.get('kube_pods_subnet')],
        clusterPoolIPv4MaskSize: scope.get('cilium_pool_mask_size') ?? scope.get('kube_network_node_prefix'),
        clusterPoolIPv6PodCIDRList: scope.get('cilium_pool_cidr_ipv6')?.split(',') ??
          range('ipv6') ?? [scope.get('kube_pods_subnet_ipv6')],
        clusterPoolIPv6MaskSize:
          scope.get('cilium_pool_mask_size_ipv6') ?? scope.given('kube_network_node_prefix_ipv6') ?? 120,
      },
    },
  };
}

function routing(scope: Scope): PatchObject {
  const tunnel = scope.get('cilium_tunnel_mode');
  const masqueradeAgent = scope.get('cilium_ip_masq_agent_enable');
  const config = {
    nonMasqueradeCIDRs: scope.get('cilium_non_masquerade_cidrs'),
    masqLinkLocal: scope.get('cilium_masq_link_local'),
    masqLinkLocalIPv6: scope.get('cilium_masq_link_local_ipv6'),
  };
  return {
    MTU: scope.get('cilium_mtu'),
    ...(tunnel === 'disabled' ? { routingMode: 'native' } : { tunnelProtocol: tunnel }),
    // Flannel's VXLAN has Cilium's port.
    tunnelPort: standsAside(scope) && tunnel === 'vxlan' ? 8473 : undefined,
    autoDirectNodeRoutes: scope.get('cilium_auto_direct_node_routes'),
    ipv4NativeRoutingCIDR: scope.get('cilium_native_routing_cidr'),
    ipv6NativeRoutingCIDR: scope.get('cilium_native_routing_cidr_ipv6'),
    enableIPv4Masquerade: scope.get('cilium_enable_ipv4_masquerade'),
    enableIPv6Masquerade: scope.get('cilium_enable_ipv6_masquerade'),
    ipMasqAgent: { enabled: masqueradeAgent, config: masqueradeAgent ? config : undefined },
    bandwidthManager: {
      enabled: scope.get('cilium_enable_bandwidth_manager'),
      bbr: scope.get('cilium_enable_bandwidth_manager_bbr'),
    },
  };
}

function host(scope: Scope): PatchObject {
  const alone = !isSecondary(scope) && !scope.get('kube_network_plugin_multus');
  return {
    bpf: {
      masquerade: scope.get('cilium_enable_bpf_masquerade'),
      hostLegacyRouting: scope.get('cilium_enable_host_legacy_routing'),
      monitorAggregation: scope.get('cilium_monitor_aggregation'),
      monitorFlags: scope.get('cilium_monitor_aggregation_flags'),
      preallocateMaps: scope.get('cilium_preallocate_bpf_maps'),
      mapDynamicSizeRatio: scope.get('cilium_bpf_map_dynamic_size_ratio'),
    },
    bpfClockProbe: scope.get('cilium_enable_bpf_clock_probe'),
    cni: {
      exclusive: scope.get('cilium_cni_exclusive') ?? alone,
      logFile: scope.get('cilium_cni_log_file'),
      chainingMode: scope.get('cilium_enable_portmap') ? 'portmap' : undefined,
    },
    cgroup: {
      autoMount: { enabled: scope.get('cilium_cgroup_auto_mount') },
      hostRoot: scope.get('cilium_cgroup_host_root'),
    },
  };
}

function services(scope: Scope): PatchObject {
  const mode = scope.get('cilium_loadbalancer_mode');
  const transparent = scope.get('cilium_dns_proxy_enable_transparent_mode');
  return {
    kubeProxyReplacement: scope.get('cilium_kube_proxy_replacement'),
    loadBalancer: {
      mode,
      // The only dispatch that the agent starts with over a tunnel.
      dsrDispatch: mode !== 'snat' && scope.get('cilium_tunnel_mode') === 'geneve' ? 'geneve' : undefined,
    },
    l2announcements: { enabled: scope.get('cilium_l2announcements') },
    bgpControlPlane: { enabled: scope.get('cilium_enable_bgp_control_plane') },
    gatewayAPI: { enabled: scope.get('cilium_gateway_api_enabled') },
    dnsProxy: transparent === undefined ? undefined : { enableTransparentMode: transparent },
  };
}

function security(scope: Scope): PatchObject {
  const enabled = scope.get('cilium_encryption_enabled') || scope.get('cilium_ipsec_enabled') === true;
  const [type, ofNodes] = [scope.get('cilium_encryption_type'), scope.get('cilium_encryption_node_encryption')];
  return {
    encryption: { enabled, ...(enabled && { type, nodeEncryption: type === 'wireguard' && ofNodes }) },
    hostFirewall: { enabled: scope.get('cilium_enable_host_firewall') },
    policyAuditMode: scope.get('cilium_policy_audit_mode'),
    identityAllocationMode: scope.get('cilium_identity_allocation_mode'),
    wellKnownIdentities: { enabled: scope.get('cilium_enable_well_known_identities') },
    cluster: { id: scope.get('cilium_cluster_id'), name: scope.get('cilium_cluster_name') },
  };
}

function hubble(scope: Scope, dnsDomain: string): PatchObject {
  const enabled = scope.get('cilium_enable_hubble');
  const relay = scope.get('cilium_hubble_install') && enabled;
  const content = scope.get('cilium_hubble_export_dynamic_config_content');
  return {
    enabled,
    relay: { enabled: relay },
    ui: { enabled: scope.get('cilium_enable_hubble_ui') ?? relay },
    peerService: { clusterDomain: scope.get('cilium_hubble_peer_service_cluster_domain') ?? dnsDomain },
    metrics: { enabled: scope.get('cilium_hubble_metrics'), port: scope.get('cilium_hubble_scrape_port') },
    eventBufferCapacity: scope.get('cilium_hubble_event_buffer_capacity')?.toString(),
    eventQueueSize: scope.get('cilium_hubble_event_queue_size')?.toString(),
    export: { dynamic: { enabled: scope.get('cilium_hubble_export_dynamic_enabled'), config: content && { content } } },
  };
}

function pods(scope: Scope): PatchObject {
  // A ConfigMap takes nothing but text.
  const config = Object.entries(scope.get('cilium_config_extra_vars')).map(
    ([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value ?? undefined)] as const,
  );
  return {
    debug: { enabled: scope.get('cilium_debug') },
    healthPort: scope.get('cilium_agent_health_port'),
    prometheus: { enabled: scope.get('cilium_enable_prometheus'), port: scope.get('cilium_agent_scrape_port') },
    resources: {
      requests: { cpu: scope.get('cilium_cpu_requests'), memory: scope.get('cilium_memory_requests') },
      limits: { cpu: scope.get('cilium_cpu_limit'), memory: scope.get('cilium_memory_limit') },
    },
    extraArgs: [...scope.get('cilium_agent_custom_args'), ...scope.get('cilium_agent_extra_args')],
    extraEnv: scope.get('cilium_agent_extra_env_vars'),
    extraVolumes: scope.get('cilium_agent_extra_volumes'),
    extraVolumeMounts: scope.get('cilium_agent_extra_volume_mounts'),
    extraConfig: Object.fromEntries(config),
    operator: {
      replicas: scope.get('cilium_operator_replicas'),
      prometheus: { port: scope.get('cilium_operator_scrape_port') },
      tolerations: scope.get('cilium_operator_tolerations'),
      extraArgs: [...scope.get('cilium_operator_custom_args'), ...scope.get('cilium_operator_extra_args')],
      extraVolumes: scope.get('cilium_operator_extra_volumes'),
      extraVolumeMounts: scope.get('cilium_operator_extra_volume_mounts'),
    },
  };
}

/** Without the user's extra values. */
export function ciliumValues(scope: Scope, dnsDomain: string): JsonObject {
  const parts = [addresses, routing, host, services, security, pods].map((part) => patched({}, part(scope)));
  return merge(...parts, patched({}, { hubble: hubble(scope, dnsDomain) }), standsAside(scope) ? ASIDE : {});
}
