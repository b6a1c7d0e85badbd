import { asKey, float, isKey, WholeFloat } from '../jinja/values.ts';
import { integer, MAX_NESTING, Template, textOrTemplate } from '../written.ts';
import type { Written, WrittenMap } from '../written.ts';
import { unescaped } from './python-string.ts';

const DIGITS = String.raw`\d(?:_?\d)*`;
const FLOAT = new RegExp(
  String.raw`(?:${DIGITS}\.(?:${DIGITS})?|\.${DIGITS})(?:e[+-]?${DIGITS})?|${DIGITS}e[+-]?${DIGITS}`,
  'iy',
);
const INTEGER = /0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|[1-9](?:_?\d)*|0(?:_?0)*/iy;
const STRING =
  /(r|u|b|br|rb)?(?:'''((?:[^\\]|\\.)*?)'''|"""((?:[^\\]|\\.)*?)"""|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")/iy;
const WORD = /True|False|None/y;
const SPACE = /[ \t]*(?:#.*)?/y;

/** Each method gives `undefined` when the text is not a literal. */
class Reader {
  private at = 0;

  constructor(private readonly text: string) {}

  whole(): Written | undefined {
    const first = this.value(0);
    if (first === undefined) return undefined;
    return this.accept('') ? first : this.accept(',') ? this.sequence('', [first], 0) : undefined;
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    if (pattern !== SPACE) this.take(SPACE);
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match !== null) this.at = pattern.lastIndex;
    return match;
  }

  /** The empty mark stands for the end of the text. */
  private accept(mark: string): boolean {
    this.take(SPACE);
    if (this.text.charAt(this.at) !== mark) return false;
    this.at += mark.length;
    return true;
  }

  private value(depth: number): Written | undefined {
    if (depth > MAX_NESTING) return undefined;
    if (this.accept('[')) return this.sequence(']', [], depth + 1);
    if (this.accept('{')) return this.braces(depth + 1);
    if (this.accept('(')) {
      if (this.accept(')')) return [];
      const first = this.value(depth + 1);
      if (first === undefined || this.accept(')')) return first;
      return this.accept(',') ? this.sequence(')', [first], depth + 1) : undefined;
    }
    const word = this.take(WORD)?.[0];
    if (word !== undefined) return word === 'None' ? null : word === 'True';
    return this.strings() ?? this.number();
  }

  private strings(): Written | undefined {
    let text: string | undefined;
    for (let match = this.take(STRING); match !== null; match = this.take(STRING)) {
      const body = match[2] ?? match[3] ?? match[4] ?? match[5] ?? '';
      text = (text ?? '') + (/r/i.test(match[1] ?? '') ? body : unescaped(body));
    }
    return text === undefined ? undefined : textOrTemplate(text);
  }

  private number(): Written | undefined {
    const sign = this.accept('-') ? -1 : 1;
    if (sign > 0) this.accept('+');
    const fraction = this.take(FLOAT)?.[0];
    if (fraction !== undefined) return float(sign * Number(fraction.replaceAll('_', '')));
    const whole = this.take(INTEGER)?.[0];
    return whole === undefined ? undefined : integer(BigInt(sign) * BigInt(whole.replaceAll('_', '')));
  }

  private sequence(closing: string, items: Written[], depth: number): Written[] | undefined {
    while (!this.accept(closing)) {
      const item = this.value(depth);
      if (item === undefined) return undefined;
      items.push(item);
      if (!this.accept(',')) return this.accept(closing) ? items : undefined;
    }
    return items;
  }

  private braces(depth: number): Written | undefined {
    const map: WrittenMap = new Map();
    while (!this.accept('}')) {
      const first = this.value(depth);
      const key = first instanceof Template ? first.source : first;
      if (!isKey(key) && !(key instanceof WholeFloat)) return undefined;
      if (!this.accept(':')) return map.size === 0 ? this.set(key, depth) : undefined;
      const value = this.value(depth);
      if (value === undefined) return undefined;
      map.set(asKey(key), value);
      if (!this.accept(',')) return this.accept('}') ? map : undefined;
    }
    return map;
  }

  private set(first: Written, depth: number): Written | undefined {
    if (this.accept('}')) return [first];
    const items = this.accept(',') ? this.sequence('}', [first], depth) : undefined;
    return items && [...new Set(items)];
  }
}

/** Types an INI value: a Python literal if it is one, else text. So `True` is a boolean, and `true` is not. */
export function iniValue(text: string): Written {
  const value = /^\s*([-+.\d'"[({]|True|False|None|[rub]{1,2}['"])/i.test(text) ? new Reader(text).whole() : undefined;
  return value === undefined ? textOrTemplate(text) : value;
}
