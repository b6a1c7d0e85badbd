import { isObject } from '../../../cluster/json.ts';
import type { Json } from '../../../cluster/json.ts';
import type { Origin } from '../inventory.ts';
import { refusal } from '../refusal.ts';
import type { Vault } from '../vault.ts';
import { MAX_NESTING, Secret, textOrTemplate } from '../written.ts';
import type { Written } from '../written.ts';

/** JSON has no tags, so Ansible writes `!unsafe` and `!vault` as objects with one of these keys. */
export const UNSAFE_KEY = '__ansible_unsafe';
export const VAULT_KEY = '__ansible_vault';

/** Without a vault, the value is data from outside, such as a host's facts: nothing in it is ever evaluated. */
export function fromJson(value: Json, origin: Origin, vault?: Vault, depth = 0): Written {
  if (depth > MAX_NESTING) throw refusal(origin, `Values are nested more than ${MAX_NESTING} deep.`);
  if (typeof value === 'string') return vault ? textOrTemplate(value) : value;
  if (Array.isArray(value)) return value.map((item) => fromJson(item, origin, vault, depth + 1));
  if (!isObject(value)) return value ?? null;
  const [unsafe, encrypted] = [value[UNSAFE_KEY], value[VAULT_KEY]];
  if (vault && typeof unsafe === 'string') return unsafe;
  if (vault && typeof encrypted === 'string') return new Secret(() => vault.decrypt(encrypted, origin));
  return new Map(Object.entries(value).map(([key, item]) => [key, fromJson(item, origin, vault, depth + 1)]));
}
