import { plainScalar } from '../formats/yaml-scalar.ts';
import { joined, repeated, spendText } from './limits.ts';
import { compare } from './operators.ts';
import { str } from './printing.ts';
import { entries, isDict, items } from './values.ts';
import type { Data, Dict, Key } from './values.ts';

export interface YamlStyle {
  indent: number;
  sortKeys: boolean;
  /** `leaves` puts brackets round only those collections that hold no others. */
  flow: boolean | 'leaves';
}

const isCollection = (value: Data): value is Data[] | Dict => Array.isArray(value) || isDict(value);

function scalar(value: Data, inFlow: boolean): string {
  if (typeof value !== 'string') return value === null || typeof value === 'boolean' ? String(value) : str(value);
  spendText(value.length);
  if (/\p{Cc}/u.test(value)) return JSON.stringify(value);
  const special = /^([\s#,[\]{}&*!|>'"%@`]|[-?:]( |$)|---|\.\.\.|\d{4}-\d\d-\d\d|(<<|=)$)|:( |$)| #| $/.test(value);
  const plain = !special && plainScalar(value) === value && !(inFlow && /[,?[\]{}:]/.test(value));
  return plain ? value : `'${value.replaceAll("'", "''")}'`;
}

function pairsOf(map: Dict, style: YamlStyle): [Key, Data][] {
  return style.sortKeys ? entries(map).sort(([a], [b]) => compare(a, b)) : entries(map);
}

function flow(value: Data, style: YamlStyle): string {
  if (Array.isArray(value))
    return `[${joined(
      value.map((item) => flow(item, style)),
      ', ',
    )}]`;
  if (!isDict(value)) return scalar(value, true);
  return `{${joined(
    pairsOf(value, style).map(([key, item]) => `${scalar(key, true)}: ${flow(item, style)}`),
    ', ',
  )}}`;
}

function isBlock(value: Data, style: YamlStyle): value is Data[] | Dict {
  if (!isCollection(value) || items(value).length === 0 || style.flow === true) return false;
  return (
    style.flow === false || (Array.isArray(value) ? value : entries(value).map(([, item]) => item)).some(isCollection)
  );
}

function block(value: Data, style: YamlStyle, margin: string): string {
  if (!isBlock(value, style)) return typeof value === 'string' ? scalar(value, false) : flow(value, style);
  const deeper = margin + repeated(' ', style.indent);
  if (Array.isArray(value)) {
    return joined(
      value.map((item) => '-'.padEnd(style.indent) + block(item, style, deeper)),
      margin,
    );
  }
  const lines = pairsOf(value, style).map(([key, item]) => {
    const inner = Array.isArray(item) ? margin : deeper;
    return `${scalar(key, false)}:${isBlock(item, style) ? inner : ' '}${block(item, style, inner)}`;
  });
  return joined(lines, margin);
}

/** Lays a value out as PyYAML does, but never folds a long line, and writes text of several lines with `\n`. */
export function dumpYaml(value: Data, style: YamlStyle): string {
  return `${block(value, { ...style, indent: style.indent > 1 && style.indent < 10 ? style.indent : 2 }, '\n')}\n`;
}
