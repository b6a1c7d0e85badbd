import { isObject, merge, type Json, type JsonObject } from '../../cluster/json.ts';
import type { Scope } from '../scope.ts';
import { VARIABLES, type Name } from '../variables/table.ts';
import type { Consumer } from '../variables/variable.ts';

const PASSED = [...VARIABLES].flatMap(([name, { sets, when }]) => (sets ? [{ name, sets, when }] : []));

function passedTo(scope: Scope, consumer: Consumer): [string, Json][] {
  const values: [string, Json][] = [];
  for (const { name, sets, when } of PASSED) {
    const target = sets[consumer];
    if (target === undefined || (when !== undefined && !scope.get(when as Name))) continue;
    const value = scope.get(name as Name) as Json | undefined;
    if (value !== undefined && !isEmpty(value)) values.push([target, value]);
  }
  return values;
}

export function isEmpty(value: Json): boolean {
  return (Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0;
}

/** The flags that the table's rows give a program. */
export function passedFlags(scope: Scope, consumer: Consumer): Record<string, string> {
  return Object.fromEntries(passedTo(scope, consumer).map(([flag, value]) => [flag, [value].flat().join(',')]));
}

/** The fields that the table's rows give a program's configuration. */
export function passedFields(scope: Scope, consumer: Consumer): JsonObject {
  return merge(...passedTo(scope, consumer).map(([field, value]) => nested(field.split('.'), value)));
}

export function nested(keys: string[], value: Json): JsonObject {
  return keys.reduceRight<Json>((inner, key) => ({ [key]: inner }), value) as JsonObject;
}

/** Without the fields that are undefined or empty. */
export function present(fields: Record<string, Json | undefined>): JsonObject {
  return Object.fromEntries(
    Object.entries(fields).filter((field): field is [string, Json] => field[1] !== undefined && !isEmpty(field[1])),
  );
}

/** A component's own list of feature gates replaces the common one. */
export function featureGatesOf(scope: Scope, own: Extract<Name, `${string}_feature_gates`>): Record<string, boolean> {
  const gates = scope.get(own) ?? {};
  return isEmpty(gates) ? scope.get('kube_feature_gates') : gates;
}

/** People paste whole documents, and Keelson picks the version that each release reads. */
export function withoutHeader({ apiVersion: _version, kind: _kind, ...fields }: JsonObject): JsonObject {
  return fields;
}
