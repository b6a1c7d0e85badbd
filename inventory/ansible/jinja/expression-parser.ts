import type { Token } from './lexer.ts';
import type { Arguments, Expression } from './syntax.ts';
import { float, table, TemplateError } from './values.ts';
import type { Data } from './values.ts';

const CONSTANTS = table<Data>({ true: true, True: true, false: false, False: false, none: null, None: null });
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>=', 'in'];
/** From the loosest to the tightest. Unlike Python's, Jinja's `**` groups from the left. */
const ARITHMETIC = [['+', '-'], ['~'], ['*', '/', '//', '%'], ['**']];
const END: Token = { kind: 'end', text: '' };

export const constant = (value: Data): Expression => ({ kind: 'constant', value });

export class ExpressionParser {
  protected at = 0;

  constructor(protected readonly tokens: Token[]) {}

  protected peek(ahead = 0): Token {
    return this.tokens[this.at + ahead] ?? END;
  }

  protected sees(word: string, ahead = 0): boolean {
    const { kind, text } = this.peek(ahead);
    return text === word && (kind === 'name' || kind === 'symbol');
  }

  protected accept(...words: string[]): string | undefined {
    const word = words.find((candidate) => this.sees(candidate));
    if (word !== undefined) this.at++;
    return word;
  }

  protected unexpected(wanted: string): TemplateError {
    const { kind, text } = this.peek();
    if (kind === 'end') return new TemplateError(`expected ${wanted} before the end`);
    return new TemplateError(`expected ${wanted}, but found ${kind === 'symbol' ? text : `some other ${kind}`}`);
  }

  protected expect(word: string): void {
    if (!this.accept(word)) throw this.unexpected(word);
  }

  protected name(): string {
    if (this.peek().kind !== 'name') throw this.unexpected('a name');
    return this.tokens[this.at++]?.text ?? '';
  }

  /** An expression, or several with commas between them. */
  protected tuple(one = (): Expression => this.expression()): Expression {
    const first = one();
    if (!this.sees(',')) return first;
    const items = [first];
    while (this.accept(',') && this.peek().kind !== 'end' && !this.sees(')')) items.push(one());
    return { kind: 'list', items };
  }

  protected expression(): Expression {
    let yes = this.or();
    while (this.accept('if')) {
      const condition = this.or();
      yes = { kind: 'choice', condition, yes, no: this.accept('else') ? this.expression() : undefined };
    }
    return yes;
  }

  protected or(): Expression {
    let left = this.and();
    while (this.accept('or')) left = { kind: 'or', left, right: this.and() };
    return left;
  }

  private and(): Expression {
    let left = this.not();
    while (this.accept('and')) left = { kind: 'and', left, right: this.not() };
    return left;
  }

  private not(): Expression {
    return this.accept('not') ? { kind: 'not', operand: this.not() } : this.comparison();
  }

  private comparison(): Expression {
    let left = this.arithmetic(0);
    let chain: Expression | undefined;
    for (;;) {
      const negated = this.sees('in', 1) && this.accept('not');
      const operator = this.accept(...COMPARISONS);
      if (operator === undefined) return chain ?? left;
      const right = this.arithmetic(0);
      const link: Expression = { kind: 'binary', operator: negated ? 'not in' : operator, left, right };
      chain = chain === undefined ? link : { kind: 'and', left: chain, right: link };
      left = right;
    }
  }

  private arithmetic(level: number): Expression {
    const operators = ARITHMETIC[level];
    if (operators === undefined) return this.filtered(this.signed());
    let left = this.arithmetic(level + 1);
    for (let operator = this.accept(...operators); operator !== undefined; operator = this.accept(...operators)) {
      left = { kind: 'binary', operator, left, right: this.arithmetic(level + 1) };
    }
    return left;
  }

  private signed(): Expression {
    const operator = this.accept('-', '+');
    if (operator === undefined) return this.postfixed(this.primary());
    return { kind: 'binary', operator, left: constant(0), right: this.signed() };
  }

  private separated<T>(closing: string, one: () => T): T[] {
    const all: T[] = [];
    while (!this.accept(closing)) {
      all.push(one());
      if (!this.sees(closing) && !this.accept(',')) throw this.unexpected(`a comma or ${closing}`);
    }
    return all;
  }

  private primary(): Expression {
    const { kind, text } = this.peek();
    if (kind === 'name') {
      this.at++;
      return CONSTANTS.has(text) ? constant(CONSTANTS.get(text) ?? null) : { kind: 'name', name: text };
    }
    if (kind === 'string') {
      let whole = '';
      for (; this.peek().kind === 'string'; this.at++) whole += this.peek().text;
      return constant(whole);
    }
    if (kind === 'integer' || kind === 'float') {
      this.at++;
      const number = Number(text.replaceAll('_', ''));
      return constant(kind === 'float' ? float(number) : number);
    }
    if (this.accept('[')) return { kind: 'list', items: this.separated(']', () => this.expression()) };
    if (this.accept('{')) return { kind: 'dict', pairs: this.separated('}', () => this.pair()) };
    if (!this.accept('(')) throw this.unexpected('a value');
    const inner: Expression = this.sees(')') ? { kind: 'list', items: [] } : this.tuple();
    this.expect(')');
    return inner;
  }

  private pair(): [Expression, Expression] {
    const key = this.expression();
    this.expect(':');
    return [key, this.expression()];
  }

  private postfixed(subject: Expression): Expression {
    if (this.sees('(')) return this.postfixed({ kind: 'call', callee: subject, arguments: this.arguments() });
    if (this.accept('[')) return this.postfixed(this.subscript(subject));
    if (!this.accept('.')) return subject;
    if (this.peek().kind === 'integer') return this.postfixed({ kind: 'item', subject, key: this.primary() });
    return this.postfixed({ kind: 'attribute', subject, name: this.name() });
  }

  private subscript(subject: Expression): Expression {
    const bound = (): Expression => (this.sees(':') || this.sees(']') ? constant(null) : this.expression());
    const start = bound();
    if (this.accept(']')) return { kind: 'item', subject, key: start };
    this.expect(':');
    const stop = bound();
    const step = this.accept(':') ? bound() : constant(null);
    this.expect(']');
    return { kind: 'slice', subject, start, stop, step };
  }

  private arguments(): Arguments {
    const all: Arguments = { positional: [], keywords: [] };
    if (!this.accept('(')) return all;
    this.separated(')', () => {
      if (this.accept('*')) all.morePositional = this.expression();
      else if (this.accept('**')) all.moreKeywords = this.expression();
      else if (this.sees('=', 1)) all.keywords.push([this.keyword(), this.expression()]);
      else all.positional.push(this.expression());
    });
    return all;
  }

  private keyword(): string {
    const name = this.name();
    this.expect('=');
    return name;
  }

  private dottedName(): string {
    let name = this.name();
    while (this.accept('.')) name += `.${this.name()}`;
    return name;
  }

  private filtered(subject: Expression): Expression {
    if (this.accept('|')) {
      return this.filtered({ kind: 'filter', subject, name: this.dottedName(), arguments: this.arguments() });
    }
    if (!this.accept('is')) return subject;
    const negated = this.accept('not');
    const test: Expression = { kind: 'test', subject, name: this.dottedName(), arguments: this.testArguments() };
    return this.filtered(negated ? { kind: 'not', operand: test } : test);
  }

  /** A test's one argument needs no brackets: `x is divisibleby 3`. */
  private testArguments(): Arguments {
    const { kind, text } = this.peek();
    const bare = kind === 'symbol' ? text === '[' || text === '{' : kind !== 'end';
    if (!bare || ['else', 'or', 'and', 'if'].some((word) => this.sees(word))) return this.arguments();
    return { positional: [this.postfixed(this.primary())], keywords: [] };
  }
}
