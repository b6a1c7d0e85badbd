import { constant, ExpressionParser } from './expression-parser.ts';
import { tokenize } from './lexer.ts';
import type { Statement, Target } from './syntax.ts';
import { TemplateError } from './values.ts';

class Parser extends ExpressionParser {
  /** Statements up to one of the closing tags, whose name is left to be read. */
  body(...closers: string[]): Statement[] {
    const body: Statement[] = [];
    while (this.at < this.tokens.length) {
      const { kind, text } = this.peek();
      this.at++;
      if (kind === 'text') body.push({ kind: 'output', value: constant(text) });
      else if (text === '{{') body.push(this.closed({ kind: 'output', value: this.tuple() }));
      else if (closers.some((closer) => this.sees(closer))) return body;
      else body.push(this.statement());
    }
    if (closers.length > 0) throw new TemplateError(`{% ${closers.at(-1)} %} is missing`);
    return body;
  }

  private closed<const T>(result: T): T {
    if (this.peek().kind !== 'end') throw this.unexpected('the end of the tag');
    this.at++;
    return result;
  }

  private statement(): Statement {
    if (this.accept('if')) return this.conditional();
    if (this.accept('for')) return this.loop();
    if (this.accept('set')) return this.assignment();
    throw new TemplateError('this tag is out of place, or is not one of if, for, set and raw', this.name());
  }

  private otherwise(closer: string): Statement[] {
    const body = this.accept('else') ? this.closed(true) && this.body(closer) : [];
    this.expect(closer);
    return this.closed(body);
  }

  private conditional(): Statement {
    const condition = this.closed(this.tuple());
    const body = this.body('elif', 'else', 'endif');
    const otherwise = this.accept('elif') ? [this.conditional()] : this.otherwise('endif');
    return { kind: 'if', condition, body, otherwise };
  }

  private loop(): Statement {
    const target = this.target();
    this.expect('in');
    const over = this.tuple(() => this.or());
    const condition = this.closed(this.accept('if') ? this.expression() : undefined);
    return {
      kind: 'for',
      target,
      over,
      condition,
      body: this.body('else', 'endfor'),
      otherwise: this.otherwise('endfor'),
    };
  }

  private assignment(): Statement {
    const target = this.target();
    const attribute = this.accept('.') ? this.name() : undefined;
    if (this.accept('=')) return { kind: 'set', target, attribute, value: this.closed(this.tuple()) };
    const value = this.closed(true) && this.body('endset');
    this.expect('endset');
    return this.closed({ kind: 'set', target, attribute, value });
  }

  private target(): Target {
    const one = (): Target => {
      if (!this.accept('(')) return this.name();
      const inner = this.target();
      this.expect(')');
      return inner;
    };
    const first = one();
    if (!this.sees(',')) return first;
    const all = [first];
    while (this.accept(',')) all.push(one());
    return all;
  }
}

export function parseTemplate(source: string): Statement[] {
  if (source.startsWith('#jinja2:')) throw new TemplateError('a #jinja2: header is not supported');
  return new Parser(tokenize(source)).body();
}
