import type { Origin } from '../inventory.ts';

/** A Python value. Lists and maps that belong to a variable are frozen, since hosts share them. */
export type Data = Key | WholeFloat | Data[] | Dict | Undefined | Callable | Omitted;
export type Key = string | number | boolean | null;
export type Dict = Map<Key, Data> | LazyDict;
export type Keywords = ReadonlyMap<string, Data>;
export type Callable = (positional: Data[], keywords: Keywords) => Data;

/** Ansible's `omit`: the variable, key or item that holds it is left out. */
export class Omitted {
  readonly omitted = true;
}
export const OMIT = new Omitted();

/** Python prints `2.0` where JavaScript prints `2`. Every other float is a plain number. */
export class WholeFloat {
  constructor(readonly value: number) {}
}

/** A dictionary whose values are evaluated when they are read. */
export class LazyDict {
  constructor(
    readonly keys: () => Iterable<Key>,
    readonly get: (key: Key) => Data | undefined,
    /** It evaluates for whichever host is asking, so another host cannot reuse it. */
    readonly ofThisHost = false,
  ) {}
}

/** The variable whose template went wrong. */
export interface Site {
  variable: string;
  origin: Origin;
}

/** What a missing name evaluates to. It is an error only once something uses it. */
export class Undefined {
  constructor(
    readonly reason: string,
    /** Text from a value, which is dropped if the template has read a secret. */
    readonly detail?: string,
    readonly site?: Site,
  ) {}
}

export class TemplateError extends Error {
  override readonly name = 'TemplateError';

  constructor(
    reason: string,
    /** Text from a value, which is dropped if the template has read a secret. */
    readonly detail?: string,
    readonly site?: Site,
  ) {
    super(reason);
  }
}

export class UndefinedUse extends Error {
  override readonly name = 'UndefinedUse';

  constructor(readonly marker: Undefined) {
    super(marker.reason);
  }
}

/** Using an undefined value makes the whole result undefined, which a `default` further out can still replace. */
export function orUndefined(compute: () => Data): Data {
  try {
    return compute();
  } catch (error) {
    if (error instanceof UndefinedUse) return error.marker;
    throw error;
  }
}

export function defined(value: Data): Data {
  if (value instanceof Undefined) throw new UndefinedUse(value);
  return value;
}

export function float(value: number): number | WholeFloat {
  return Number.isInteger(value) ? new WholeFloat(value) : value;
}

export function isFloat(value: Data): boolean {
  return value instanceof WholeFloat || (typeof value === 'number' && !Number.isInteger(value));
}

export function isDict(value: unknown): value is Dict {
  return value instanceof Map || value instanceof LazyDict;
}

/** The number that Python would do arithmetic with, if there is one. */
export function numeric(value: Data): number | undefined {
  if (typeof value === 'number') return value;
  if (typeof value === 'boolean') return Number(value);
  return value instanceof WholeFloat ? value.value : undefined;
}

export function typeName(value: Data): string {
  if (value === null) return 'NoneType';
  if (typeof value === 'string') return 'str';
  if (typeof value === 'boolean') return 'bool';
  if (numeric(value) !== undefined) return isFloat(value) ? 'float' : 'int';
  if (Array.isArray(value)) return 'list';
  if (isDict(value)) return 'dict';
  return typeof value === 'function' ? 'function' : 'undefined';
}

export function mismatch(expected: string, value: Data): TemplateError {
  return new TemplateError(`expected ${expected}, not ${typeName(defined(value))}`);
}

export function asNumber(value: Data): number {
  const number = numeric(value);
  if (number === undefined) throw mismatch('a number', value);
  return number;
}

export function asInteger(value: Data): number {
  if (isFloat(value)) throw mismatch('a whole number', value);
  return asNumber(value);
}

export function asString(value: Data): string {
  if (typeof value !== 'string') throw mismatch('text', value);
  return value;
}

export function asDict(value: Data): Dict {
  if (!isDict(value)) throw mismatch('a dictionary', value);
  return value;
}

export function isKey(value: unknown): value is Key {
  return value === null || typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
}

export function asKey(value: Data): Key {
  if (value instanceof WholeFloat) return value.value;
  if (!isKey(value)) throw mismatch('text or a number as a key', value);
  return value;
}

export function entries(dict: Dict): [Key, Data][] {
  return dict instanceof Map ? [...dict] : [...dict.keys()].map((key) => [key, dict.get(key) ?? null]);
}

/** What a `for` loop over the value would see. */
export function items(value: Data): Data[] {
  if (Array.isArray(value)) return value;
  if (typeof value === 'string') return [...value];
  if (isDict(value)) return [...value.keys()];
  throw mismatch('a list', value);
}

export function truthy(value: Data): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (isDict(value)) return value.keys()[Symbol.iterator]().next().done !== true;
  return value instanceof WholeFloat ? value.value !== 0 : Boolean(defined(value));
}

/** Binds Python's positional and keyword arguments to names. A name that was not given is `undefined`. */
export function bind(names: readonly string[], positional: Data[], keywords: Keywords): (Data | undefined)[] {
  if (positional.length > names.length) throw new TemplateError(`expected at most ${names.length} arguments`);
  if (keywords.size === 0) return positional;
  for (const name of keywords.keys()) {
    if (!names.includes(name)) throw new TemplateError(`the argument ${name} is not supported`);
  }
  return names.map((name, index) => (index < positional.length ? positional[index] : keywords.get(name)));
}

/** A filter, test or method: something applied to a subject. */
export type Operation<Subject = Data> = (subject: Subject, positional: Data[], keywords: Keywords) => Data;

/** An operation with named parameters, given as in `'width first blank'`. */
export function taking<Subject = Data>(
  parameters: string,
  run: (subject: Subject, ...rest: (Data | undefined)[]) => Data,
): Operation<Subject> {
  const names = parameters.split(' ').filter(Boolean);
  return (subject, positional, keywords) => run(subject, ...bind(names, positional, keywords));
}

/** A table that a template's names can be looked up in without reaching a prototype. */
export function table<T>(members: Record<string, T>): ReadonlyMap<string, T> {
  return new Map(Object.entries(members));
}
