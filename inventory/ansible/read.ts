import { resolve } from 'node:path';
import { z } from 'zod';
import { isObject } from '../../cluster/json.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { readConfiguration, warnOfUnread } from './configuration.ts';
import { parseExtraVars } from './extra-vars.ts';
import { expandHome } from './files.ts';
import { Hierarchy } from './hierarchy.ts';
import type { Inventory } from './inventory.ts';
import { LayeredInventory } from './layered-inventory.ts';
import { Findings } from './refusal.ts';
import { Draft } from './sources/draft.ts';
import { readSource } from './sources/source.ts';
import { jsonLayer, readVarsFile, VarsFolder } from './vars-files.ts';
import { Vault, vaultPassword } from './vault.ts';
import type { Layer } from './written.ts';

const text = z.string().regex(/^[^\0]+$/);
const variables = z.custom<JsonObject>(isObject);
const secretRef = z.union([z.strictObject({ env: text }), z.strictObject({ file: text })]);

const FIELDS: Record<keyof InventoryRequest, [z.ZodType, string]> = {
  inventory: [z.union([text, z.array(text).min(1)]), 'a path, or a list of paths'],
  vars: [
    z.union([variables, z.array(z.union([variables, text]))]).nullish(),
    'a map of variables, or a list of maps and "@file" names',
  ],
  defaults: [variables.nullish(), 'a map of variables'],
  vaultPasswords: [
    z.array(secretRef).nullish(),
    'a list of {"env": NAME} and {"file": PATH}, never the password itself',
  ],
  limit: [z.union([text, z.array(text)]).nullish(), 'a host pattern, or a list of them'],
  directory: [text.nullish(), 'the path of a folder'],
};

/** The request may be whatever was typed after `temporal workflow start`. Its other fields are the operation's. */
function checkShape(request: unknown): void {
  if (!isObject(request)) throw new Refused('The input must be an object, such as {"inventory": "hosts.ini"}.');
  const wrong = Object.entries(FIELDS).filter(([name, [schema]]) => !schema.safeParse(request[name]).success);
  if (wrong.length === 0) return;
  throw new Refused(
    wrong.map(([name, [, expected]]) => ({ severity: 'error', message: `In the input, ${name} must be ${expected}.` })),
  );
}

function extraLayer(entry: JsonObject | string, directory: string, vault: Vault, findings: Findings): Layer {
  const given = typeof entry === 'string' ? parseExtraVars(entry) : entry;
  if (typeof given !== 'string') return jsonLayer(given, { file: '--extra-vars' }, 'extra vars', vault);
  return readVarsFile(resolve(directory, expandHome(given.slice(1))), 'extra vars', vault, findings);
}

/** A copied line whose name was not changed: Ansible merges the two, and one machine is never touched. */
function warnOfTwoAddresses(host: string, layers: Layer[], findings: Findings): void {
  if (layers.length < 2) return;
  const [last, before] = layers.flatMap((layer) => layer.get('ansible_host') ?? []).reverse();
  if (!last || before?.origin.file !== last.origin.file || before.raw === last.raw) return;
  const message = `${host} is listed twice with a different ansible_host, and is one host: this address counts.`;
  findings.warn(last.origin, message, 'Give each machine a name of its own.');
}

/** Reads every file of an inventory, and refuses it with all that is wrong. Templates wait until they are asked for. */
export async function readInventory(request: InventoryRequest): Promise<Inventory> {
  checkShape(request);
  const directory = resolve(request.directory ?? '.');
  const [draft, findings] = [new Draft(), new Findings()];
  const configuration = readConfiguration(directory, findings);
  const passwords = [...(request.vaultPasswords ?? []), ...configuration.vaultPasswords];
  const vault = new Vault(await Promise.all(passwords.map((one) => vaultPassword(one, directory))));

  const folders: string[] = [];
  for (const source of [request.inventory].flat()) {
    const folder = await readSource(source, { directory, configuration, draft, vault, findings });
    if (folder !== undefined) folders.push(folder);
  }
  warnOfUnread(folders, directory, findings);
  draft.reconcile({ file: 'the inventory' });
  // A folder that is named twice counts at its last place.
  const varsFolders = folders
    .filter((one, at) => folders.lastIndexOf(one) === at)
    .map((one) => new VarsFolder(one, vault));
  for (const [name, { layers }] of draft.hosts) {
    warnOfTwoAddresses(name, layers, findings);
    for (const folder of varsFolders) layers.push(...(findings.attempt(() => folder.of('host', name, findings)) ?? []));
  }

  const extra = [request.vars ?? []]
    .flat()
    .flatMap((entry) => findings.attempt(() => extraLayer(entry, directory, vault, findings)) ?? []);
  const lowest = jsonLayer(request.defaults ?? {}, { file: 'the command line' }, 'command line', vault);
  const hierarchy = findings.attempt(() => new Hierarchy(draft.groups)) ?? new Hierarchy(new Map());
  return new LayeredInventory(
    { hosts: draft.hosts, varsFolders, lowest, extra, loginDefaults: configuration.login, directory, vault },
    hierarchy,
    {},
    findings,
  );
}
