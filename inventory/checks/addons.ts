// What Kubespray asks of the settings of networks and add-ons, whether or not Keelson has them.
import semver from 'semver';
import type { Problem } from '../../cluster/problem.ts';
import type { Spec } from '../../cluster/spec.ts';
import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';
import type { Name } from '../variables/table.ts';
import { assertion } from './members.ts';

type Severity = Problem['severity'];

function checkVersion(scope: Scope, severity: Severity, name: `${'calico' | 'cilium'}_version`, oldest: string): void {
  const version = scope.get(name);
  if (version === undefined || semver.gte(semver.coerce(version) ?? '0.0.0', oldest)) return;
  scope.report(severity, name, `${name} is ${version}, which is too old.`, `Use ${oldest} or later.`);
}

function checkRenamed(scope: Scope, severity: Severity, names: Record<string, string>): void {
  for (const [old, current] of Object.entries(names)) {
    const [message, remedy] = [`Kubespray has removed ${old}.`, `Set ${current} in its place.`];
    for (const { origin } of scope.source.definitions.uses.get(old)?.keys() ?? []) {
      scope.reader.findings.add({ severity, message, remedy, ...origin });
    }
  }
}

function checkCalico(scope: Scope, severity: Severity): void {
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

function checkCilium(scope: Scope, severity: Severity): void {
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

function checkCustomNetwork(scope: Scope, severity: Severity): void {
  if (scope.get('custom_cni_chart_release_name') ?? scope.get('custom_cni_manifests').length > 0) return;
  const message = 'kube_network_plugin is custom_cni, and custom_cni_manifests is empty.';
  scope.report(severity, 'kube_network_plugin', message, 'List its manifests, or set custom_cni_chart_release_name.');
}

/** Without it every node answers ARP requests for every address of a Service. */
function checkStrictArp(scope: Scope, severity: Severity, { cluster: { kubeProxy } }: Spec, name: Name): void {
  if (kubeProxy?.mode !== 'ipvs' || at(kubeProxy, ['ipvs', 'strictARP']) === true) return;
  const message = `${name} is true, and kube-proxy runs IPVS without kube_proxy_strict_arp.`;
  scope.report(severity, name, message, 'Set kube_proxy_strict_arp: true.');
}

function checkKubeVip(scope: Scope, severity: Severity, spec: Spec): void {
  if (scope.get('kube_vip_arp_enabled')) checkStrictArp(scope, severity, spec, 'kube_vip_arp_enabled');
  if (scope.get('kube_vip_bgp_enabled') && scope.get('kube_vip_bgp_sourceip') && scope.get('kube_vip_bgp_sourceif')) {
    const message = 'kube_vip_bgp_sourceip and kube_vip_bgp_sourceif exclude each other.';
    scope.report(severity, 'kube_vip_bgp_sourceif', message, 'Remove one of them.');
  }
}

const ONLY_FOR_SERVICE = [
  ['registry_service_cluster_ip', 'ClusterIP'],
  ['registry_service_loadbalancer_ip', 'LoadBalancer'],
  ['registry_service_nodeport', 'NodePort'],
] as const;

function checkRegistry(scope: Scope, severity: Severity): void {
  const type = scope.get('registry_service_type');
  for (const [name, needed] of ONLY_FOR_SERVICE) {
    if (scope.get(name) === undefined || type === needed) continue;
    const message = `${name} is set, and registry_service_type is ${type}.`;
    scope.report(severity, name, message, `Make that ${needed}, or remove ${name}.`);
  }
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
