import { joined, repeated, spend, spendText } from './limits.ts';
import { asNumber, defined, entries, isDict, isFloat, numeric, TemplateError } from './values.ts';
import type { Data, Keywords } from './values.ts';

const ESCAPES = new Map([
  ['\\', '\\\\'],
  ['\n', '\\n'],
  ['\r', '\\r'],
  ['\t', '\\t'],
]);

const twoDigitExponent = (text: string): string => text.replace(/e([+-])(\d)$/, 'e$10$2');

function floatText(value: number): string {
  if (Number.isNaN(value)) return 'nan';
  if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return twoDigitExponent(value.toExponential());
  return Number.isInteger(value) ? `${value}.0` : String(value);
}

function quoted(text: string): string {
  spendText(text.length);
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const escaped = text.replace(
    /[\\\p{Cc}]/gu,
    (character) => ESCAPES.get(character) ?? `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`,
  );
  return quote + escaped.replaceAll(quote, `\\${quote}`) + quote;
}

/** Python's `repr`. */
export function repr(value: Data): string {
  return typeof value === 'string' ? quoted(value) : str(value);
}

/** Python's `str`. */
export function str(value: Data): string {
  if (typeof value === 'string') return value;
  spend(1);
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  const number = numeric(value);
  if (number !== undefined) return isFloat(value) ? floatText(number) : String(number);
  if (Array.isArray(value)) return `[${joined(value.map(repr), ', ')}]`;
  if (isDict(value)) {
    const pairs = entries(value).map(([key, inner]) => `${repr(key)}: ${repr(inner)}`);
    return `{${joined(pairs, ', ')}}`;
  }
  defined(value);
  throw new TemplateError(`${typeof value === 'function' ? 'a method that was not called' : 'omit'} cannot be text`);
}

/** Rounds as Python does: an exact half goes to the even digit. */
export function fixed(value: number, digits: number): string {
  if (digits > 60) throw new TemplateError('the precision is too large');
  const exact = value.toFixed(100);
  const cut = exact.indexOf('.') + 1 + digits;
  const kept = exact.slice(0, cut).replace(/\.$/, '');
  return /^50*$/.test(exact.slice(cut)) && /[02468]$/.test(kept) ? kept : value.toFixed(digits);
}

function converted(value: Data, type: string, precision: number | undefined): string {
  const radix = { d: 10, i: 10, x: 16, X: 16, o: 8, b: 2 }[type];
  if (radix !== undefined) {
    const digits = Math.trunc(asNumber(value)).toString(radix);
    return type === 'X' ? digits.toUpperCase() : digits;
  }
  if (type === 'f') return fixed(asNumber(value), precision ?? 6);
  if (type === 's' || type === 'r') return (type === 's' ? str(value) : repr(value)).slice(0, precision);
  throw new TemplateError('this kind of format is not supported', type);
}

export function padded(text: string, width: number, align: string, fill = ' '): string {
  const missing = width - [...text].length;
  if (align === '<') return text + repeated(fill, missing);
  if (align === '>') return repeated(fill, missing) + text;
  if (align === '^') return repeated(fill, Math.floor(missing / 2)) + text + repeated(fill, Math.ceil(missing / 2));
  return text.replace(/^[+-]?/, (sign) => sign + repeated(fill, missing));
}

const optional = (digits: string | undefined): number | undefined => (digits === undefined ? undefined : +digits);

/** Python's `text % values`. */
export function percentFormat(text: string, values: Data): string {
  const queue = Array.isArray(values) ? [...values] : [values];
  const result = text.replace(
    /%(?:\((\w+)\))?([-+0]*)(\d*)(?:\.(\d+))?(.?)/gs,
    (_all, name: string | undefined, flags: string, width: string, precision: string | undefined, type: string) => {
      if (type === '%') return '%';
      const value = name !== undefined && isDict(values) ? values.get(name) : queue.shift();
      if (value === undefined) throw new TemplateError('the format has too few values');
      const isText = type === 's' || type === 'r';
      const sign = !isText && flags.includes('+') && asNumber(value) >= 0 ? '+' : '';
      const body = sign + converted(value, type, optional(precision));
      spendText(body.length);
      if (flags.includes('-')) return padded(body, +width, '<');
      return flags.includes('0') && !isText ? padded(body, +width, '=', '0') : padded(body, +width, '>');
    },
  );
  if (queue.length > 0 && !isDict(values)) throw new TemplateError('the format has too many values');
  return result;
}

/** Python's `text.format(...)`, without its access to attributes. */
export function braceFormat(text: string, positional: Data[], keywords: Keywords): string {
  let next = 0;
  return text.replace(/\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}/g, (all, name: string | undefined, spec: string = '') => {
    if (name === undefined) return all.charAt(0);
    const value = /^\d*$/.test(name) ? positional[name === '' ? next++ : +name] : keywords.get(name);
    const parts = /^(?:(.)?([<>^]))?(0)?(\d*)(?:\.(\d+))?([a-zX])?$/.exec(spec);
    if (value === undefined || parts === null) throw new TemplateError('the format cannot be filled', all);
    const [, fill, align, zero, width = '', precision, type = 's'] = parts;
    const natural = typeof value === 'string' ? '<' : zero ? '=' : '>';
    const body = converted(value, type, optional(precision));
    spendText(body.length);
    return padded(body, +width, align ?? natural, fill ?? zero ?? ' ');
  });
}
