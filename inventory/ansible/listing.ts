import { isObject } from '../../cluster/json.ts';
import type { Json, JsonObject } from '../../cluster/json.ts';
import { UndefinedVariable } from './evaluator.ts';
import { FactsNeeded } from './inventory.ts';
import type { Definition, Inventory, Value } from './inventory.ts';
import { Findings } from './refusal.ts';

export interface Listing {
  hosts: Record<string, JsonObject>;
  groups: Record<string, string[]>;
}

const MASK = '********';
const SECRET_NAME =
  /(^|_)(pass|pwd|passwd|passphrase|tokens?|secrets?|credentials?|creds|key|psk|auth)(_|$)|password|apikey/;
/** Names such as `ansible_ssh_private_key_file` say where a secret is or how it is used, and hold none. */
const ABOUT_A_SECRET =
  /_(file|path|dir|url|name|ttl|algorithm|size|mode|checking|enabled)$|(^|_)public_key$|^key$|registry_auth$/;

function saysSecret(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|[-.]/g, '_').toLowerCase();
  return SECRET_NAME.test(words) && !ABOUT_A_SECRET.test(words);
}

function masked(value: Json, paths: Value['secretPaths'], hide: boolean): Json {
  if (paths.some((path) => path.length === 0)) return MASK;
  const under = (key: string | number): Value['secretPaths'] =>
    paths.filter(([first]) => first === key).map((path) => path.slice(1));
  if (Array.isArray(value)) return value.map((item, at) => masked(item, under(at), hide));
  if (isObject(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, masked(item, under(key), hide || saysSecret(key))]),
    );
  }
  if (value === null || value === '' || typeof value === 'boolean') return value;
  if (hide) return MASK;
  return typeof value === 'string' ? value.replace(/(:\/\/[^/:@\s]*:)[^/\s]+@/g, `$1${MASK}@`) : value;
}

/** A template that needs facts or a role's defaults is shown as it was written. */
function shown(inventory: Inventory, host: string, name: string, definition: Definition): Value | undefined {
  try {
    return inventory.value(host, name);
  } catch (error) {
    if (error instanceof FactsNeeded || error instanceof UndefinedVariable)
      return { value: definition.raw, secretPaths: [] };
    throw error;
  }
}

/** Every host's variables, evaluated, and every group's hosts. */
export function listing(inventory: Inventory, { showSecrets }: { showSecrets?: boolean } = {}): Listing {
  const findings = new Findings();
  const hosts = inventory.hosts.map((host): [string, JsonObject] => {
    const definitions = [...inventory.definitions(host)].sort(([a], [b]) => (a < b ? -1 : 1));
    const variables = definitions.flatMap(([name, definition]): [string, Json][] => {
      const found = findings.attempt(() => shown(inventory, host, name, definition));
      if (found === undefined) return [];
      return [[name, showSecrets ? found.value : masked(found.value, found.secretPaths, saysSecret(name))]];
    });
    return [host, Object.fromEntries(variables)];
  });
  findings.refuseIfAny();
  const groups = [...inventory.groups].map(([name, members]): [string, string[]] => [name, [...members]]);
  return { hosts: Object.fromEntries(hosts), groups: Object.fromEntries(groups) };
}
