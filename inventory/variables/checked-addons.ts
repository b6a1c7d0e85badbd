import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const bufferSize = is.parsedBy('one less than a power of 2, up to 65535', (text) =>
  /^[1-9]\d*$/.test(text) && Number(text) <= 65535 && (Number(text) & (Number(text) + 1)) === 0
    ? Number(text)
    : undefined,
);

/** Those of other networks and of add-ons that Kubespray checks. Each is read only while its feature is on. */
export const CHECKED_ADDONS = {
  cilium_version: optional(is.version, 'From 1.15.0 on.'),
  cilium_identity_allocation_mode: setting(is.oneOf('crd', 'kvstore'), 'crd', 'Where Cilium keeps identities.'),
  cilium_ipam_mode: setting(is.word, 'cluster-pool', 'Who hands out the addresses of pods.'),
  cilium_cluster_id: optional(is.integer(0, 255), "The cluster's number in a mesh."),
  cilium_tunnel_mode: setting(is.word, 'vxlan', "Cilium's encapsulation."),
  cilium_encryption_enabled: setting(is.boolean, false, 'Encrypts traffic between pods.'),
  cilium_encryption_type: setting(is.oneOf('ipsec', 'wireguard'), 'ipsec', 'With what.'),
  cilium_ipsec_enabled: optional(is.boolean, 'The old way to ask for `ipsec`.'),
  cilium_ipsec_key: optional(is.text, 'The key that `ipsec` needs.', { secret: true }),
  cilium_hubble_event_buffer_capacity: optional(bufferSize, 'How many events Hubble holds.'),
  custom_cni_manifests: setting(is.listOf(is.line), [], 'The manifests of `custom_cni`.'),
  custom_cni_chart_release_name: optional(is.line, 'The release, if it has a chart in their place.'),
  kube_vip_arp_enabled: setting(is.boolean, false, 'With IPVS this needs `kube_proxy_strict_arp`, as MetalLB does.'),
  kube_vip_bgp_enabled: setting(is.boolean, false, "Announces kube-vip's address by BGP."),
  kube_vip_bgp_sourceip: optional(is.line, 'From this address.'),
  kube_vip_bgp_sourceif: optional(is.line, 'Or from this interface.'),
  registry_service_type: setting(
    is.oneOf('ClusterIP', 'LoadBalancer', 'NodePort'),
    'ClusterIP',
    "The type of the registry's Service.",
  ),
  registry_service_cluster_ip: optional(is.address, 'Only for `ClusterIP`.'),
  registry_service_loadbalancer_ip: optional(is.address, 'Only for `LoadBalancer`.'),
  registry_service_nodeport: optional(is.port, 'Only for `NodePort`.'),
};
