import { resolve } from 'node:path';
import type { JsonObject } from '../../cluster/json.ts';
import type { LocalRequest } from '../../cluster/request.ts';
import { checkShape } from '../request-shape.ts';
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
export async function readInventory(request: LocalRequest): Promise<Inventory> {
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
