import { listAt } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';

export function podOf(workload: JsonObject): JsonObject {
  return at(workload, 'spec', 'template', 'spec') as JsonObject;
}

export function containerOf(workload: JsonObject): JsonObject {
  return listAt(podOf(workload), 'containers')[0]!;
}

export function decoded(secret: JsonObject, key: string): string {
  return Buffer.from(String(at(secret, 'data', key)), 'base64').toString();
}

export function kubeSystem(uid: string): JsonObject {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kube-system', uid } };
}
