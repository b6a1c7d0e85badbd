import { listAt } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';

export function podOf(workload: JsonObject | undefined): JsonObject {
  return at(workload, 'spec', 'template', 'spec') as JsonObject;
}

export function containerOf(workload: JsonObject | undefined): JsonObject {
  return listAt(podOf(workload), 'containers')[0] ?? {};
}

export function idsOf(objects: JsonObject[]): string[] {
  return objects.map((one) => `${String(one.kind)}/${String(at(one, 'metadata', 'name'))}`);
}

/** As the API has it. */
export function running(kind: string, image: string): JsonObject {
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name: 'any' },
    spec: { template: { spec: { containers: [{ image }] } } },
  };
}
