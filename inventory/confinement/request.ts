/** Every way by which a request reaches a file, a variable of the environment, a secret or a program of the worker's. */
import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isObject, type Json, type JsonObject } from '../../cluster/json.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import { isGit, type InventoryRequest, type InventorySource, type SecretRef } from '../../cluster/request.ts';
import { parseExtraVars } from '../ansible/extra-vars.ts';
import { expandHome } from '../ansible/files.ts';
import { VAULT_KEY } from '../ansible/formats/json.ts';
import { isTemplate } from '../ansible/written.ts';
import { plainRemote } from '../git/source.ts';
import { isReference, isSecretAt, type Path } from '../sealing.ts';
import { VARIABLES } from '../variables/table.ts';
import { isInside, notAllowed, type Confinement } from './policy.ts';

export function nameOfSecret(ref: SecretRef): string {
  return 'env' in ref ? `env:${ref.env}` : 'file' in ref ? `file:${ref.file}` : `aws:${ref.aws}`;
}

function checkSecret(ref: SecretRef, { secrets }: Confinement): Refused[] {
  return secrets.includes(nameOfSecret(ref)) ? [] : [notAllowed(nameOfSecret(ref), 'SECRETS')];
}

function checkInventory(source: InventorySource, { roots, remotes }: Confinement): Refused[] {
  if (isGit(source)) {
    const branches = remotes.get(plainRemote(source.git));
    if (branches === undefined) return [notAllowed(source.git, 'REMOTES')];
    // What the default branch, a tag or an id stands for is checked against the branches when it is fetched.
    const foreign = /^refs\/(?!heads\/|tags\/)/.test(source.ref ?? '');
    return foreign ? [notAllowed(`${source.ref} of ${source.git}`, 'REMOTES')] : [];
  }
  // The variables and hooks of a file are those in the folder that it was named in.
  const admitted = isInside(source, roots) && (statSync(source).isDirectory() || isInside(dirname(source), roots));
  return admitted ? [] : [notAllowed(`${source}, or it does not exist`, 'ROOTS')];
}

/** A template can look up files and the environment, a seal or a reference opens a secret, and so does a vault. */
function checkValue(name: string, value: Json, confinement: Confinement, path: Path = []): Refused[] {
  const variable = VARIABLES.get(name);
  if (isReference(value) && (variable === undefined || isSecretAt(variable, path))) {
    return checkSecret(value, confinement);
  }
  if (typeof value === 'string') {
    const plain = !isTemplate(value) && !/sealed:|\$ANSIBLE_VAULT|^file:\//.test(value) && value !== VAULT_KEY;
    return plain ? [] : [new Refused(`This worker is confined, and takes no template, vault or file: URL in ${name}.`)];
  }
  if (!isObject(value) && !Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([key, inner]) => [
    ...checkValue(name, key, confinement, path),
    ...checkValue(name, inner, confinement, [...path, key]),
  ]);
}

function checkLayer(entry: JsonObject | string, confinement: Confinement): Refused[] {
  const layer = typeof entry === 'string' ? parseExtraVars(entry) : entry;
  if (typeof layer === 'string') return confinement.vars.includes(layer) ? [] : [notAllowed(layer, 'VARS')];
  return Object.entries(layer).flatMap(([name, value]) =>
    confinement.vars.includes(name) ? checkValue(name, value, confinement) : [notAllowed(`setting ${name}`, 'VARS')],
  );
}

/** Gives the request as it may be read, with its paths made absolute. Throws `Refused` with all that is not allowed. */
export function confine(
  given: InventoryRequest,
  confinement: Confinement,
): { request: InventoryRequest; warnings: Problem[] } {
  // Its `ansible.cfg` could name a program. Every command sends its own folder, so a foreign one is no reason to refuse.
  const folder = given.directory ? resolve(given.directory) : undefined;
  const directory = folder !== undefined && isInside(folder, confinement.roots) ? folder : undefined;
  const message = `This worker is confined, so relative paths and ansible.cfg are not looked for in ${folder}.`;
  const passedOver = folder !== undefined && directory === undefined && existsSync(folder);

  const absolute = (source: InventorySource): InventorySource =>
    isGit(source) ? source : resolve(directory ?? '.', expandHome(source));
  const inventory = Array.isArray(given.inventory) ? given.inventory.map(absolute) : absolute(given.inventory);
  const refusals = [
    ...[inventory].flat().flatMap((source) => checkInventory(source, confinement)),
    ...[given.vars ?? [], given.defaults ?? []].flat().flatMap((layer) => checkLayer(layer, confinement)),
    ...[given.limit ?? []]
      .flat()
      .flatMap((pattern) =>
        pattern.includes('@')
          ? [new Refused('This worker is confined, and takes no @file as a limit. List the hosts.')]
          : [],
      ),
    ...(given.vaultPasswords ?? []).flatMap((ref) => checkSecret(ref, confinement)),
  ];
  if (refusals.length > 0) throw new Refused(refusals.flatMap(({ problems }) => problems));
  return {
    request: { ...given, inventory, directory },
    warnings: passedOver ? [{ severity: 'warning', message }] : [],
  };
}
