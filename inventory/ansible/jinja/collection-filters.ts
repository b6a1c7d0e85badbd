import { joined, spend, spendOn } from './limits.ts';
import { reversed } from './methods.ts';
import { add, compare, equal, member } from './operators.ts';
import { repr, str } from './printing.ts';
import { asDict, asInteger, asKey, defined, entries, isDict, items, numeric, taking } from './values.ts';
import { TemplateError, truthy, Undefined } from './values.ts';
import type { Data, Dict, Key, Operation } from './values.ts';
import { looseVersion } from './versions.ts';

/** Follows a dotted path such as `a.0.b`. None stands for the item itself. */
export function reach(item: Data, attribute: Data): Data {
  if (attribute === null) return item;
  if (typeof attribute !== 'string') return member(item, attribute);
  return attribute.split('.').reduce((value, key) => member(value, /^\d+$/.test(key) ? Number(key) : key), item);
}

function sortKey(item: Data, attribute: Data, caseSensitive: Data): Data {
  const value = defined(reach(item, attribute));
  return typeof value === 'string' && !truthy(caseSensitive) ? value.toLowerCase() : value;
}

function sorted<T extends Data>(list: T[], key: (item: T) => Data, reverse: Data = false): T[] {
  const direction = truthy(reverse) ? -1 : 1;
  const keyed = list.map((item) => ({ item, key: key(item) }));
  return keyed.sort((a, b) => direction * compare(a.key, b.key)).map(({ item }) => item);
}

/** The same for values that Python takes as equal, so that a `Set` can hold them. */
function identity(value: Data): string | number {
  if (Array.isArray(value)) return `[${joined(value.map(identity).map(String), ',')}]`;
  if (isDict(value)) return `{${entries(value).map(identity).sort().join()}}`;
  return numeric(value) ?? repr(value);
}

function unique(list: Data[], key = (item: Data): Data => item): Data[] {
  const seen = new Set<string | number>();
  return list.filter((item) => seen.size < seen.add(identity(key(item))).size);
}

function among(list: Data, others: Data, wanted: boolean): Data[] {
  spendOn(others);
  const known = new Set(items(others).map(identity));
  return unique(items(list)).filter((item) => known.has(identity(item)) === wanted);
}

function flattened(list: Data[], levels: number, skipNulls: boolean): Data[] {
  spend(list.length);
  return list.flatMap((item) => {
    if (skipNulls && (defined(item) === null || item === 'None' || item === 'null')) return [];
    return Array.isArray(item) && levels > 0 ? flattened(item, levels - 1, skipNulls) : [item];
  });
}

function mergedLists(below: Data[], above: Data[], how: Data): Data[] {
  spend(below.length + above.length);
  const rest = (): Data[] => below.filter((item) => !above.some((other) => equal(item, other)));
  if (how === 'replace') return above;
  if (how === 'keep') return below;
  if (how === 'append') return [...below, ...above];
  if (how === 'prepend') return [...above, ...below];
  if (how === 'append_rp') return [...rest(), ...above];
  if (how === 'prepend_rp') return [...above, ...rest()];
  throw new TemplateError('this list_merge is not known', str(how));
}

function combined(below: Dict, above: Dict, recursive: boolean, lists: Data): Dict {
  const result = new Map(entries(below));
  for (const [key, value] of entries(above)) {
    const old = result.get(key);
    if (recursive && isDict(old) && isDict(value)) result.set(key, combined(old, value, recursive, lists));
    else result.set(key, Array.isArray(old) && Array.isArray(value) ? mergedLists(old, value, lists) : value);
  }
  spend(result.size);
  return result;
}

function extreme(direction: number): Operation {
  return taking('case_sensitive attribute', (list, caseSensitive = false, attribute = null) => {
    const [best] = sorted(items(list), (item) => sortKey(item, attribute, caseSensitive), direction > 0);
    return best === undefined ? new Undefined('the list is empty') : best;
  });
}

function end(index: number): Operation {
  return taking('', (list) =>
    items(list).length > 0 ? (items(list).at(index) ?? null) : new Undefined('the list is empty'),
  );
}

function zipped(lists: Data[], pick: (...lengths: number[]) => number, fill: Data): Data[] {
  const columns = lists.map(items);
  const length = pick(...columns.map((column) => column.length));
  spend(length * columns.length);
  return Array.from({ length }, (_item, at) =>
    columns.map((column) => (at < column.length ? (column[at] ?? null) : fill)),
  );
}

const length = taking('', (value) => items(value).length);

export const COLLECTION_FILTERS: Record<string, Operation> = {
  length,
  count: length,
  list: taking('', (value) => [...items(value)]),
  first: end(0),
  last: end(-1),
  min: extreme(-1),
  max: extreme(1),
  reverse: taking('', (value) => (typeof value === 'string' ? reversed(value) : items(value).toReversed())),
  join: taking('d attribute', (list, separator = '', attribute = null) =>
    joined(
      items(list).map((item) => str(reach(item, attribute))),
      str(separator),
    ),
  ),
  sum: taking('attribute start', (list, attribute = null, start = 0) =>
    items(list).reduce((total, item) => add(total, reach(item, attribute)), start),
  ),
  sort: taking('reverse case_sensitive attribute', (list, reverse, caseSensitive = false, attribute = null) => {
    const attributes = typeof attribute === 'string' ? attribute.split(',') : [attribute];
    return sorted(items(list), (item) => attributes.map((one) => sortKey(item, one, caseSensitive)), reverse);
  }),
  version_sort: taking('reverse', (list, reverse) => sorted(items(list), (item) => looseVersion(str(item)), reverse)),
  dictsort: taking('case_sensitive by reverse', (map, caseSensitive = false, by = 'key', reverse) =>
    sorted(entries(asDict(map)), (pair) => sortKey(pair, by === 'key' ? 0 : 1, caseSensitive), reverse),
  ),
  groupby: taking('attribute', (list, attribute = null) => {
    const key = (item: Data): Data => sortKey(item, attribute, false);
    const groups = new Map<string | number, [Data, Data[]]>();
    for (const item of sorted(items(list), key)) {
      const group = groups.get(identity(key(item))) ?? [reach(item, attribute), []];
      groups.set(identity(key(item)), group);
      group[1].push(item);
    }
    return [...groups.values()];
  }),
  unique: taking('case_sensitive attribute', (list, caseSensitive = false, attribute = null) =>
    unique(items(list), (item) => sortKey(item, attribute, caseSensitive)),
  ),
  union: taking('b', (list, other = null) => unique([...items(list), ...items(other)])),
  intersect: taking('b', (list, other = null) => among(list, other, true)),
  difference: taking('b', (list, other = null) => among(list, other, false)),
  symmetric_difference: taking('b', (list, other = null) => [
    ...among(list, other, false),
    ...among(other, list, false),
  ]),
  flatten: taking('levels skip_nulls', (list, levels = null, skipNulls = true) =>
    flattened(items(list), levels === null ? Infinity : asInteger(levels), truthy(skipNulls)),
  ),
  batch: taking('linecount', (list, size = null) => {
    const [all, width] = [items(list), Math.max(1, asInteger(size))];
    return Array.from({ length: Math.ceil(all.length / width) }, (_item, row) =>
      all.slice(row * width, (row + 1) * width),
    );
  }),
  zip: (list, others) => zipped([list, ...others], Math.min, null),
  zip_longest: (list, others, keywords) => zipped([list, ...others], Math.max, keywords.get('fillvalue') ?? null),
  product: (list, others) =>
    [list, ...others].map(items).reduce<Data[][]>(
      (rows, column) => {
        spend(rows.length * column.length);
        return rows.flatMap((row) => column.map((item) => [...row, item]));
      },
      [[]],
    ),
  items: taking('', (map) => entries(asDict(map))),
  dict2items: taking('key_name value_name', (map, keyName = 'key', valueName = 'value') =>
    entries(asDict(map)).map(([key, value]) =>
      new Map<Key, Data>().set(asKey(keyName), key).set(asKey(valueName), value),
    ),
  ),
  items2dict: taking(
    'key_name value_name',
    (list, keyName = 'key', valueName = 'value') =>
      new Map(items(list).map((item) => [asKey(member(item, keyName)), defined(member(item, valueName))])),
  ),
  combine: (first, others, keywords) => {
    const merge = taking('recursive list_merge', (all, recursive = false, lists = 'replace') =>
      flattened(items(all), 1, true)
        .map(asDict)
        .reduce<Dict>((below, above) => combined(below, above, truthy(recursive), lists), new Map()),
    );
    return merge([first, ...others], [], keywords);
  },
};
