import { isObject } from '../../cluster/json.ts';
import type { Json, JsonObject } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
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

interface Options {
  showSecrets?: boolean;
  /** The one variable to list. */
  only?: string;
  limit?: string | string[];
}

/**
 * Every host's variables, evaluated, and every group's hosts. A template that fails is refused, unless it works for
 * another host: one that is meant for control planes often stands where workers have it too.
 */
export function listing(inventory: Inventory, { showSecrets, only, limit }: Options = {}): Listing {
  const selected = new Set(limit === undefined ? inventory.hosts : inventory.select(limit));
  const working = new Set<Definition>();
  const failures = new Map<Definition, Refused>();
  const valueOf = (host: string, name: string, definition: Definition): Value | undefined => {
    try {
      const value = inventory.value(host, name);
      working.add(definition);
      return value;
    } catch (error) {
      // What needs facts or a role's defaults is no fault either.
      if (error instanceof FactsNeeded || error instanceof UndefinedVariable) working.add(definition);
      else if (!(error instanceof Refused)) throw error;
      else if (!failures.has(definition)) failures.set(definition, error);
      return { value: definition.raw, secretPaths: [] };
    }
  };
  const hosts = [...selected].map((host): [string, JsonObject] => {
    const definitions = [...inventory.definitions(host)]
      .filter(([name]) => only === undefined || name === only)
      .sort(([a], [b]) => (a < b ? -1 : 1));
    const variables = definitions.flatMap(([name, definition]): [string, Json][] => {
      const found = valueOf(host, name, definition);
      if (found === undefined) return [];
      return [[name, showSecrets ? found.value : masked(found.value, found.secretPaths, saysSecret(name))]];
    });
    return [host, Object.fromEntries(variables)];
  });
  const findings = new Findings();
  for (const [definition, error] of failures) if (!working.has(definition)) findings.record(error);
  findings.refuseIfAny();
  const groups = [...inventory.groups].map(([name, members]): [string, string[]] => [
    name,
    members.filter((host) => selected.has(host)),
  ]);
  return { hosts: Object.fromEntries(hosts), groups: Object.fromEntries(groups) };
}
