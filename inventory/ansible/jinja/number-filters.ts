import { exactly } from './operators.ts';
import { fixed, str } from './printing.ts';
import { asInteger, asNumber, float, isFloat, numeric, taking, TemplateError } from './values.ts';
import type { Data, Operation } from './values.ts';

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const PREFIXES = new Map([
  [2, '0b'],
  [8, '0o'],
  [16, '0x'],
]);

const cleaned = (text: string): string => text.trim().replace(/(?<=\w)_(?=\w)/g, '');

function toFloat(value: Data): number | undefined {
  return typeof value === 'string' && DECIMAL.test(cleaned(value)) ? Number(cleaned(value)) : numeric(value);
}

function toInteger(value: Data, base: number): number | undefined {
  if (typeof value === 'string') {
    const text = cleaned(value)
      .toLowerCase()
      .replace(new RegExp(`^([+-]?)${PREFIXES.get(base) ?? ''}`), '$1');
    const digits = [...text.replace(/^[+-]/, '')];
    if (digits.length > 0 && digits.every((digit) => parseInt(digit, 36) < base)) return exactly(parseInt(text, base));
  }
  const number = toFloat(value);
  return number === undefined ? undefined : exactly(Math.trunc(number));
}

export const NUMBER_FILTERS: Record<string, Operation> = {
  int: taking('default base', (value, fallback = 0, base = 10) => toInteger(value, asInteger(base)) ?? fallback),
  float: taking('default', (value, fallback = float(0)) => {
    const number = toFloat(value);
    return number === undefined ? fallback : float(number);
  }),
  bool: taking('', (value) => (typeof value === 'string' ? /^(yes|on|true|1)$/i.test(value) : numeric(value) === 1)),
  abs: taking('', (value) => (isFloat(value) ? float(Math.abs(asNumber(value))) : Math.abs(asNumber(value)))),
  round: taking('precision method', (value, precision = 0, method = 'common') => {
    const [number, digits] = [asNumber(value), asInteger(precision)];
    if (method === 'ceil' || method === 'floor') return float(Math[method](number * 10 ** digits) / 10 ** digits);
    if (method !== 'common') throw new TemplateError('the method must be common, ceil or floor');
    const rounded =
      digits < 0 ? Number(fixed(number / 10 ** -digits, 0)) * 10 ** -digits : Number(fixed(number, digits));
    return isFloat(value) ? float(rounded) : rounded;
  }),
  pow: taking('y', (value, exponent = null) => float(asNumber(value) ** asNumber(exponent))),
  root: taking('base', (value, base = 2) => float(asNumber(value) ** (1 / asNumber(base)))),
  log: taking('base', (value, base = Math.E) =>
    float(base === 10 ? Math.log10(asNumber(value)) : Math.log(asNumber(value)) / Math.log(asNumber(base))),
  ),
  human_to_bytes: taking('', (value) => {
    const parts = /^(\d+(?:\.\d+)?|\.\d+) ?(?:B|([KMGTPkmgtp])|([KMGTP])B)?$/.exec(str(value).trim());
    if (parts === null) throw new TemplateError('this is not a size', str(value));
    const power = ' KMGTP'.indexOf((parts[2] ?? parts[3] ?? ' ').toUpperCase());
    return exactly(Number(fixed(Number(parts[1]) * 1024 ** power, 0)));
  }),
};
