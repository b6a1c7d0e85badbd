import type { Case } from '../rendered.ts';
import { BIRD, CALICO, ETCD, etcdAuthorityFiles } from './support.ts';

export const CASES: Case[] = [
  { title: 'VXLAN', vars: { ...CALICO, policy_controller_extra_tolerations: [{ key: 'infra', operator: 'Exists' }] } },
  {
    title: 'IP-in-IP with routers, and Typha over TLS',
    vars: {
      ...BIRD,
      calico_ipip_mode: 'CrossSubnet',
      calico_mtu: 1480,
      global_as_num: 4_200_000_000,
      peer_with_router: true,
      peers: [
        { router_id: '192.0.2.1', as: 64600, scope: 'global' },
        { router_id: '2001:db8::1', as: '64601', filters: ['no-default'], numallowedlocalasnumbers: 1 },
      ],
      calico_advertise_cluster_ips: true,
      calico_advertise_service_external_ips: ['198.51.100.0/25'],
      calico_advertise_service_loadbalancer_ips: ['198.51.100.128/25'],
      calico_ipam_strictaffinity: true,
      calico_ipam_maxblocksperhost: 4,
      typha_enabled: true,
      typha_secure: true,
      typha_prometheusmetricsenabled: true,
    },
  },
  {
    title: 'dual stack with eBPF and WireGuard',
    vars: {
      ...CALICO,
      ipv6_stack: true,
      nat_outgoing_ipv6: true,
      calico_bpf_enabled: true,
      calico_bpf_service_mode: 'DSR',
      calico_bpf_log_level: 'info',
      calico_wireguard_enabled: true,
      calico_feature_detect_override: 'ChecksumOffloadBroken=true',
      calico_felix_prometheusmetricsenabled: true,
      calico_felix_floating_ips: 'Enabled',
      calico_use_default_route_src_ipaddr: true,
    },
  },
  {
    title: 'route reflectors, with host-local addresses and nftables',
    vars: {
      ...BIRD,
      peer_with_calico_rr: true,
      cluster_id: '1.0.0.1',
      calico_ipam_host_local: true,
      calico_nftable_mode: 'Enabled',
      kube_proxy_mode: 'nftables',
    },
  },
  {
    title: 'etcd as the datastore',
    vars: {
      ...BIRD,
      ...ETCD,
      calico_ipip_mode: 'Always',
      peer_with_router: true,
      peers: [{ router_id: '192.0.2.1', as: 64600 }],
    },
    files: etcdAuthorityFiles(),
  },
];
