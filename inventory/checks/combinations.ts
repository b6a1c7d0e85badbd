import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { assertion } from './members.ts';

function checkRuntime(scope: Scope): void {
  const runtime = scope.get('container_manager');
  if (scope.get('etcd_deployment_type') !== 'docker' || runtime === 'docker') return;
  const message = `etcd_deployment_type is docker, which does not work with container_manager ${runtime}.`;
  scope.refuse('etcd_deployment_type', message, 'Change it, or use docker.');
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
  if (scope.get('kube_network_plugin') === 'none') {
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
