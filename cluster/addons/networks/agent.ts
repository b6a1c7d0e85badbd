/** What the networks have in common: a DaemonSet on every node, which may have been there before Keelson. */
import { createHash } from 'node:crypto';
import { canonical, type Json, type JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import { objectId } from '../../shared-objects.ts';
import type { ObjectRef } from '../addon.ts';
import { find } from '../objects.ts';
import { podAnnotations, type Edit } from '../patch.ts';

export function daemonSet(name: string, namespace = 'kube-system'): ObjectRef {
  return { apiVersion: 'apps/v1', kind: 'DaemonSet', name, namespace };
}

export function configMap(name: string): ObjectRef {
  return { apiVersion: 'v1', kind: 'ConfigMap', name, namespace: 'kube-system' };
}

/** A JSON document in a live ConfigMap. Nothing if it is absent or broken. */
export function liveDocument(live: JsonObject[], ref: ObjectRef, key: string): Json | undefined {
  try {
    return JSON.parse(String(at(find(live, ref), 'data', key))) as Json;
  } catch {
    return undefined;
  }
}

/** The agents read their ConfigMap, and whatever `more` stands for, only as they start. */
export function restartedWith(workload: string, config: string, more: Json = null): Edit {
  return (objects) => {
    const { data } = objects.find((one) => objectId(one) === config) ?? {};
    const digest = createHash('sha256')
      .update(canonical([data, more]))
      .digest('hex');
    return podAnnotations(workload, { 'keelson.io/config-sha256': digest })(objects);
  };
}

/** Those of these DaemonSets that have pods, as `namespace/name`. */
export function rivals(live: JsonObject[], refs: ObjectRef[]): string[] {
  return refs
    .filter((ref) => Number(at(find(live, ref), 'status', 'desiredNumberScheduled')) > 0)
    .map(({ namespace, name }) => `${namespace}/${name}`);
}
