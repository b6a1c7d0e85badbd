import { isObject, same, type Json, type JsonObject } from '../../../cluster/json.ts';

/** A JSON merge patch, in which null deletes. */
export function mergePatch(target: Json | undefined, patch: JsonObject): JsonObject {
  const result = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = isObject(value) ? mergePatch(result[key], value) : value;
  }
  return result;
}

/** The lists whose items several managers can share. Any other is replaced whole. */
const ITEM_KEYS: Record<string, string> = {
  ...{ containers: 'name', initContainers: 'name', env: 'name', volumes: 'name' },
  ...{ volumeMounts: 'mountPath', webhooks: 'name' },
};

const asMap = (list: Json | undefined, key: string): JsonObject =>
  Object.fromEntries((Array.isArray(list) ? (list as JsonObject[]) : []).map((item) => [String(item[key]), item]));

/** Server-side apply: what a manager set `before` and no longer wants goes, unless one of the `others` set it too. */
export function applied(
  live: Json | undefined,
  before: Json | undefined,
  wanted: Json | undefined,
  others: Json[],
  field = '',
): Json | undefined {
  if (wanted === undefined && before === undefined) return live;
  const key = ITEM_KEYS[field];
  if (key && Array.isArray(wanted ?? before)) {
    const rest = others.map((other) => asMap(other, key));
    const items = Object.values(
      applied(asMap(live, key), asMap(before, key), asMap(wanted, key), rest) ?? {},
    ) as Json[];
    return items.length > 0 ? items : undefined;
  }
  if (!isObject(wanted ?? before))
    return wanted ?? (others.length > 0 || (wanted === undefined && !same(live, before)) ? live : undefined);
  const [had, gave, gives] = [live, before, wanted].map((one) => (isObject(one) ? one : {}));
  const entries = Object.keys({ ...gives, ...had }).flatMap((name): [string, Json][] => {
    const rest = others.flatMap((other) => (isObject(other) && name in other ? [other[name]!] : []));
    const value = applied(had![name], gave![name], gives![name], rest, name);
    return value === undefined ? [] : [[name, value]];
  });
  return entries.length > 0 || wanted !== undefined ? Object.fromEntries(entries) : undefined;
}
