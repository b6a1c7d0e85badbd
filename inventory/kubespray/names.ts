import type { Json, JsonObject } from '../../cluster/json.ts';
import { likeness } from './likeness.ts';
import data from './names.data.ts';

/**
 * For every variable that Kubespray reads or once offered, the one feature that it belongs to. `core` is what every
 * cluster has, `playbooks` steers a run, and `dropped` is no longer read.
 */
export const KUBESPRAY_NAMES: ReadonlyMap<string, string> = new Map(
  Object.entries(data.names).flatMap(([feature, names]) => names.split(' ').map((name) => [name, feature] as const)),
);

/** The plain defaults of Kubespray's roles, for templates that refer to them. */
export const KUBESPRAY_DEFAULTS: JsonObject = data.defaults;

const USUAL = new Map(Object.entries(data.usual));

/** Whether this is the variable's default, or what the sample of any release had. */
export function isUsual(name: string, value: Json): boolean {
  return (USUAL.get(name) ?? likeness(null)).split(' ').includes(likeness(value));
}
