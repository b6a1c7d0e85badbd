/** What the catalog's workloads have in common. */
import { createHmac } from 'node:crypto';
import { canonical, isObject, type Json, type JsonObject } from '../../json.ts';
import { at } from '../../settings.ts';
import type { ObjectRef } from '../addon.ts';
import { find } from '../objects.ts';

export const ON_CONTROL_PLANES = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };

/** A selector cannot change, so a workload that Kubespray made keeps its own. */
export function selectorOf(live: JsonObject[], workload: ObjectRef, byDefault: JsonObject): JsonObject {
  const labels = at(find(live, workload), 'spec', 'selector', 'matchLabels');
  return isObject(labels) ? labels : byDefault;
}

/** Its uid is random, lasts as long as the cluster, and is in no plan. */
export const SALT_SOURCE: ObjectRef = { apiVersion: 'v1', kind: 'Namespace', name: 'kube-system' };

/** A digest that gives a reader of a plan no way to test guesses at a secret in `value`. */
export function saltedDigest(live: JsonObject[], value: Json): Buffer {
  const salt = String(at(find(live, SALT_SOURCE), 'metadata', 'uid') ?? '');
  return createHmac('sha256', salt).update(canonical(value)).digest();
}

/** For a pod's template, so that a new configuration starts new pods. */
export function configurationMark(live: JsonObject[], configuration: Json): JsonObject {
  return { 'keelson.io/configuration': saltedDigest(live, configuration).toString('hex', 0, 8) };
}
