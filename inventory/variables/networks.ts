import { z } from 'zod';
import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

const off = (about: string): Variable<boolean> => setting(is.boolean, false, about);

const FLANNEL = {
  flannel_version: optional(is.version, "Flannel's version."),
  flannel_backend_type: setting(
    is.oneOf('vxlan', 'host-gw', 'wireguard', 'ipip', 'udp', 'alloc'),
    'vxlan',
    'How it carries traffic between nodes.',
  ),
  flannel_vxlan_vni: setting(is.integer(1, 2 ** 24 - 1), 1, "VXLAN's network identifier."),
  flannel_vxlan_port: setting(is.port, 8472, "VXLAN's UDP port."),
  flannel_vxlan_direct_routing: off('No VXLAN between nodes on one segment.'),
  flannel_interface: optional(is.word, 'The interface to use, by name or address.'),
  flannel_interface_regexp: optional(is.line, 'The same as a pattern. A doubled backslash counts as one.'),
  flannel_cpu_requests: setting(is.quantity, '150m', 'For its pods.'),
  flannel_cpu_limit: setting(is.quantity, '300m', 'For its pods.'),
  flannel_memory_requests: setting(is.quantity, '64M', 'For its pods.'),
  flannel_memory_limit: setting(is.quantity, '500M', 'For its pods.'),
  flannel_image_repo: setting(is.imageName, '{{ docker_image_repo }}/flannel/flannel', 'Its image.'),
  flannel_image_tag: optional(is.imageTag, 'Its tag.'),
  flannel_cni_version: optional(is.version, 'The version of its CNI plugin.'),
  flannel_init_image_repo: setting(
    is.imageName,
    '{{ docker_image_repo }}/flannel/flannel-cni-plugin',
    "That plugin's image.",
  ),
  flannel_init_image_tag: optional(is.imageTag, 'Its tag.'),
};

/** Kubespray hands each to `kubectl annotate` as a word of a command, so it may be in quotes, or its value may. */
const ANNOTATION =
  /^(["']?)(?<key>(?:[a-z\d.-]+\/)?\w[\w.-]*)=(?:"(?<double>[^"]*)"|'(?<single>[^']*)'|(?<bare>[^\s"']*))\1$/;

const annotations = is.listOf(
  is.kind(
    'key=value',
    z
      .string()
      .trim()
      .regex(ANNOTATION, 'it must be key=value')
      .transform((text): [string, string] => {
        const { key = '', double, single, bare = '' } = ANNOTATION.exec(text)?.groups ?? {};
        return [key, double ?? single ?? bare];
      }),
  ),
);

const KUBE_ROUTER = {
  kube_router_version: optional(is.version, "kube-router's version, from 2.0.0 on."),
  kube_router_run_router: setting(is.boolean, true, 'Routes between pods, by BGP.'),
  kube_router_run_firewall: setting(is.boolean, true, 'Enforces network policies.'),
  kube_router_run_service_proxy: off('Serves Services, and no kube-proxy runs.'),
  kube_router_advertise_cluster_ip: off("Announces Services' cluster addresses to peers."),
  kube_router_advertise_external_ip: off('Their external addresses.'),
  kube_router_advertise_loadbalancer_ip: off("Their load balancers' addresses."),
  kube_router_bgp_graceful_restart: setting(is.boolean, true, 'Peers keep its routes while it restarts.'),
  kube_router_cluster_asn: optional(is.asNumber, "The nodes' AS number."),
  kube_router_peer_router_ips: setting(is.listOf(is.address), [], 'The routers that every node peers with.'),
  kube_router_peer_router_asns: setting(is.listOf(is.asNumber), [], 'The AS number of each.'),
  kube_router_peer_router_ports: setting(is.listOf(is.port), [], 'The port of each, if not 179.'),
  kube_router_enable_dsr: off('Gives it the access that direct server return needs.'),
  kube_router_support_hairpin_mode: off('New pods can reach themselves through a Service.'),
  kube_router_dns_policy: setting(
    is.oneOf('ClusterFirstWithHostNet', 'ClusterFirst', 'Default'),
    'ClusterFirstWithHostNet',
    'For its pods.',
  ),
  kube_router_extra_args: setting(is.listOf(is.line), [], "More arguments, in place of Keelson's of the same names."),
  kube_router_annotations_master: setting(annotations, [], 'For the Nodes of control planes.', { perHost: true }),
  kube_router_annotations_node: setting(annotations, [], 'For those of workers.', { perHost: true }),
  kube_router_annotations_all: setting(annotations, [], 'For all, over the two above.', { perHost: true }),
  kube_router_enable_metrics: off('Serves metrics.'),
  kube_router_metrics_path: setting(is.matching('a path such as /metrics', /^\/\S*$/), '/metrics', 'Where.'),
  kube_router_metrics_port: setting(is.port, 9255, 'On which port.'),
  kube_router_image_repo: setting(is.imageName, '{{ docker_image_repo }}/cloudnativelabs/kube-router', 'Its image.'),
  kube_router_image_tag: optional(is.imageTag, 'Its tag.'),
};

const MULTUS = {
  kube_network_plugin_multus: off('Multus, over the main network.'),
  multus_version: optional(is.version, 'Its version, from 4.0.0 on.'),
  multus_conf_file: setting(
    is.matching('auto, or an absolute path', /^(auto|\/[\w./+@-]+)$/),
    'auto',
    "Its configuration, as a path in its pod. `auto` makes one from the main network's.",
  ),
  multus_cni_version: optional(is.version, 'The CNI version in that configuration.'),
  multus_namespace_isolation: off('Pods can only attach to the networks of their own namespace.'),
  multus_cni_conf_dir_host: setting(is.path, '/etc/cni/net.d', "The host's folder of CNI configurations."),
  multus_cni_bin_dir_host: setting(is.path, '/opt/cni/bin', "The host's folder of CNI plugins."),
  multus_cni_conf_dir: setting(is.path, '/host{{ multus_cni_conf_dir_host }}', 'Where its pods see the first.'),
  multus_cni_bin_dir: setting(is.path, '/host{{ multus_cni_bin_dir_host }}', 'Where they see the second.'),
  multus_kubeconfig_file_host: setting(
    is.path,
    '{{ multus_cni_conf_dir_host }}/multus.d/multus.kubeconfig',
    'Where the plugin finds its kubeconfig.',
  ),
  multus_image_repo: setting(is.imageName, '{{ github_image_repo }}/k8snetworkplumbingwg/multus-cni', 'Its image.'),
  multus_image_tag: optional(is.imageTag, 'Its tag.'),
};

export const OTHER_NETWORKS = { ...FLANNEL, ...KUBE_ROUTER, ...MULTUS };
