import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { checkRenamed, checkVersion, type Severity } from './addon-rules.ts';

export function checkCalico(scope: Scope, severity: Severity): void {
  checkVersion(scope, severity, 'calico_version', '3.27.0');
  scope.get('calico_network_backend');
  scope.get('calico_pool_name');
  if (scope.get('ipv6_stack')) scope.get('calico_ipip_mode_ipv6');
  const [ipip, vxlan] = [scope.get('calico_ipip_mode'), scope.get('calico_vxlan_mode')];
  if (ipip !== 'Never' && vxlan !== 'Never') {
    const message = `calico_ipip_mode is ${ipip} and calico_vxlan_mode is ${vxlan}, and they exclude each other.`;
    scope.report(severity, ['calico_ipip_mode', 'calico_vxlan_mode'], message, 'Set one of them to Never.');
  }
  for (const name of ['calico_apiserver_enabled', 'typha_enabled'] as const) {
    if (scope.get('calico_datastore') === 'kdd' || !scope.get(name)) continue;
    const message = `${name} is true, and calico_datastore is not kdd.`;
    scope.report(severity, name, message, 'Set calico_datastore: kdd, or turn it off.');
  }
  const reflectors = scope.get('peer_with_calico_rr') ?? !!scope.source.inventory.groups.get('calico_rr')?.length;
  if (reflectors && familyOf(scope.peek('cluster_id') ?? '') !== 'ipv4') {
    const message = "Calico's route reflectors need an IPv4 address as cluster_id.";
    scope.report(severity, ['cluster_id', 'peer_with_calico_rr'], message, 'Set one, such as 1.0.0.1.');
  }
  checkRenamed(scope, severity, {
    ipip: 'calico_ipip_mode',
    ipip_mode: 'calico_ipip_mode',
    calcio_ipam_autoallocateblocks: 'calico_ipam_autoallocateblocks',
  });
}
