import { ADDRESS_TESTS } from './address-filters.ts';
import { contains, OPERATORS } from './operators.ts';
import { applying } from './plugins.ts';
import { str } from './printing.ts';
import { matches } from './regex.ts';
import { asNumber, isDict, isFloat, items, numeric, table, taking, truthy, typeName, Undefined } from './values.ts';
import type { Data, Operation } from './values.ts';
import { isVersion } from './versions.ts';

const plain = (test: (value: Data) => boolean): Operation => taking('', test);
const operator = (symbol: string): Operation =>
  taking('other', (value, other = null) => OPERATORS.get(symbol)?.(value, other) ?? false);
const isCollection = plain((value) => typeof value === 'string' || Array.isArray(value) || isDict(value));
const isSubset = (part: Data, whole: Data = null): boolean => items(part).every((item) => contains(items(whole), item));
const version = taking('version operator strict version_type', isVersion);

export function regexFlags(ignorecase: Data = false, multiline: Data = false): string {
  return (truthy(ignorecase) ? 'i' : '') + (truthy(multiline) ? 'm' : '');
}

function regexTest(usualType: string): Operation {
  return taking(
    'pattern ignorecase multiline match_type',
    (value, pattern = '', ignorecase, multiline, type = usualType) => {
      const source = type === 'fullmatch' ? `(?:${str(pattern)})\\Z` : str(pattern);
      return matches(source, str(value), regexFlags(ignorecase, multiline) + (type === 'search' ? '' : 'y')).length > 0;
    },
  );
}

function isTruthy(value: Data, convert: Data = false): boolean {
  return truthy(convert) && typeof value === 'string' && /^(n|no|off|0|false|f)$/i.test(value.trim())
    ? false
    : truthy(value);
}

const COMPARISONS = {
  '==': 'eq equalto',
  '!=': 'ne',
  '<': 'lt lessthan',
  '<=': 'le',
  '>': 'gt greaterthan',
  '>=': 'ge',
};

const TESTS = table<Operation>({
  ...Object.fromEntries(
    Object.entries(COMPARISONS).flatMap(([symbol, names]) =>
      [symbol, ...names.split(' ')].map((name) => [name, operator(symbol)]),
    ),
  ),
  ...ADDRESS_TESTS,
  in: operator('in'),
  defined: plain((value) => !(value instanceof Undefined)),
  undefined: plain((value) => value instanceof Undefined),
  none: plain((value) => value === null),
  true: plain((value) => value === true),
  false: plain((value) => value === false),
  boolean: plain((value) => typeof value === 'boolean'),
  string: plain((value) => typeof value === 'string'),
  number: plain((value) => numeric(value) !== undefined),
  integer: plain((value) => typeName(value) === 'int'),
  float: plain(isFloat),
  mapping: plain(isDict),
  iterable: isCollection,
  sequence: isCollection,
  lower: plain((value) => str(value) === str(value).toLowerCase() && str(value) !== str(value).toUpperCase()),
  upper: plain((value) => str(value) === str(value).toUpperCase() && str(value) !== str(value).toLowerCase()),
  even: plain((value) => asNumber(value) % 2 === 0),
  odd: plain((value) => Math.abs(asNumber(value) % 2) === 1),
  divisibleby: taking('num', (value, by = null) => asNumber(value) % asNumber(by) === 0),
  sameas: taking('other', (value, other) => value === other),
  match: regexTest('match'),
  search: regexTest('search'),
  regex: regexTest('search'),
  version,
  version_compare: version,
  truthy: taking('convert_bool', isTruthy),
  falsy: taking('convert_bool', (value, convert) => !isTruthy(value, convert)),
  subset: taking('b', isSubset),
  superset: taking('b', (whole, part = null) => isSubset(part, whole)),
  contains: taking('value', (container, item = null) => contains(container, item)),
  any: plain((value) => items(value).some(truthy)),
  all: plain((value) => items(value).every(truthy)),
  abs: plain((value) => str(value).startsWith('/')),
});

export const applyTest = applying('test', TESTS, ['defined', 'undefined']);
