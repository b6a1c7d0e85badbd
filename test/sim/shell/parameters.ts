/** The values of `$name` and `${…}`. */
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { calculate } from './arithmetic.ts';
import { patternOf, textOf } from './expand.ts';
import { matcher, translate } from './patterns.ts';
import { Fatal, type Shell } from './shell.ts';
import type { Parameter, Word } from './syntax.ts';

/** A list is what `$@` or `${name[@]}` gives. */
export type Found = Bytes | readonly Bytes[];

/** Job numbers stand in for process ids, above any that a host gives out. */
export const FIRST_JOB = 4_000_000;

function named(shell: Shell, name: string): Found | undefined {
  if (name >= 'A') return shell.text(name);
  if (name === '@' || name === '*') return shell.args;
  if (name === '#') return String(shell.args.length);
  if (name === '?') return String(shell.status);
  if (name === '$') return String(shell.run.pid);
  if (name === '!') return shell.jobs.map((job) => String(FIRST_JOB + job)).at(-1);
  if (name === '-') throw new NotSimulated('bash: $-');
  return name === '0' ? shell.name : shell.args[Number(name) - 1];
}

/** `key` is the text of an index other than `@` or `*`. */
export function lookUp(shell: Shell, { name, index, operator }: Parameter, key = ''): Found | undefined {
  if (index === undefined) return named(shell, name);
  const value = shell.value(name) ?? [];
  const items = typeof value === 'string' ? [value] : value;
  if (typeof index === 'string') return operator === 'keys' ? [...items.keys()].map(String) : [...items.values()];
  return 'get' in items ? items.get(key) : items.at(Number(calculate(shell, key)));
}

export function required(shell: Shell, { name }: Parameter, found: Found | undefined): Found {
  if (found === undefined && shell.options.has('nounset')) throw new Fatal(`${name}: unbound variable`);
  return found ?? '';
}

/** Gives a word where the operator chooses its operand, which keeps its own quoting. */
export async function operate(shell: Shell, parameter: Parameter): Promise<Found | { word: Word }> {
  const { name, index, operator = '', operands } = parameter;
  const [first = [], second] = operands;
  const found = lookUp(shell, parameter, typeof index === 'object' ? await textOf(shell, index) : '');

  if (/[-+=?]$/.test(operator)) {
    const isSet = typeof found === 'object' ? found.length > 0 : found !== undefined;
    const has = isSet && !(operator.startsWith(':') && String(found) === '');
    if (operator.endsWith('+')) return has ? { word: first } : '';
    if (has) return found ?? '';
    if (operator.endsWith('-')) return { word: first };
    const text = await textOf(shell, first);
    if (operator.endsWith('?')) throw new Fatal(`${name}: ${text || 'parameter null or not set'}`);
    shell.set(name, text);
    return text;
  }

  const value = required(shell, parameter, found);
  if (operator === '' || operator === 'keys') return value;
  if (operator === 'length') return String(value.length);
  if (operator === ':') {
    const whole = name === '@' || name === '*' ? [shell.name, ...shell.args] : value;
    const rest = whole.slice(Number(calculate(shell, await textOf(shell, first))));
    return second ? rest.slice(0, Number(calculate(shell, await textOf(shell, second)))) : rest;
  }
  const edit = editor(operator, await patternOf(shell, first), second ? await textOf(shell, second) : '');
  return typeof value === 'string' ? edit(value) : value.map(edit);
}

function editor(operator: string, pattern: Bytes, replacement: Bytes): (text: Bytes) => Bytes {
  if (operator === ',,') return (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  if (operator === '^^') return (text) => text.replace(/[a-z]+/g, (letters) => letters.toUpperCase());
  if (operator.startsWith('/')) {
    const sought = new RegExp(translate(pattern), operator === '//' ? 'gs' : 's');
    return (text) => text.replace(sought, (match) => match && replacement);
  }
  if (operator.startsWith('#')) {
    const prefix = new RegExp(`^${translate(pattern, operator === '#' ? '.*?' : '.*')}`, 's');
    return (text) => text.replace(prefix, '');
  }
  const suffix = matcher(pattern);
  return (text) => {
    for (let step = 0; step <= text.length; step++) {
      const start = operator === '%' ? text.length - step : step;
      if (suffix.test(text.slice(start))) return text.slice(0, start);
    }
    return text;
  };
}
