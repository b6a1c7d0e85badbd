import type { Case } from '../rendered.ts';

/** The versions whose manifests are at hand. */
export const FLANNEL = { kube_network_plugin: 'flannel', flannel_version: '0.28.4' };
export const KUBE_ROUTER = { kube_network_plugin: 'kube-router', kube_router_version: '2.1.1' };

export const CASES: Case[] = [
  {
    title: 'Flannel with VXLAN on a chosen interface',
    vars: { ...FLANNEL, flannel_interface: 'eth0', flannel_vxlan_port: 4789, flannel_vxlan_direct_routing: true },
  },
  {
    title: 'Flannel with WireGuard, two families and no kube-proxy',
    vars: {
      ...FLANNEL,
      flannel_backend_type: 'wireguard',
      flannel_interface_regexp: String.raw`10\\.0\\.[0-2]\\.\\d{1,3}`,
      ipv6_stack: true,
      kube_proxy_remove: true,
    },
  },
  { title: 'kube-router', vars: KUBE_ROUTER },
  {
    title: 'kube-router as the service proxy, with peers and annotations',
    vars: {
      ...KUBE_ROUTER,
      kube_router_run_service_proxy: true,
      kube_router_enable_dsr: true,
      kube_router_support_hairpin_mode: true,
      kube_router_enable_metrics: true,
      kube_router_advertise_cluster_ip: true,
      kube_router_cluster_asn: 64512,
      kube_router_peer_router_ips: '192.0.2.1,192.0.2.2',
      kube_router_peer_router_asns: '65000,65000',
      kube_router_annotations_master: ['kube-router.io/rr.server=42'],
      kube_router_annotations_node: ['kube-router.io/rr.client=42'],
      kube_router_extra_args: ['--nodes-full-mesh=false'],
    },
  },
];
