import { dict } from './globals.ts';
import { joined, spend, spendOn } from './limits.ts';
import { compare, equal, position } from './operators.ts';
import { braceFormat, padded } from './printing.ts';
import { asInteger, asKey, asString, entries, isDict, items, table, taking, TemplateError, truthy } from './values.ts';
import type { Callable, Data, Dict, Key, Operation } from './values.ts';

export function stripped(text: string, characters: Data, sides: 'both' | 'start' | 'end'): string {
  const goes = (at: number): boolean =>
    characters === null ? /\s/.test(text.charAt(at)) : asString(characters).includes(text.charAt(at));
  let [start, end] = [0, text.length];
  while (sides !== 'end' && start < end && goes(start)) start++;
  while (sides !== 'start' && start < end && goes(end - 1)) end--;
  return text.slice(start, end);
}

export function split(text: string, separator: Data = null, most: Data = -1): string[] {
  const limit = asInteger(most);
  if (separator === '') throw new TemplateError('the separator is empty');
  if (separator === null) {
    const words = [...text.matchAll(/\S+/g)];
    const rest = words[limit];
    const texts = words.map(([word]) => word);
    return rest === undefined ? texts : [...texts.slice(0, limit), text.slice(rest.index)];
  }
  const parts = text.split(asString(separator));
  return limit < 0 || limit >= parts.length
    ? parts
    : [...parts.slice(0, limit), parts.slice(limit).join(asString(separator))];
}

export function replaced(text: string, old: string, replacement: string, count: number): string {
  if (old !== '') return joined(split(text, old, count), replacement);
  const parts = ['', ...text, ''];
  if (count < 0) return joined(parts, replacement);
  return joined(parts.slice(0, count + 1), replacement) + parts.slice(count + 1).join('');
}

export function lines(text: string): string[] {
  const all = text.split(/\r\n|[\n\r]/);
  return all.at(-1) === '' ? all.slice(0, -1) : all;
}

export const capitalized = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1).toLowerCase();
export const reversed = (text: string): string => [...text].reverse().join('');
const choices = (value: Data): string[] => (Array.isArray(value) ? value : [value]).map(asString);
const fitting = (pattern: RegExp): Operation<string> => taking('', (text) => pattern.test(text));

function found(index: number): number {
  if (index < 0) throw new TemplateError('index() or remove() did not find the item');
  return index;
}

function partition(text: string, separator: string, at: number): string[] | undefined {
  return at < 0 ? undefined : [text.slice(0, at), separator, text.slice(at + separator.length)];
}

const OF_TEXT = table<Operation<string>>({
  lower: taking('', (text) => text.toLowerCase()),
  upper: taking('', (text) => text.toUpperCase()),
  capitalize: taking('', capitalized),
  title: taking('', (text) => text.replace(/\p{L}+/gu, capitalized)),
  strip: taking('chars', (text, characters = null) => stripped(text, characters, 'both')),
  lstrip: taking('chars', (text, characters = null) => stripped(text, characters, 'start')),
  rstrip: taking('chars', (text, characters = null) => stripped(text, characters, 'end')),
  split: taking('sep maxsplit', split),
  rsplit: taking('sep maxsplit', (text, separator = null, most) =>
    split(reversed(text), separator === null ? null : reversed(asString(separator)), most)
      .map(reversed)
      .reverse(),
  ),
  splitlines: taking('', lines),
  partition: taking(
    'sep',
    (text, by = null) => partition(text, asString(by), text.indexOf(asString(by))) ?? [text, '', ''],
  ),
  rpartition: taking(
    'sep',
    (text, by = null) => partition(text, asString(by), text.lastIndexOf(asString(by))) ?? ['', '', text],
  ),
  join: taking('iterable', (text, parts = null) => joined(items(parts).map(asString), text)),
  replace: taking('old new count', (text, old = null, replacement = null, count = -1) =>
    replaced(text, asString(old), asString(replacement), asInteger(count)),
  ),
  startswith: taking('prefix', (text, prefix = null) => choices(prefix).some((start) => text.startsWith(start))),
  endswith: taking('suffix', (text, suffix = null) => choices(suffix).some((end) => text.endsWith(end))),
  removeprefix: taking('prefix', (text, start = null) =>
    text.startsWith(asString(start)) ? text.slice(asString(start).length) : text,
  ),
  removesuffix: taking('suffix', (text, end = null) =>
    text.endsWith(asString(end)) ? text.slice(0, text.length - asString(end).length) : text,
  ),
  find: taking('sub start', (text, part = null, start = 0) => text.indexOf(asString(part), asInteger(start))),
  rfind: taking('sub', (text, part = null) => text.lastIndexOf(asString(part))),
  index: taking('sub', (text, part = null) => found(text.indexOf(asString(part)))),
  count: taking('sub', (text, part = null) => split(text, asString(part)).length - 1),
  zfill: taking('width', (text, width = null) => padded(text, asInteger(width), '=', '0')),
  ljust: taking('width fill', (text, width = null, fill = ' ') => padded(text, asInteger(width), '<', asString(fill))),
  rjust: taking('width fill', (text, width = null, fill = ' ') => padded(text, asInteger(width), '>', asString(fill))),
  format: braceFormat,
  isdigit: fitting(/^\p{Nd}+$/u),
  isnumeric: fitting(/^\p{N}+$/u),
  isalpha: fitting(/^\p{L}+$/u),
  isalnum: fitting(/^[\p{L}\p{N}]+$/u),
  isspace: fitting(/^\s+$/),
  islower: taking('', (text) => text === text.toLowerCase() && text !== text.toUpperCase()),
  isupper: taking('', (text) => text === text.toUpperCase() && text !== text.toLowerCase()),
});

const SHARED = 'a template may change only a list or dictionary that it made itself: call copy() first';

function ownList(list: Data[]): Data[] {
  if (Object.isFrozen(list)) throw new TemplateError(SHARED);
  return list;
}

function ownMap(map: Dict): Map<Key, Data> {
  if (!(map instanceof Map) || Object.isFrozen(map)) throw new TemplateError(SHARED);
  return map;
}

/** A method that changes its list and gives None. */
function changing(
  parameters: string,
  change: (list: Data[], ...rest: (Data | undefined)[]) => unknown,
): Operation<Data[]> {
  return taking(parameters, (list, ...rest) => {
    change(ownList(list), ...rest);
    return null;
  });
}

const OF_LIST = table<Operation<Data[]>>({
  index: taking('value', (list, item = null) => found(position(list, item))),
  count: taking('value', (list, item = null) => list.filter((other) => equal(other, item)).length),
  copy: taking('', (list) => [...list]),
  append: changing('object', (list, item = null) => list.push(item)),
  extend: changing('iterable', (list, more = null) => {
    spendOn(more);
    for (const item of [...items(more)]) list.push(item);
  }),
  insert: changing('index object', (list, at = null, item = null) => list.splice(asInteger(at), 0, item)),
  remove: changing('value', (list, item = null) => list.splice(found(position(list, item)), 1)),
  reverse: changing('', (list) => list.reverse()),
  sort: changing('reverse', (list, down = false) =>
    list.sort((a, b) => (truthy(down) ? compare(b, a) : compare(a, b))),
  ),
  pop: taking('index', (list, at = -1) => {
    if (list.at(asInteger(at)) === undefined) throw new TemplateError('pop() did not find the item');
    return ownList(list).splice(asInteger(at), 1)[0] ?? null;
  }),
});

function valueOr(map: Dict, key: Data = null, fallback: Data = null): Data {
  const value = map.get(asKey(key));
  return value === undefined ? fallback : value;
}

const OF_DICT = table<Operation<Dict>>({
  keys: taking('', items),
  values: taking('', (map) => entries(map).map(([, value]) => value)),
  items: taking('', entries),
  get: taking('key default', valueOr),
  copy: taking('', (map) => new Map(entries(map))),
  update: (map, positional, keywords) => {
    for (const [key, value] of dict(positional, keywords)) ownMap(map).set(key, value);
    return null;
  },
  setdefault: taking('key default', (map, key = null, fallback) => {
    const value = valueOr(map, key, fallback);
    ownMap(map).set(asKey(key), value);
    return value;
  }),
  pop: taking('key default', (map, key = null, fallback) => {
    const value = valueOr(map, key, fallback);
    if (!ownMap(map).delete(asKey(key)) && fallback === undefined)
      throw new TemplateError('pop() did not find the key');
    return value;
  }),
});

function bound<Subject>(subject: Subject, method: Operation<Subject> | undefined): Callable | undefined {
  if (method === undefined) return undefined;
  return (positional, keywords) => {
    spend(typeof subject === 'string' ? subject.length / 16 : 1);
    const result = method(subject, positional, keywords);
    if (method !== OF_DICT.get('get')) spendOn(result);
    return result;
  };
}

export function methodOf(subject: Data, name: string): Callable | undefined {
  if (typeof subject === 'string') return bound(subject, OF_TEXT.get(name));
  if (Array.isArray(subject)) return bound(subject, OF_LIST.get(name));
  if (!isDict(subject)) return undefined;
  const method = bound(subject, OF_DICT.get(name));
  // Ansible lets a key win over a method that would change the dictionary.
  const yields = name === 'update' || name === 'pop' || name === 'setdefault';
  return yields && subject.get(name) !== undefined ? undefined : method;
}
