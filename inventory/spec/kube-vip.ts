import type { KubeVipSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';

/** kube-vip's environment variables, by the switch that they depend on. */
const ENVIRONMENT: [when: Name, Record<string, Name>][] = [
  [
    'kube_vip_enabled',
    {
      address: 'kube_vip_address',
      vip_arp: 'kube_vip_arp_enabled',
      vip_interface: 'kube_vip_interface',
      vip_servicesinterface: 'kube_vip_services_interface',
      dns_mode: 'kube_vip_dns_mode',
      cp_enable: 'kube_vip_controlplane_enabled',
      svc_enable: 'kube_vip_services_enabled',
      svc_leasename: 'kube_vip_svc_leasename',
      svc_election: 'kube_vip_enableServicesElection',
      vip_leaderelection: 'kube_vip_leader_election_enabled',
      enable_node_labeling: 'kube_vip_enable_node_labeling',
      lb_enable: 'kube_vip_lb_enable',
      lb_fwdmethod: 'kube_vip_lb_fwdmethod',
      bgp_enable: 'kube_vip_bgp_enabled',
    },
  ],
  ['kube_vip_controlplane_enabled', { vip_ddns: 'kube_vip_ddns_enabled', cp_detect: 'kube_vip_cp_detect' }],
  [
    'kube_vip_leader_election_enabled',
    {
      vip_leasename: 'kube_vip_leasename',
      vip_leaseduration: 'kube_vip_leaseduration',
      vip_renewdeadline: 'kube_vip_renewdeadline',
      vip_retryperiod: 'kube_vip_retryperiod',
    },
  ],
  [
    'kube_vip_bgp_enabled',
    {
      bgp_routerid: 'kube_vip_bgp_routerid',
      bgp_as: 'kube_vip_local_as',
      bgp_peeraddress: 'kube_vip_bgp_peeraddress',
      bgp_peeras: 'kube_vip_bgp_peeras',
      bgp_peerpass: 'kube_vip_bgp_peerpass',
      bgp_peers: 'kube_vip_bgppeers',
      bgp_sourceip: 'kube_vip_bgp_sourceip',
      bgp_sourceif: 'kube_vip_bgp_sourceif',
    },
  ],
];

export function kubeVipOf(scope: Scope): KubeVipSettings | undefined {
  if (!scope.get('kube_vip_enabled')) return undefined;
  const values = ENVIRONMENT.filter(([when]) => scope.get(when))
    .flatMap(([, names]) => Object.entries(names))
    .map(([key, name]) => [key, [scope.get(name) ?? []].flat().join(',')] as const);
  const version = scope.get('kube_vip_version');
  const metricsPort = scope.get('kube_vip_metrics_enabled') ? scope.get('kube_vip_metrics_port') : undefined;
  return {
    image: {
      repository: scope.get('kube_vip_image_repo'),
      tag: scope.get('kube_vip_image_tag') ?? (version && `v${version}`),
    },
    environment: {
      ...Object.fromEntries(values.filter(([, value]) => value !== '')),
      ...(metricsPort && { prometheus_server: `:${metricsPort}` }),
    },
    prefix: scope.get('kube_vip_cidr') ?? (scope.get('kube_vip_address')?.includes(':') ? '128' : '32'),
    metricsPort,
  };
}
