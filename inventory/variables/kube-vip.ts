import * as is from './kinds.ts';
import { optional, setting, type Variable } from './variable.ts';

const lease = is.matching("a lease's name", /^[a-z\d][a-z\d.-]*$/);
const on = (about: string): Variable<boolean> => setting(is.boolean, false, about);

/** Control planes may differ in any of them. */
export const KUBE_VIP = {
  kube_vip_enabled: on('Runs kube-vip as a static pod on each control plane.'),
  kube_vip_version: optional(is.version, 'Without it, a control plane keeps the one it runs.'),
  kube_vip_image_repo: setting(
    is.imageName,
    "{{ github_image_repo }}/kube-vip/kube-vip{{ '-iptables' if kube_vip_lb_fwdmethod == 'masquerade' else '' }}",
    'Its image.',
  ),
  kube_vip_image_tag: optional(is.imageTag, 'Its tag.'),
  kube_vip_controlplane_enabled: on('Holds `kube_vip_address` for the API.'),
  kube_vip_services_enabled: on('Holds the addresses of Services of type LoadBalancer.'),
  kube_vip_arp_enabled: on('Announces them by ARP.'),
  kube_vip_interface: optional(is.device, 'Where. By default, the interface of the default route.'),
  kube_vip_services_interface: optional(is.device, 'Another one for Services.'),
  kube_vip_cidr: optional(is.matching('a prefix length, or one per family', /^\d+(,\d+)?$/), "The address's prefix."),
  kube_vip_dns_mode: setting(is.oneOf('first', 'ipv4', 'ipv6', 'dual'), 'first', 'Which addresses of a name it holds.'),
  kube_vip_ddns_enabled: on('Gets the address by DHCP.'),
  kube_vip_cp_detect: on("Finds the API server's address from its certificate."),
  kube_vip_leader_election_enabled: setting(is.boolean, '{{ kube_vip_arp_enabled }}', 'One host holds the address.'),
  kube_vip_enableServicesElection: on('An election for each Service.'),
  kube_vip_leasename: setting(lease, 'plndr-cp-lock', "The API address's lease."),
  kube_vip_svc_leasename: setting(lease, 'plndr-svcs-lock', "The Services' lease."),
  kube_vip_leaseduration: setting(is.integer(1), 5, 'In seconds.'),
  kube_vip_renewdeadline: setting(is.integer(1), 3, 'In seconds.'),
  kube_vip_retryperiod: setting(is.integer(1), 1, 'In seconds.'),
  kube_vip_enable_node_labeling: on("Labels the leader's Node."),
  kube_vip_lb_enable: on('Spreads connections over the API servers, with IPVS.'),
  kube_vip_lb_fwdmethod: setting(is.oneOf('local', 'masquerade', 'tunnel', 'directroute', 'bypass'), 'local', 'How.'),
  kube_vip_bgp_enabled: on('Announces addresses by BGP.'),
  kube_vip_bgp_routerid: optional(is.address, "This host's router id."),
  kube_vip_local_as: setting(is.asNumber, 65000, "This host's AS."),
  kube_vip_bgp_peeraddress: optional(is.address, 'A peer.'),
  kube_vip_bgp_peeras: setting(is.asNumber, 65000, 'Its AS.'),
  kube_vip_bgp_peerpass: optional(is.line, 'Its password.', { secret: true }),
  kube_vip_bgppeers: optional(is.listOf(is.line), 'More peers, each as `address:AS:password:multihop`.', {
    secret: true,
  }),
  kube_vip_bgp_sourceip: optional(is.address, 'The address that it peers from.'),
  kube_vip_bgp_sourceif: optional(is.device, 'Or the interface.'),
  kube_vip_metrics_enabled: on('Names a port for its metrics.'),
  kube_vip_metrics_port: setting(is.port, 2112, 'That port.'),
};
