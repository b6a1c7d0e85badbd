import type { Scope } from '../scope.ts';
import type { Severity } from './addon-rules.ts';

const ONLY_FOR_SERVICE = [
  ['registry_service_cluster_ip', 'ClusterIP'],
  ['registry_service_loadbalancer_ip', 'LoadBalancer'],
  ['registry_service_nodeport', 'NodePort'],
] as const;

function checkUnused(scope: Scope): void {
  const shared = scope.get('registry_storage_class') && scope.get('registry_storage_access_mode') === 'ReadWriteMany';
  if (scope.get('registry_replica_count') !== 1 && !shared) {
    const message = 'registry_replica_count has no effect, in Kubespray either: the pods share no volume.';
    const remedy = 'Set registry_storage_class, and registry_storage_access_mode: ReadWriteMany.';
    scope.report('warning', 'registry_replica_count', message, remedy);
  }
  if (scope.get('registry_ingress_host') !== undefined) return;
  for (const name of ['registry_ingress_tls_secret', 'registry_ingress_annotations'] as const) {
    if (Object.keys(scope.get(name) ?? {}).length === 0) continue;
    scope.report('warning', name, `${name} has no effect: the registry has no Ingress.`, 'Set registry_ingress_host.');
  }
}

export function checkRegistry(scope: Scope, severity: Severity): void {
  checkUnused(scope);
  const config = scope.peek('registry_config');
  if (config !== undefined && String(config.version) !== '0.1') {
    const remedy = 'Add version: 0.1, since it is the whole configuration.';
    scope.refuse('registry_config', 'registry_config lacks the version that the registry asks for.', remedy);
  }
  const type = scope.get('registry_service_type');
  for (const [name, needed] of ONLY_FOR_SERVICE) {
    if (scope.get(name) === undefined || type === needed) continue;
    const message = `${name} is set, and registry_service_type is ${type}.`;
    scope.report(severity, name, message, `Make that ${needed}, or remove ${name}.`);
  }
}
