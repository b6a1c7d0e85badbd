/** The drift of a component whose files others wrote. Its applied copies hold what Keelson would have written. */
import { parse, stringify, TomlError } from 'smol-toml';
import type { Component } from '../components.ts';
import type { FileChange } from '../drift.ts';
import type { AppliedFile, Observation } from '../facts.ts';
import { merge, same, type JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';
import { MANAGED_NOTICE } from '../render/unit.ts';
import { at, leaves, nest, without } from '../settings.ts';
import type { HostFile } from '../spec.ts';
import { origins } from './table.ts';

export function isToml(path: string): boolean {
  return path.endsWith('.toml');
}

/** `exact` keeps integers apart from floats, for a table that is to be written again. */
export function readToml(path: string, text: string, exact = false): JsonObject {
  try {
    return parse(text, { integersAsBigInt: exact }) as JsonObject;
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The parser's message quotes the text, which may hold a password.
    throw new Refused(`${path} on a host is not TOML at its line ${error.line}. Correct it there.`);
  }
}

export function tomlFile(file: HostFile, table: JsonObject): HostFile {
  const content = `${stringify(table, { numbersAsFloat: true }).trimEnd()}\n`;
  const sensitive = file.sensitive === true || /auth|password|token|header|@/i.test(content);
  return { ...file, content, ...(sensitive && { mode: '0600', sensitive }) };
}

/** The live file, with no other change than the one between what Keelson asked before and what it asks now. */
function mergedChange(asked: HostFile, { applied, live }: AppliedFile): FileChange[] {
  const { path, content } = asked;
  if (applied === content) return [];
  const [before, now, exact] = [readToml(path, applied), readToml(path, content), readToml(path, content, true)];
  const dropped = leaves(before).filter((keys) => at(now, ...keys) === undefined);
  const changed = leaves(now)
    .filter((keys) => keys[0] === 'version' || !same(at(now, ...keys), at(before, ...keys)))
    .map((keys) => nest(keys, at(exact, ...keys) ?? null));
  const table = merge(without(readToml(path, live?.content ?? '', true), dropped), ...changed);
  return [
    { path, wanted: tomlFile(asked, table), live: live?.content, cause: 'inventory', merged: { asked, applied } },
  ];
}

export function isLeft(name: string, seen: Observation): boolean {
  return seen.adoption?.left.includes(name) ?? false;
}

/** Whether each of the component's files stands by itself, as an audit policy and a webhook's kubeconfig do. */
export function hasLooseFiles(name: string): boolean {
  return ['tools', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].includes(name);
}

/** Undefined for a file that is written whole. */
function changeInPlace(asked: HostFile, copy: AppliedFile, seen: Observation): FileChange[] | undefined {
  const { applied, live } = copy;
  if (isToml(asked.path)) return mergedChange(asked, copy);
  const content = origins()
    .filter(({ name }) => seen.adoption?.layout.origins[name])
    .map((origin) => live && origin.merge?.(asked, applied, live.content))
    .find((one) => one !== undefined);
  if (content === undefined || live === undefined) return undefined;
  const [owner, group] = [live.owner, live.group].map((both) => both.split(':')[1]);
  const wanted = { ...asked, content, mode: live.mode, owner, group };
  const change: FileChange = { path: asked.path, wanted, live: live.content, cause: 'inventory', merged: { asked } };
  return content === live.content ? [] : [change];
}

/** `whole` is what would change on a host of Keelson's own. */
export function changesToLeft(
  { name, files }: Component,
  seen: Observation,
  newPrograms: boolean,
  whole: FileChange[],
): FileChange[] {
  const known = seen.files[name] ?? {};
  const inPlace = new Map(
    files.flatMap((file) => {
      const copy = known[file.path];
      const changes = copy && changeInPlace(file, copy, seen);
      return changes ? [[file.path, changes]] : [];
    }),
  );
  const others = whole.filter(({ path }) => !inPlace.has(path));
  const asked = others.filter(({ path, wanted }) => wanted?.content !== known[path]?.applied);
  // Elsewhere the files depend on each other, so the first change to one makes Keelson write them all.
  const isOwn = hasOwnFiles(name, seen);
  const begun = !hasLooseFiles(name) && (newPrograms || asked.length > 0 || isOwn);
  const written = (begun ? others : asked).map((one): FileChange => (isOwn ? one : { ...one, cause: 'inventory' }));
  return [...[...inPlace.values()].flat(), ...written];
}

/** Whether Keelson has written the component's files since it adopted the host. */
export function hasOwnFiles(name: string, seen: Observation): boolean {
  return Object.entries(seen.files[name] ?? {}).some(
    ([path, { live }]) => !isToml(path) && live?.content.includes(MANAGED_NOTICE),
  );
}
