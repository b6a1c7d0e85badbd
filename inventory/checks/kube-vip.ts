import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { checkStrictArp, type Severity } from './addon-rules.ts';

export function checkKubeVip(scope: Scope, severity: Severity, spec: Spec): void {
  if (scope.get('kube_vip_arp_enabled')) checkStrictArp(scope, severity, spec, 'kube_vip_arp_enabled');
  if (scope.get('kube_vip_bgp_enabled') && scope.get('kube_vip_bgp_sourceip') && scope.get('kube_vip_bgp_sourceif')) {
    const message = 'kube_vip_bgp_sourceip and kube_vip_bgp_sourceif exclude each other.';
    scope.report(severity, 'kube_vip_bgp_sourceif', message, 'Remove one of them.');
  }
}
