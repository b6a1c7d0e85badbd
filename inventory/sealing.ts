import { isObject, type Json } from '../cluster/json.ts';
import type { SecretRef } from '../cluster/request.ts';
import { seal, type InventorySecretRef } from '../cluster/sealed.ts';
import type { Value } from './ansible/inventory.ts';
import type { Variable } from './variables/variable.ts';

export type Path = (string | number)[];

/** The `user:password` of a URL, or of a proxy that is written without a scheme. */
const USERINFO = /(?<=:\/\/)[^/\s]+(?=@)|^[^/\s:]+:(?!\/\/)\S+(?=@)/g;

export function userinfoIn(text: string): string[] {
  return text.includes('@') ? (text.match(USERINFO) ?? []) : [];
}

export function isReference(value: unknown): value is SecretRef {
  if (!isObject(value) || Object.keys(value).length !== 1) return false;
  return ['env', 'file', 'aws'].some((kind) => typeof value[kind] === 'string');
}

export function at(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (inner, key) => (typeof inner === 'object' && inner !== null ? (inner as Record<string, Json>)[key] : undefined),
    value,
  );
}

export function leavesOf(value: Json | undefined, path: Path = []): { leaf: string; path: Path }[] {
  if (value === null || value === undefined || typeof value === 'boolean') return [];
  if (typeof value !== 'object') return [{ leaf: String(value), path }];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

/** A copy in which `replace` has had the first word on every part. */
function rewrite(value: Json, replace: (part: Json, path: Path) => Json | undefined, path: Path = []): Json {
  const replaced = replace(value, path);
  if (replaced !== undefined) return replaced;
  if (Array.isArray(value)) return value.map((inner, index) => rewrite(inner, replace, [...path, index]));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, rewrite(inner, replace, [...path, key])]),
  );
}

export function isSecretAt({ secret }: Variable, path: Path): boolean {
  return (
    secret === true ||
    (secret ?? []).some((key) => path.some((step) => (typeof key === 'string' ? step === key : key.test(String(step)))))
  );
}

/** `{env}`, `{file}` and `{aws}` become seals wherever the variable holds a secret. */
export function sealReferences(variable: Variable, value: Json): Json {
  if (variable.secret === undefined) return value;
  return rewrite(value, (part, path) => (isSecretAt(variable, path) && isReference(part) ? seal(part) : undefined));
}

/** Whether any of the value must stay out of messages. */
export function holdsSecret(variable: Variable | undefined, { value, secretPaths }: Value): boolean {
  if (secretPaths.length > 0) return true;
  return leavesOf(value).some(
    ({ leaf, path }) => (leaf.includes('@') && userinfoIn(leaf).length > 0) || (variable && isSecretAt(variable, path)),
  );
}

/** Seals the secrets in a parsed value. Their paths lead into the parsed value, whose shape can differ from the given one. */
export function sealSecrets(variable: Variable, given: Value, parsed: Json, owner: InventorySecretRef): Json {
  if (!variable.kind.opaque || !holdsSecret(variable, given)) return parsed;
  const whollySecret = given.secretPaths.some((path) => path.length === 0);
  const secretTexts = new Set(
    given.secretPaths.flatMap((path) => leavesOf(at(given.value, path)).map(({ leaf }) => leaf.trim())),
  );
  return rewrite(parsed, (part, path) => {
    if (typeof part !== 'string' || ['', 'true', 'false'].includes(part) || part.startsWith('<sealed:'))
      return undefined;
    const [userinfo, ...others] = userinfoIn(part);
    if (whollySecret || others.length > 0 || secretTexts.has(part.trim()) || isSecretAt(variable, path)) {
      return seal({ ...owner, path });
    }
    return userinfo && part.replace(`${userinfo}@`, `${seal({ ...owner, path, part: 'userinfo' })}@`);
  });
}
