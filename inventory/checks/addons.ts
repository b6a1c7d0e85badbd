// What Kubespray asks of the settings of networks and add-ons.
import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { checkRenamed, checkStrictArp, type Severity } from './addon-rules.ts';
import { checkCalico } from './calico.ts';
import { checkCilium } from './cilium.ts';
import { checkKubeVip } from './kube-vip.ts';
import { assertion } from './members.ts';
import { checkRegistry } from './registry.ts';

function checkCustomNetwork(scope: Scope, severity: Severity): void {
  if (scope.get('custom_cni_chart_release_name') ?? scope.get('custom_cni_manifests').length > 0) return;
  const message = 'kube_network_plugin is custom_cni, and custom_cni_manifests is empty.';
  scope.report(severity, 'kube_network_plugin', message, 'List its manifests, or set custom_cni_chart_release_name.');
}

export function checkAddons(scope: Scope, spec: Spec): void {
  const [plugin, severity] = [scope.get('kube_network_plugin'), assertion(spec)];
  if (plugin === 'calico') checkCalico(scope, severity);
  if (plugin === 'cilium' || scope.get('cilium_deploy_additionally')) checkCilium(scope, severity);
  if (plugin === 'custom_cni') checkCustomNetwork(scope, severity);
  if (scope.get('kube_vip_enabled')) checkKubeVip(scope, severity, spec);
  if (scope.get('registry_enabled')) checkRegistry(scope, severity);
  if (scope.get('metallb_enabled')) {
    checkStrictArp(scope, severity, spec, 'metallb_enabled');
    checkRenamed(scope, severity, { matallb_auto_assign: 'auto_assign for each pool of metallb_config' });
  }
}
