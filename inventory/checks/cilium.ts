import type { Scope } from '../scope.ts';
import { checkVersion, type Severity } from './addon-rules.ts';

export function checkCilium(scope: Scope, severity: Severity): void {
  checkVersion(scope, severity, 'cilium_version', '1.15.0');
  scope.get('cilium_identity_allocation_mode');
  scope.get('cilium_cluster_id');
  scope.get('cilium_hubble_event_buffer_capacity');
  if (scope.get('cilium_ipsec_enabled') && scope.get('cilium_encryption_type') !== 'ipsec') {
    const message = 'cilium_ipsec_enabled is true, and cilium_encryption_type is wireguard.';
    scope.report(severity, 'cilium_ipsec_enabled', message, 'Remove one of them.');
  }
  const ipsec = scope.get('cilium_encryption_enabled') && scope.get('cilium_encryption_type') === 'ipsec';
  if (ipsec && scope.get('cilium_tunnel_mode') === 'vxlan' && scope.get('cilium_ipsec_key') === undefined) {
    const message = 'cilium_encryption_enabled asks for IPsec, and cilium_ipsec_key is not set.';
    const remedy = 'Set the key, or cilium_encryption_type: wireguard.';
    scope.report(severity, 'cilium_encryption_enabled', message, remedy);
  }
}
