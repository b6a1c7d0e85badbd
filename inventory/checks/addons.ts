// What Kubespray asks of the settings of networks and add-ons.
import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { checkRenamed, checkStrictArp } from './addon-rules.ts';
import { checkCalico } from './calico.ts';
import { checkCilium } from './cilium.ts';
import { checkKubeVip } from './kube-vip.ts';
import { assertion } from './members.ts';
import { checkRegistry } from './registry.ts';

export function checkAddons(scope: Scope, spec: Spec): void {
  const [plugin, severity] = [scope.get('kube_network_plugin'), assertion(spec)];
  if (plugin === 'calico') checkCalico(scope, severity);
  if (plugin === 'cilium' || scope.get('cilium_deploy_additionally')) checkCilium(scope, severity);
  if (scope.get('kube_vip_enabled')) checkKubeVip(scope, severity, spec);
  if (scope.get('registry_enabled')) checkRegistry(scope, severity);
  if (scope.get('metallb_enabled')) {
    checkStrictArp(scope, severity, spec, 'metallb_enabled');
    checkRenamed(scope, severity, { matallb_auto_assign: 'auto_assign for each pool of metallb_config' });
  }
}
