/** Settings of Calico's that are each valid, and together carry no traffic. */
import { isIpv6, type CalicoSettings, type Pool } from '../../cluster/addons/calico/settings.ts';
import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import type { Severity } from './addon-rules.ts';
import { assertion } from './members.ts';

const ETHERNET_MTU = 1500;

/** Kubespray takes some of these, and then pods on different nodes cannot reach each other. */
function checkTunnels(scope: Scope, severity: Severity, pools: Pool[]): void {
  const [ipip, vxlan] = [scope.get('calico_ipip_mode'), scope.get('calico_vxlan_mode')];
  if (ipip !== 'Never' && vxlan !== 'Never') {
    const message = `calico_ipip_mode is ${ipip} and calico_vxlan_mode is ${vxlan}, and they exclude each other.`;
    scope.report(severity, ['calico_ipip_mode', 'calico_vxlan_mode'], message, 'Set one of them to Never.');
    return;
  }
  const felixRoutes = 'FELIX_PROGRAMCLUSTERROUTES' in scope.get('calico_node_extra_envs');
  const unrouted = scope.get('calico_network_backend') === 'vxlan' && !felixRoutes;
  for (const pool of pools) {
    const name = isIpv6(pool) ? 'calico_vxlan_mode_ipv6' : 'calico_vxlan_mode';
    const useBird = 'Set calico_network_backend: bird.';
    if (unrouted && pool.ipipMode !== 'Never') {
      scope.lacks(
        'calico_ipip_mode',
        'IP-in-IP gets its routes from BGP, which the backend vxlan does not run.',
        useBird,
      );
    } else if (unrouted && pool.vxlanMode === 'Never') {
      scope.report(
        'warning',
        name,
        `${name} is Never and BGP is off, so Calico routes nothing between nodes.`,
        useBird,
      );
    } else if (pool.vxlanMode !== 'Never' && scope.get('calico_ipam_host_local')) {
      const message = "With calico_ipam_host_local, Calico gives VXLAN's tunnels no address, and they carry nothing.";
      scope.lacks('calico_ipam_host_local', message, `Set ${name}: Never and calico_network_backend: bird.`);
    }
  }
}

function checkMtu(scope: Scope, { pools: [pool], mtu: { tunnels } }: CalicoSettings): void {
  if (!pool) return;
  const headers = [
    pool.ipipMode === 'Never' ? 0 : 20,
    pool.vxlanMode === 'Never' ? 0 : isIpv6(pool) ? 70 : 50,
    scope.get('calico_wireguard_enabled') ? (isIpv6(pool) ? 80 : 60) : 0,
  ];
  const room = ETHERNET_MTU - Math.max(...headers);
  if (tunnels <= room || tunnels > ETHERNET_MTU) return;
  scope.report(
    'warning',
    ['calico_veth_mtu', 'calico_mtu'],
    `Calico's tunnels get an MTU of ${tunnels}, and a network of ${ETHERNET_MTU} has room for ${room}.`,
    "Unless the hosts' MTU is higher, lower it or remove it.",
  );
}

function checkDataPlane(scope: Scope, { cluster: { kubeProxy } }: Spec): void {
  if (scope.get('calico_nftable_mode') === 'Enabled' && kubeProxy && kubeProxy.mode !== 'nftables') {
    const message = "Calico's nftables mode is made for a kube-proxy in that mode too.";
    scope.report('warning', 'calico_nftable_mode', message, 'Set kube_proxy_mode: nftables.');
  }
}

export function checkNetwork(scope: Scope, spec: Spec, settings: CalicoSettings): void {
  checkTunnels(scope, assertion(spec), settings.pools);
  checkMtu(scope, settings);
  checkDataPlane(scope, spec);
}
