import { supportOf } from '../../cluster/releases.ts';
import type { DrainSettings, Pause, RolloutSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';

function pause(person: boolean, seconds = 0): Pause | undefined {
  if (person) return 'person';
  return seconds > 0 ? { seconds } : undefined;
}

function drainOf(scope: Scope): DrainSettings {
  return {
    enabled: scope.get('drain_nodes') && scope.get('drain_node'),
    gracePeriodSeconds: scope.get('drain_grace_period'),
    timeoutSeconds: scope.get('drain_timeout'),
    retries: scope.get('drain_retries'),
    retryDelaySeconds: scope.get('drain_retry_delay_seconds'),
    podSelector: scope.get('drain_pod_selector'),
    force: scope.get('drain_force'),
    deleteEmptyDirData: scope.get('delete_local_data'),
    fallback: scope.get('drain_fallback_enabled')
      ? {
          gracePeriodSeconds: scope.get('drain_fallback_grace_period'),
          timeoutSeconds: scope.get('drain_fallback_timeout'),
          retries: scope.get('drain_fallback_retries'),
          retryDelaySeconds: scope.get('drain_fallback_retry_delay_seconds'),
        }
      : undefined,
  };
}

export function rolloutOf(scope: Scope): RolloutSettings {
  const upgradePath = scope.get('keelson_upgrade_path');
  for (const version of upgradePath.filter((version) => supportOf(version) === 'unsupported')) {
    scope.refuse(
      'keelson_upgrade_path',
      `keelson_upgrade_path has ${version}, which Keelson does not support.`,
      'Remove it.',
    );
  }
  const controlPlaneBatches = scope.get('upgrade_cp_serial');
  const workerBatches = scope.get('upgrade_worker_serial') ?? scope.get('serial');
  return {
    controlPlaneBatches: controlPlaneBatches.length > 0 ? controlPlaneBatches : [1],
    workerBatches: workerBatches.length > 0 ? workerBatches : [1],
    upgradePath,
    errorsAreFatal: scope.get('any_errors_fatal'),
    skipHealthChecks: scope.get('cp_health_check_bypass'),
    ignoreAssertions: scope.get('ignore_assert_errors'),
    minimumMemoryMb: {
      controlPlane: scope.get('minimal_master_memory_mb'),
      worker: scope.get('minimal_node_memory_mb'),
    },
    skipReview: scope.get('action_reasons_review_skip'),
    drain: drainOf(scope),
    resetRemoved: scope.get('reset_nodes'),
    pauses: {
      beforeDrain: pause(
        scope.get('pause_before_drain') || scope.get('upgrade_node_confirm'),
        scope.get('upgrade_node_pause_seconds'),
      ),
      beforeUpgrade: pause(scope.get('pause_before_upgrade') || scope.get('pause_before_kube_pkg_install')),
      beforeUncordon: pause(
        scope.get('pause_after_drain_and_node_upgrade') || scope.get('upgrade_node_post_upgrade_confirm'),
        scope.get('upgrade_node_post_upgrade_pause_seconds'),
      ),
    },
    systemUpgrade: scope.get('system_upgrade') ? { reboot: scope.get('system_upgrade_reboot') } : undefined,
    healthTimeoutSeconds: scope.get('keelson_health_timeout'),
    sliceSize: scope.get('keelson_slice_size'),
  };
}
