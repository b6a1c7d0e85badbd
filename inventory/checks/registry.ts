import type { Scope } from '../scope.ts';
import type { Severity } from './addon-rules.ts';

const ONLY_FOR_SERVICE = [
  ['registry_service_cluster_ip', 'ClusterIP'],
  ['registry_service_loadbalancer_ip', 'LoadBalancer'],
  ['registry_service_nodeport', 'NodePort'],
] as const;

export function checkRegistry(scope: Scope, severity: Severity): void {
  const type = scope.get('registry_service_type');
  for (const [name, needed] of ONLY_FOR_SERVICE) {
    if (scope.get(name) === undefined || type === needed) continue;
    const message = `${name} is set, and registry_service_type is ${type}.`;
    scope.report(severity, name, message, `Make that ${needed}, or remove ${name}.`);
  }
}
