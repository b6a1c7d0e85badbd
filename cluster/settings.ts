/** Three-way comparison of documents that Keelson shares with kubeadm and with people. */
import { isObject, merge, same, type Json, type JsonObject } from './json.ts';

/** What Keelson did to a document the last time. */
export interface Applied {
  /** The settings that it asked for. */
  asked: JsonObject;
  /** The whole document afterwards, with kubeadm's defaults. */
  got: JsonObject;
  /** What people had set there, and it left alone. */
  kept: JsonObject;
  /** Defaults of Keelson's that an adopted cluster did not have. They are not asked for, while they stay the same. */
  waived?: JsonObject;
}

export interface SettingChange {
  path: string[];
  from?: Json;
  to?: Json;
  cause: 'inventory' | 'edited';
}

export interface Comparison {
  changes: SettingChange[];
  /** What someone else set. A null stands for something that they took out. */
  kept: JsonObject;
}

export function at(tree: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (isObject(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined), tree);
}

/** The path of every value that is not a map with something in it. */
export function leaves(tree: JsonObject): string[][] {
  return Object.entries(tree).flatMap(([key, value]) =>
    isObject(value) && Object.keys(value).length > 0 ? leaves(value).map((path) => [key, ...path]) : [[key]],
  );
}

export function nest(path: string[], value: Json): JsonObject {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value) as JsonObject;
}

/** The values at these paths, and no others. */
export function only(tree: JsonObject, paths: string[][]): JsonObject {
  return merge(...paths.map((path) => nest(path, at(tree, ...path) ?? null)));
}

/** Without the values at these paths, and without the maps that held nothing else. */
export function without(tree: JsonObject, paths: string[][]): JsonObject {
  const gone = new Set(paths.map((path) => JSON.stringify(path)));
  const rest = leaves(tree).filter((path) => !gone.has(JSON.stringify(path)));
  return paths.length === 0 ? tree : only(tree, rest);
}

function waivedPaths(wanted: JsonObject, { waived = {} }: Pick<Applied, 'waived'> = {}): string[][] {
  return leaves(waived).filter((path) => same(at(wanted, ...path), at(waived, ...path)));
}

/** What is wanted, less the defaults that were waived. */
export function inForce(wanted: JsonObject, applied: Pick<Applied, 'waived'> | undefined): JsonObject {
  return without(wanted, waivedPaths(wanted, applied));
}

/** A default that the inventory has come to state is a default no longer. */
export function insistingOn(stated: JsonObject, applied: Applied | undefined): Applied | undefined {
  return applied?.waived ? { ...applied, waived: without(applied.waived, leaves(stated)) } : applied;
}

function pathsOf(...trees: JsonObject[]): string[][] {
  return [...new Map(trees.flatMap(leaves).map((path) => [JSON.stringify(path), path])).values()];
}

function ancestorsOf(path: string[]): string[][] {
  return path.slice(1).map((_key, index) => path.slice(0, index + 1));
}

/** The paths at which Keelson sets, or used to set, a value. */
function ownPaths(wanted: JsonObject, asked: JsonObject): string[][] {
  return pathsOf(wanted, asked).filter((path) => !isObject(at(wanted, ...path) ?? at(asked, ...path)));
}

export function compare(all: JsonObject, applied: Applied | undefined, live: JsonObject): Comparison {
  const wanted = inForce(all, applied);
  const { asked, got, kept: keptBefore } = applied ?? { asked: {}, got: live, kept: {} };
  const own = ownPaths(wanted, asked);
  const changes = own.flatMap((path): SettingChange[] => {
    const [to, before, result, now] = [wanted, asked, got, live].map((tree) => at(tree, ...path));
    if (same(now, to) && (to !== undefined || result !== undefined)) return [];
    if (!same(to, before)) return [{ path, from: now ?? before, to, cause: 'inventory' }];
    return same(now, result) ? [] : [{ path, from: now, to, cause: 'edited' }];
  });

  // What is kept is laid over Keelson's own, so it may lie neither above nor below any of that.
  const ownKeys = new Set(own.map((path) => JSON.stringify(path)));
  const aboveOwn = new Set(own.flatMap(ancestorsOf).map((path) => JSON.stringify(path)));
  const overlaps = (path: string[]): boolean =>
    aboveOwn.has(JSON.stringify(path)) || [...ancestorsOf(path), path].some((one) => ownKeys.has(JSON.stringify(one)));
  const kept = pathsOf(live, got, keptBefore).flatMap((path) => {
    const [now, result, before] = [live, got, keptBefore].map((tree) => at(tree, ...path));
    if (overlaps(path)) return [];
    if (now !== undefined) return before !== undefined || !same(now, result) ? [nest(path, now)] : [];
    // A map that became something else has not lost its entries one by one.
    if (ancestorsOf(path).some((above) => !isObject(at(live, ...above) ?? {}))) return [];
    // Taking out one's own addition is a return to the default, not a setting.
    return before === undefined || before === null ? [nest(path, null)] : [];
  });
  return { changes, kept: merge(...kept) };
}

/**
 * A document is written before its record. If a crash comes between, nothing is left to change, and yet a setting that
 * the record lacks would stay for ever once the inventory dropped it.
 */
export function lagsBehind(wanted: JsonObject, applied: Applied | undefined): boolean {
  return applied !== undefined && !same(inForce(wanted, applied), applied.asked);
}

/** Without nulls, and without the maps that held nothing else. */
export function withoutNulls(tree: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(tree).flatMap(([key, value]): [string, Json][] => {
      if (!isObject(value) || Object.keys(value).length === 0) return value === null ? [] : [[key, value]];
      const rest = withoutNulls(value);
      return Object.keys(rest).length === 0 ? [] : [[key, rest]];
    }),
  );
}

/** Others' names stay in a list of a certificate's names when Keelson's own change, so the list stays waived. */
function mergedNames(wanted: JsonObject, waived: JsonObject, live: JsonObject): JsonObject {
  const lists = leaves(waived).filter((path) => path.at(-1) === 'certSANs' && at(wanted, ...path) !== undefined);
  return merge(
    ...lists.map((path) => {
      const [now = [], before = [], found = []] = [wanted, waived, live].map((tree) =>
        [at(tree, ...path) ?? []].flat(),
      );
      const rest = found.filter((name) => now.includes(name) || !before.includes(name));
      return nest(path, [...new Set([...rest, ...now.filter((name) => !before.includes(name))])]);
    }),
  );
}

/** The live document with Keelson's settings laid over it, and those that it no longer has taken out. */
export function revise(wanted: JsonObject, applied: Applied | undefined, live: JsonObject): Applied {
  const dropped = ownPaths({}, applied?.asked ?? {}).map((path) => nest(path, null));
  const names = mergedNames(wanted, applied?.waived ?? {}, live);
  const stillWaived = [...waivedPaths(wanted, applied), ...leaves(names)];
  const asked = without(wanted, stillWaived);
  const got = withoutNulls(merge(live, ...dropped, asked, names));
  const waived = applied?.waived && { waived: only(wanted, stillWaived) };
  return { asked, got, kept: compare(wanted, applied, live).kept, ...waived };
}

/** What all the documents agree on. */
export function shared(documents: JsonObject[]): JsonObject {
  const [first = {}, ...others] = documents;
  const agreed = leaves(first).filter((path) => others.every((other) => same(at(other, ...path), at(first, ...path))));
  return only(first, agreed);
}
