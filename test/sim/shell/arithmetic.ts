import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';
import { Failure, Fatal, type Shell } from './shell.ts';

type Operator = [precedence: number, apply: (a: bigint, b: bigint) => bigint | boolean];

const OPERATORS = new Map<string | undefined, Operator>([
  ['||', [1, (a, b) => a !== 0n || b !== 0n]],
  ['&&', [2, (a, b) => a !== 0n && b !== 0n]],
  ['==', [3, (a, b) => a === b]],
  ['!=', [3, (a, b) => a !== b]],
  ['<', [4, (a, b) => a < b]],
  ['<=', [4, (a, b) => a <= b]],
  ['>', [4, (a, b) => a > b]],
  ['>=', [4, (a, b) => a >= b]],
  ['+', [5, (a, b) => a + b]],
  ['-', [5, (a, b) => a - b]],
  ['*', [6, (a, b) => a * b]],
  ['/', [6, (a, b) => a / b]],
  ['%', [6, (a, b) => a % b]],
]);

export function calculate(shell: Shell, expression: Bytes): bigint {
  if (/^[1-9]\d{0,17}$/.test(expression)) return BigInt(expression);
  const tokens: string[] = expression.match(/\w+|\+\+|--|&&|\|\||[-+*<>=!]=|\S/g) ?? [];
  const unknown = (): never => {
    throw new NotSimulated(`bash: ((${expression}))`);
  };
  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[0] ?? '') ? tokens.shift() : undefined;

  // Where `live` is false, `&&` or `||` has decided already, and nothing may change or fail.
  const read = (name: string, live: boolean): bigint => {
    const text = live ? shell.text(name) : '';
    if (text === undefined && shell.options.has('nounset')) throw new Fatal(`${name}: unbound variable`);
    return calculate(shell, text ?? '');
  };
  const store = (name: string, value: bigint, live: boolean): bigint => {
    if (live) shell.set(name, String(value));
    return value;
  };
  const apply = (operator: string, a: bigint, b: bigint): bigint => {
    if (b === 0n && '/%'.includes(operator)) throw new Failure(`${expression}: division by 0`);
    return BigInt.asIntN(64, BigInt((OPERATORS.get(operator) ?? unknown())[1](a, b)));
  };

  function variable(name: string, live: boolean): bigint {
    if (!/^[A-Za-z_]/.test(name)) unknown();
    const operator = take('++', '--', '=', '+=', '-=', '*=');
    if (operator === '=') return store(name, binary(1, live), live);
    const value = read(name, live);
    if (operator === undefined) return value;
    if (operator.endsWith('=')) return store(name, apply(operator.charAt(0), value, binary(1, live)), live);
    store(name, apply(operator.charAt(0), value, 1n), live);
    return value;
  }

  function operand(live: boolean): bigint {
    const token = tokens.shift();
    if (token === undefined) throw new Failure(`${expression}: syntax error: operand expected`);
    if (/^(0x[\da-f]+|[1-9]\d*)$/i.test(token)) return BigInt.asIntN(64, BigInt(token));
    if (/^0[0-7]*$/.test(token)) return BigInt(`0o${token}`);
    if (token === '!') return BigInt(operand(live) === 0n);
    if (token === '-' || token === '+') return apply(token, 0n, operand(live));
    if (token === '++' || token === '--') {
      const name = tokens.shift() ?? unknown();
      return store(name, apply(token.charAt(0), read(name, live), 1n), live);
    }
    if (token !== '(') return variable(token, live);
    const inner = binary(1, live);
    return take(')') ? inner : unknown();
  }

  function binary(weakest: number, live: boolean): bigint {
    for (let left = operand(live); ;) {
      const precedence = OPERATORS.get(tokens[0])?.[0] ?? 0;
      if (precedence < weakest) return left;
      const operator = tokens.shift() ?? '';
      const decided = operator === (left === 0n ? '&&' : '||');
      const right = binary(precedence + 1, live && !decided);
      if (live) left = apply(operator, left, right);
    }
  }

  const result = tokens.length === 0 ? 0n : binary(1, true);
  return tokens.length === 0 ? result : unknown();
}
