/**
 * Kubernetes keeps much in lists: containers, volumes, flags. The keyed form turns them into maps, so that one entry
 * can be compared, kept or dropped by itself. `[name]` keys a named item, and `--name` a flag.
 */
import { isObject, type Json, type JsonObject } from './json.ts';

const PROGRAM = '(program)';
const FLAG = /^(--?[^=-][^=]*)(?:=(.*))?$/s;

/** A flag without a value, as people add them by hand, is `true`. One whose value is the next word is joined to it. */
function keyCommand(command: Json[]): JsonObject | undefined {
  const [program, ...words] = command;
  if (program === undefined) return undefined;
  const flags = new Map<string, Json[]>();
  for (let index = 0; index < words.length; index++) {
    const [, name, given] = FLAG.exec(String(words[index])) ?? [];
    if (name === undefined) return undefined;
    const follows = given === undefined && !String(words[index + 1] ?? '-').startsWith('-');
    flags.set(name, [...(flags.get(name) ?? []), follows ? String(words[++index]) : (given ?? true)]);
  }
  const entries = [...flags].map(([name, values]) => [name, values.length === 1 ? values[0] : values]);
  return Object.fromEntries([[PROGRAM, program], ...entries]) as JsonObject;
}

function keyList(list: Json[]): Json {
  const named = list.filter(isObject).filter((item) => typeof item.name === 'string');
  if (list.length === 0 || new Set(named.map((item) => item.name)).size < list.length) return list;
  return Object.fromEntries(named.map(({ name, ...rest }) => [`[${String(name)}]`, keyed(rest)]));
}

export function keyed(document: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(document).flatMap(([key, value]): [string, Json][] => {
      if (value === null) return [];
      if (Array.isArray(value)) return [[key, (key === 'command' && keyCommand(value)) || keyList(value)]];
      return [[key, isObject(value) ? keyed(value) : value]];
    }),
  );
}

function unkeyValue(value: Json): Json {
  if (!isObject(value)) return value;
  const { [PROGRAM]: program, ...rest } = value;
  const entries = Object.entries(rest);
  if (program !== undefined) {
    const word = (flag: string, one: Json): string => (one === true ? flag : `${flag}=${String(one)}`);
    return [program, ...entries.flatMap(([flag, values]) => [values].flat().map((one) => word(flag, one)))];
  }
  if (entries.length === 0 || !entries.every(([key]) => /^\[.*\]$/s.test(key))) return unkeyed(value);
  return entries.map(([key, item]) => ({ name: key.slice(1, -1), ...unkeyed(item as JsonObject) }));
}

export function unkeyed(document: JsonObject): JsonObject {
  return Object.fromEntries(Object.entries(document).map(([key, value]) => [key, unkeyValue(value)]));
}

/** A path as a person would write it. A flag needs no more than its name. */
export function describePath(path: string[]): string {
  const last = path.at(-1) ?? '';
  return last.startsWith('--') ? last : path.join('.').replaceAll('.[', '[');
}
