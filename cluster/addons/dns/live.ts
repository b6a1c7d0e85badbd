import type { JsonObject } from '../../json.ts';
import { listAt } from '../patch.ts';

/** Of the one workload that a module reads. */
export function containerOf([workload]: JsonObject[]): JsonObject | undefined {
  return listAt(workload, 'spec', 'template', 'spec', 'containers')[0];
}

export function versionRunning(live: JsonObject[]): string | undefined {
  return /:v?(\d+\.\d+\.\d+)(@|$)/.exec(String(containerOf(live)?.image))?.[1];
}
