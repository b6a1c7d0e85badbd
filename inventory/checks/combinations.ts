import semver from 'semver';
import type { Problem } from '../../cluster/problem.ts';
import type { Spec } from '../../cluster/spec.ts';
import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { assertion } from './members.ts';

const OLDEST_CALICO = '3.27.0';

const RENAMED_FOR_CALICO = {
  ipip: 'calico_ipip_mode',
  ipip_mode: 'calico_ipip_mode',
  calcio_ipam_autoallocateblocks: 'calico_ipam_autoallocateblocks',
};

function checkCalico(scope: Scope, severity: Problem['severity']): void {
  const version = scope.get('calico_version');
  if (version !== undefined && semver.lt(semver.coerce(version) ?? '0.0.0', OLDEST_CALICO)) {
    scope.report(
      severity,
      'calico_version',
      `calico_version is ${version}, which is too old.`,
      `Use ${OLDEST_CALICO} or later.`,
    );
  }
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
    scope.report(
      severity,
      name,
      `${name} is true, and calico_datastore is not kdd.`,
      'Set calico_datastore: kdd, or turn it off.',
    );
  }
  const reflectors = scope.get('peer_with_calico_rr') ?? !!scope.source.inventory.groups.get('calico_rr')?.length;
  if (reflectors && familyOf(scope.peek('cluster_id') ?? '') !== 'ipv4') {
    const message = "Calico's route reflectors need an IPv4 address as cluster_id.";
    scope.report(severity, ['cluster_id', 'peer_with_calico_rr'], message, 'Set one, such as 1.0.0.1.');
  }
  for (const [old, current] of Object.entries(RENAMED_FOR_CALICO)) {
    for (const { origin } of scope.source.definitions.uses.get(old)?.keys() ?? []) {
      scope.reader.findings.add({
        severity,
        message: `Kubespray has removed ${old}.`,
        remedy: `Set ${current} in its place.`,
        ...origin,
      });
    }
  }
}

function checkRuntime(scope: Scope): void {
  const runtime = scope.get('container_manager');
  const needs = [
    ['etcd_deployment_type', scope.get('etcd_deployment_type') === 'docker', ['docker']],
    ['kata_containers_enabled', scope.get('kata_containers_enabled'), ['containerd', 'crio']],
    ['gvisor_enabled', scope.get('gvisor_enabled'), ['containerd']],
  ] as const;
  for (const [name, asked, runtimes] of needs) {
    if (!asked || runtimes.some((one) => one === runtime)) continue;
    const message = `${name} is ${scope.get(name)}, which does not work with container_manager ${runtime}.`;
    scope.refuse(name, message, `Change it, or use ${runtimes.join(' or ')}.`);
  }
}

function checkCloud(scope: Scope, spec: Spec): void {
  if (scope.get('cloud_provider') === undefined) return;
  const provider = scope.get('external_cloud_provider');
  const remedy = 'Set external_cloud_provider: manual, and deploy the cloud controller manager yourself.';
  if (provider !== undefined && provider !== 'manual') {
    scope.lacks(
      'external_cloud_provider',
      `external_cloud_provider is ${provider}, which Keelson does not have yet.`,
      remedy,
    );
  } else if (!scope.has('external_cloud_provider') && scope.source.dialect === 'kubespray') {
    scope.report(
      assertion(spec),
      'cloud_provider',
      'cloud_provider is external, and external_cloud_provider is not set.',
      remedy,
    );
  }
}

/** Settings that are each valid, and do not go together. */
export function checkCombinations(scope: Scope, spec: Spec): void {
  const plugin = scope.get('kube_network_plugin');
  if (plugin === 'calico') checkCalico(scope, assertion(spec));
  if (plugin === 'none') {
    const message = 'kube_network_plugin is none, so no node will be Ready until you deploy a network.';
    scope.report('warning', 'kube_network_plugin', message, 'If that is the plan, write cni.');
  }
  if (scope.given('enable_dual_stack_networks')) {
    scope.report(
      'warning',
      'enable_dual_stack_networks',
      'enable_dual_stack_networks is an old name.',
      'Set ipv6_stack: true in its place.',
    );
  }
  if (scope.get('download_localhost') && !scope.get('download_run_once')) {
    scope.refuse(
      'download_localhost',
      'download_localhost is true, and download_run_once is not.',
      'Set both, or neither.',
    );
  }
  checkRuntime(scope);
  checkCloud(scope, spec);
}
