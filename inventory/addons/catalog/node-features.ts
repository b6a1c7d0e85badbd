import type { JsonObject } from '../../../cluster/json.ts';
import type { Spec } from '../../../cluster/spec.ts';
import { assertion } from '../../checks/members.ts';
import type { Scope } from '../../scope.ts';
import { REMOVED_FROM_NODE_FEATURES } from '../../variables/catalog.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { releaseOf } from './release.ts';

function checkRemoved(scope: Scope, spec: Spec): void {
  const [severity, remedy] = [assertion(spec), 'Remove it: node-feature-discovery always works through its CRDs.'];
  for (const name of REMOVED_FROM_NODE_FEATURES) {
    for (const { origin } of scope.source.definitions.uses.get(name)?.keys() ?? []) {
      scope.reader.findings.add({ severity, message: `Kubespray has removed ${name}.`, remedy, ...origin });
    }
  }
}

function accountOf(scope: Scope, part: 'worker' | 'gc'): JsonObject {
  return {
    name: scope.get(`node_feature_discovery_${part}_sa_name`),
    create: scope.get(`node_feature_discovery_${part}_sa_create`),
  };
}

function configOf(scope: Scope, part: 'master' | 'worker'): JsonObject {
  const config = scope.get(`node_feature_discovery_${part}_config`);
  return config === undefined ? {} : { config };
}

export const nodeFeaturesOf: AddonReader = (scope, spec) => {
  checkRemoved(scope, spec);
  if (!scope.get('node_feature_discovery_enabled')) return [];
  const { version, image } = releaseOf(scope, 'node_feature_discovery');
  return turnOn('node-feature-discovery', version, {
    namespace: scope.get('node_feature_discovery_namespace'),
    image,
    parts: {
      master: { replicaCount: scope.get('node_feature_discovery_master_replicas'), ...configOf(scope, 'master') },
      worker: {
        serviceAccount: accountOf(scope, 'worker'),
        tolerations: scope.get('node_feature_discovery_worker_tolerations'),
        ...configOf(scope, 'worker'),
      },
      gc: {
        replicaCount: scope.get('node_feature_discovery_gc_replicas'),
        interval: scope.get('node_feature_discovery_gc_interval'),
        serviceAccount: accountOf(scope, 'gc'),
      },
    },
  });
};
