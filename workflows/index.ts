/** Every workflow type. They are public: a name or an input, once released, stays. */
import { converge } from './converge.ts';
import { reportToFleet } from './fleet/mandate.ts';
import type { OperationInput, OperationResult } from './operation/index.ts';
import { atVersion } from './version.ts';

export { inspectCertificates, renewCertificates, rotateCa, scheduleRenewal } from './certificates/index.ts';
export { adoptCluster } from './adopt.ts';
export { backupCluster, listBackups, scheduleBackups } from './backup.ts';
export { reportDrift, scheduleDriftReports } from './drift.ts';
export { restoreCluster } from './restore.ts';
export { exportKubeconfig, inspectCluster, planCluster, unlockCluster } from './errands.ts';
export { inspectFleet } from './fleet/inspect.ts';
export { upgradeFleet } from './fleet/upgrade.ts';
export { workOnSlice } from './slices/slice.ts';
export { removeNodes, resetCluster } from './teardown.ts';

export function applyCluster(input: OperationInput): Promise<OperationResult> {
  return converge(input, 'apply');
}

export function installCluster(input: OperationInput): Promise<OperationResult> {
  return converge(input, 'install');
}

export function scaleCluster(input: OperationInput): Promise<OperationResult> {
  return converge(input, 'scale');
}

export function upgradeCluster(input: OperationInput & { to?: string | null }): Promise<OperationResult> {
  reportToFleet();
  return converge(atVersion(input, input?.to), 'upgrade');
}
