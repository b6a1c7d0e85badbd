import type { RegistrySettings } from '../../../cluster/addons/catalog/registry.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { releaseOf } from './release.ts';

const DEFAULT_CONFIG = {
  version: 0.1,
  log: { fields: { service: 'registry' } },
  storage: { cache: { blobdescriptor: 'inmemory' } },
  http: { headers: { 'X-Content-Type-Options': ['nosniff'] } },
  health: { storagedriver: { enabled: true, interval: '10s', threshold: 3 } },
};

function claimOf(scope: Scope): RegistrySettings['claim'] {
  const [accessMode, size] = [scope.get('registry_storage_access_mode'), scope.get('registry_disk_size')];
  const storageClass = scope.get('registry_storage_class');
  return storageClass === undefined ? undefined : { storageClass, accessMode, size };
}

function serviceOf(scope: Scope): RegistrySettings['service'] {
  const type = scope.get('registry_service_type');
  return {
    type,
    annotations: scope.get('registry_service_annotations'),
    clusterIP: type === 'ClusterIP' ? scope.get('registry_service_cluster_ip') : undefined,
    loadBalancerIP: type === 'LoadBalancer' ? scope.get('registry_service_loadbalancer_ip') : undefined,
    nodePort: type === 'NodePort' ? scope.get('registry_service_nodeport') : undefined,
  };
}

function ingressOf(scope: Scope): RegistrySettings['ingress'] {
  const [host, tlsSecret] = [scope.get('registry_ingress_host'), scope.get('registry_ingress_tls_secret')];
  return host === undefined ? undefined : { host, tlsSecret, annotations: scope.get('registry_ingress_annotations') };
}

export const registryOf: AddonReader = (scope) => {
  if (!scope.get('registry_enabled')) return [];
  const { version, image } = releaseOf(scope, 'registry');
  const claim = claimOf(scope);
  return turnOn('registry', version, {
    namespace: scope.get('registry_namespace'),
    image,
    port: scope.get('registry_port'),
    replicas: claim?.accessMode === 'ReadWriteMany' ? scope.get('registry_replica_count') : 1,
    config: scope.get('registry_config') ?? DEFAULT_CONFIG,
    htpasswd: scope.get('registry_htpasswd'),
    tlsSecret: scope.get('registry_tls_secret'),
    claim,
    service: serviceOf(scope),
    ingress: ingressOf(scope),
  });
};
