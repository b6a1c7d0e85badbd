import { joined, repeated, spend, spendOn } from './limits.ts';
import { percentFormat, str } from './printing.ts';
import { asInteger, asKey, asNumber, asString, defined, entries, float, isDict, isFloat, isKey } from './values.ts';
import { items, mismatch, numeric, table, TemplateError, typeName, Undefined } from './values.ts';
import type { Data } from './values.ts';

export function equal(a: Data, b: Data): boolean {
  spend(1);
  if (defined(a) === defined(b)) return true;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => equal(item, b[index] ?? null));
  }
  if (isDict(a)) {
    if (!isDict(b) || items(a).length !== items(b).length) return false;
    return entries(a).every(([key, value]) => b.get(key) !== undefined && equal(value, b.get(key) ?? null));
  }
  return numeric(a) !== undefined && numeric(a) === numeric(b);
}

export function compare(a: Data, b: Data): number {
  spend(1);
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b);
  if (Array.isArray(a) && Array.isArray(b)) {
    const index = a.findIndex((item, at) => at >= b.length || !equal(item, b[at] ?? null));
    return index < 0 || index >= b.length ? a.length - b.length : compare(a[index] ?? null, b[index] ?? null);
  }
  const [x, y] = [numeric(defined(a)), numeric(defined(b))];
  if (x === undefined || y === undefined) throw new TemplateError(`cannot compare ${typeName(a)} with ${typeName(b)}`);
  return x - y;
}

// Every host asks where it stands in the same long list of hosts, which would be quadratic without an index.
const positions = new WeakMap<Data[], Map<Data, number>>();

export function position(list: Data[], item: Data): number {
  if (typeof item !== 'string' || list.length < 32 || !Object.isFrozen(list)) {
    return list.findIndex((other) => equal(other, item));
  }
  let index = positions.get(list);
  if (index === undefined) {
    index = new Map(list.map((other, at) => [defined(other), at] as const).reverse());
    positions.set(list, index);
  }
  return index.get(item) ?? -1;
}

export function contains(container: Data, item: Data): boolean {
  if (typeof container === 'string') {
    spendOn(container);
    return container.includes(asString(item));
  }
  if (isDict(container)) return container.get(asKey(item)) !== undefined;
  return position(items(container), defined(item)) >= 0;
}

/** `subject[key]`, undefined if it is not there. */
export function member(subject: Data, key: Data): Data {
  if (subject instanceof Undefined) return subject;
  if (key instanceof Undefined) return key;
  let found: Data | undefined;
  if (isDict(subject)) found = subject.get(asKey(key));
  else if (typeof key === 'number' && Array.isArray(subject)) found = subject.at(key);
  else if (typeof key === 'number' && typeof subject === 'string') found = [...subject].at(key);
  if (found !== undefined) return found;
  return new Undefined(`the ${typeName(subject)} has no such item`, isKey(key) ? str(key) : undefined);
}

export function slice(subject: Data, start: Data, stop: Data, stride: Data): Data {
  if (typeof subject !== 'string' && !Array.isArray(subject)) throw mismatch('a list or text', subject);
  const all = items(subject);
  const step = stride === null ? 1 : asInteger(stride);
  if (step === 0) throw new TemplateError('the step of a slice cannot be zero');
  const [low, high] = step > 0 ? [0, all.length] : [-1, all.length - 1];
  const clamp = (at: number): number => Math.max(low, Math.min(high, at < 0 ? at + all.length : at));
  const from = start === null ? (step > 0 ? low : high) : clamp(asInteger(start));
  const to = stop === null ? (step > 0 ? high : low) : clamp(asInteger(stop));
  const taken: Data[] = [];
  for (let at = from; step > 0 ? at < to : at > to; at += step) taken.push(all[at] ?? null);
  spend(taken.length);
  return typeof subject === 'string' ? taken.join('') : taken;
}

export function exactly(integer: number): number {
  if (!Number.isSafeInteger(integer)) throw new TemplateError('the number is too large to keep exactly');
  return integer + 0;
}

function arithmetic(a: Data, b: Data, compute: (x: number, y: number) => number): Data {
  const result = compute(asNumber(a), asNumber(b));
  return isFloat(a) || isFloat(b) || Math.abs(result) % 1 > 0 ? float(result) : exactly(result);
}

function divisor(value: Data): Data {
  if (asNumber(value) === 0) throw new TemplateError('division by zero');
  return value;
}

export function add(a: Data, b: Data): Data {
  if (typeof a === 'string') return joined([a, asString(b)], '');
  if (!Array.isArray(a)) return arithmetic(a, b, (x, y) => x + y);
  if (!Array.isArray(b)) throw mismatch('a list to add to a list', b);
  spend(a.length + b.length);
  return [...a, ...b];
}

function multiply(a: Data, b: Data): Data {
  if (typeof a === 'string') return repeated(a, asInteger(b));
  if (Array.isArray(a)) {
    const length = a.length * Math.max(0, asInteger(b));
    spend(length);
    return Array.from({ length }, (_item, index) => a[index % a.length] ?? null);
  }
  return typeof b === 'string' || Array.isArray(b) ? multiply(b, asInteger(a)) : arithmetic(a, b, (x, y) => x * y);
}

const remainder = (x: number, y: number): number => (x % y !== 0 && x < 0 !== y < 0 ? (x % y) + y : x % y);

export const OPERATORS = table<(a: Data, b: Data) => Data>({
  '+': add,
  '-': (a, b) => arithmetic(a, b, (x, y) => x - y),
  '*': multiply,
  '/': (a, b) => float(asNumber(a) / asNumber(divisor(b))),
  '//': (a, b) => arithmetic(a, divisor(b), (x, y) => Math.floor(x / y)),
  '%': (a, b) => (typeof a === 'string' ? percentFormat(a, b) : arithmetic(a, divisor(b), remainder)),
  '**': (a, b) => arithmetic(a, b, (x, y) => x ** y),
  '~': (a, b) => joined([str(a), str(b)], ''),
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  '<': (a, b) => compare(a, b) < 0,
  '<=': (a, b) => compare(a, b) <= 0,
  '>': (a, b) => compare(a, b) > 0,
  '>=': (a, b) => compare(a, b) >= 0,
  in: (a, b) => contains(b, a),
  'not in': (a, b) => !contains(b, a),
});
