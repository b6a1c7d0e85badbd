import { boundAddress } from '../../cluster/endpoints.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import { HostScope, type Scope } from '../scope.ts';
import { checkStrictArp, type Severity } from './addon-rules.ts';

function checkAnnouncing(scope: Scope, severity: Severity, spec: Spec): void {
  const [arp, bgp] = [scope.get('kube_vip_arp_enabled'), scope.get('kube_vip_bgp_enabled')];
  if (arp) checkStrictArp(scope, severity, spec, 'kube_vip_arp_enabled');
  if (arp === bgp) {
    const message = `kube-vip announces by ARP or by BGP, and ${arp ? 'both are' : 'neither is'} on.`;
    scope.report(severity, 'kube_vip_enabled', message, 'Set one of kube_vip_arp_enabled and kube_vip_bgp_enabled.');
  }
  if (bgp && scope.get('kube_vip_bgp_sourceip') && scope.get('kube_vip_bgp_sourceif')) {
    const message = 'kube_vip_bgp_sourceip and kube_vip_bgp_sourceif exclude each other.';
    scope.report(severity, 'kube_vip_bgp_sourceif', message, 'Remove one of them.');
  }
}

function checkAddress(scope: Scope, { hosts }: Spec, host: HostSpec): void {
  scope.needs('kube_vip_controlplane_enabled', 'kube_vip_address');
  const address = scope.get('kube_vip_address');
  const owner = hosts.find(({ addresses }) => addresses.some((one) => one === address));
  if (owner) {
    const message = `kube_vip_address is the address of ${owner.name}, and kube-vip would take it away.`;
    scope.refuse('kube_vip_address', message, 'Pick one that no host has.');
  }
  if (boundAddress(host) !== undefined && !scope.get('kube_vip_lb_enable')) {
    const message = 'The API server listens on one address alone, so it will not answer at kube_vip_address.';
    scope.report('warning', 'kube_vip_address', message, 'Remove kube_apiserver_bind_address.');
  }
}

/** Control planes may differ in its settings. */
export function checkKubeVip({ reader }: Scope, severity: Severity, spec: Spec): void {
  for (const host of spec.hosts.filter(({ settings }) => settings.controlPlane?.kubeVip)) {
    const scope = new HostScope(reader, host.name);
    checkAnnouncing(scope, severity, spec);
    if (scope.get('kube_vip_controlplane_enabled')) checkAddress(scope, spec, host);
  }
}
