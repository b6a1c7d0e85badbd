import { spend } from './limits.ts';
import { lookup } from './lookups.ts';
import type { Context } from './lookups.ts';
import { asInteger, asKey, entries, isDict, items, OMIT, TemplateError, Undefined } from './values.ts';
import type { Data, Key, Keywords } from './values.ts';

/** The dictionaries that `namespace()` made, which alone take `{% set a.b = … %}`. */
export const NAMESPACES = new WeakSet<object>();

export function dict([source = []]: Data[], keywords: Keywords): Map<Key, Data> {
  const pairs = isDict(source) ? entries(source) : items(source).map(items);
  spend(pairs.length);
  if (pairs.some((pair) => pair.length !== 2)) throw new TemplateError('a dictionary is made of pairs');
  return new Map([...pairs.map(([key = null, value = null]): [Key, Data] => [asKey(key), value]), ...keywords]);
}

function range(positional: Data[]): Data {
  const numbers = positional.map(asInteger);
  const [start = 0, stop = 0, step = 1] = numbers.length === 1 ? [0, ...numbers] : numbers;
  if (step === 0) throw new TemplateError('the step of a range cannot be zero');
  const length = Math.max(0, Math.ceil((stop - start) / step));
  spend(length);
  return Array.from({ length }, (_item, index) => start + index * step);
}

function namespace(positional: Data[], keywords: Keywords): Data {
  const holder = dict(positional, keywords);
  NAMESPACES.add(holder);
  return holder;
}

export function globalNamed(name: string, context: Context): Data | undefined {
  switch (name) {
    case 'omit':
      return OMIT;
    case 'dict':
      return dict;
    case 'range':
      return range;
    case 'namespace':
      return namespace;
    case 'undef':
      return () => new Undefined('a mandatory variable has not been set');
    case 'lookup':
      return (positional, keywords) => lookup(positional, keywords, context);
    case 'q':
    case 'query':
      return (positional, keywords) => lookup(positional, new Map([...keywords, ['wantlist', true]]), context);
    case 'now':
      throw new TemplateError('now() is not supported, since the plan would differ each time it is made');
    default:
      return undefined;
  }
}
