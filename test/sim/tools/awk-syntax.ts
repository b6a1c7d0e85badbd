import { NotSimulated } from '../program.ts';
import { remembered } from '../remembered.ts';
import { unescaped } from './options.ts';

/** `text` is a constant's value, or the name of a variable, an array or a function. */
export interface Term {
  kind: string;
  text: string;
  parts: Term[];
}

// A slash always begins a regular expression: no script divides.
const TOKEN = /"(?:\\.|[^"\\])*"|\/(?:\\.|[^/\\\n])*\/|\w+|&&|\|\||\+\+|[!<>=]=|!~|\S|\n/g;
/** From the loosest to the tightest. The empty one joins texts. */
const OPERATORS = [['||'], ['&&'], ['~', '!~'], ['<', '<=', '==', '!=', '>=', '>'], [''], ['+', '-']];
const UNKNOWN = /^(BEGIN|END|printf|while|do|in|delete|getline|exit|function|break|continue|length|OFS|ORS|RS)$/;

const term = (kind: string, ...parts: Term[]): Term => ({ kind, text: '', parts });
export const WHOLE_LINE = term('$', { ...term('number'), text: '0' });

/** A program, as the statement that is run for each line. */
export const parseAwk = remembered((source): Term => {
  const tokens: string[] = source.match(TOKEN) ?? [];
  const accept = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[0]!) ? tokens.shift() : undefined;
  const refuse = (): never => {
    throw new NotSimulated(`awk ${source}: at ${tokens.slice(0, 3).join(' ')}`);
  };
  const closed = <T>(inner: T, closing: string): T => (accept(closing) ? inner : refuse());
  const skipEnds = (): void => {
    while (accept(';', '\n'));
  };

  function primary(): Term {
    const text = tokens.shift() ?? refuse();
    if (text === '(') return closed(expression(), ')');
    if (text === '$') return term('$', primary());
    if (/^"./s.test(text)) return { ...term('string'), text: unescaped(text.slice(1, -1)) };
    if (/^\/./.test(text)) return { ...term('regex'), text: text.slice(1, -1) };
    if (/^\d+$/.test(text)) return { ...term('number'), text };
    if (!/^\w+$/.test(text) || UNKNOWN.test(text)) refuse();
    if (accept('(')) return { ...term('call', ...closed(list(), ')')), text };
    return { ...term('variable', ...(accept('[') ? [closed(expression(), ']')] : [])), text };
  }

  function unary(): Term {
    if (accept('!')) return term('!', unary());
    const inner = primary();
    return accept('++') ? term('++', inner) : inner;
  }

  function binary(level: number): Term {
    const operators = OPERATORS[level];
    if (operators === undefined) return unary();
    let left = binary(level + 1);
    for (;;) {
      const joins = operators[0] === '' && /^(?!else$)[\w"$(]/.test(tokens[0] ?? '');
      const operator = joins ? 'join' : accept(...operators);
      if (operator === undefined) return left;
      left = term(operator, left, binary(level + 1));
    }
  }

  function expression(): Term {
    const left = binary(0);
    return accept('=') ? term('=', left, expression()) : left;
  }

  function list(): Term[] {
    return [expression(), ...(accept(',') ? list() : [])];
  }

  function statement(): Term {
    const keyword = accept('{', 'if', 'for', 'next', 'print');
    if (keyword === undefined) return expression();
    if (keyword === 'next') return term('next');
    if (keyword === 'print') return term('print', ...(/^[;}\n]/.test(tokens[0] ?? ';') ? [WHOLE_LINE] : list()));
    const parts: Term[] = [];
    if (keyword === '{') {
      for (skipEnds(); !accept('}'); skipEnds()) parts.push(statement());
      return term('block', ...parts);
    }
    closed(undefined, '(');
    for (const end of keyword === 'for' ? ';;)' : ')') parts.push(closed(expression(), end));
    parts.push(statement());
    skipEnds();
    return term(keyword, ...parts, ...(keyword === 'if' && accept('else') ? [statement()] : []));
  }

  const rules: Term[] = [];
  for (skipEnds(); tokens.length > 0; skipEnds()) {
    if (tokens[0] === '{') rules.push(statement());
    else rules.push(term('if', expression(), tokens[0] === '{' ? statement() : term('print', WHOLE_LINE)));
  }
  return term('block', ...rules);
});
