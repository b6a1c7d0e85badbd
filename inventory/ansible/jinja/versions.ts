import semver from 'semver';
import { compare } from './operators.ts';
import { str } from './printing.ts';
import { table, TemplateError, truthy } from './values.ts';
import type { Data } from './values.ts';

const ORDERS = table({
  '==': [0],
  '=': [0],
  eq: [0],
  '<': [-1],
  lt: [-1],
  '<=': [-1, 0],
  le: [-1, 0],
  '>': [1],
  gt: [1],
  '>=': [0, 1],
  ge: [0, 1],
  '!=': [-1, 1],
  '<>': [-1, 1],
  ne: [-1, 1],
});

/** The parts of distutils' `LooseVersion`. */
export function looseVersion(text: string): Data[] {
  const parts = text.split(/(\d+|[a-z]+|\.)/).filter((part) => part !== '' && part !== '.');
  return parts.map((part) => (/^\d+$/.test(part) ? Number(part) : part));
}

function strictVersion(text: string): Data[] {
  const parts = /^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$/.exec(text);
  if (parts === null) throw new TemplateError('this is not a strict version', text);
  const [, major, minor, patch = 0, stage = 'final', number = 0] = parts;
  return [Number(major), Number(minor), Number(patch), stage, Number(number)];
}

function semanticVersion(text: string): string {
  if (!/^\d/.test(text) || semver.valid(text) === null) throw new TemplateError('this is not a semantic version', text);
  return text;
}

function order(a: string, b: string, kind: string): number {
  if (kind === 'loose') return compare(looseVersion(a), looseVersion(b));
  if (kind === 'strict') return compare(strictVersion(a), strictVersion(b));
  if (kind === 'semver' || kind === 'semantic') return semver.compare(semanticVersion(a), semanticVersion(b));
  throw new TemplateError('this version_type is not supported', kind);
}

export function isVersion(
  value: Data,
  other: Data = '',
  operator: Data = 'eq',
  strict: Data = null,
  kind: Data = null,
): boolean {
  const accepted = ORDERS.get(str(operator));
  if (accepted === undefined) throw new TemplateError('this is not an operator for versions', str(operator));
  if (!truthy(value) || !truthy(other)) throw new TemplateError('a version cannot be empty');
  return accepted.includes(Math.sign(order(str(value), str(other), truthy(strict) ? 'strict' : str(kind ?? 'loose'))));
}
