/** Reads lists and compound commands. */
import type { Bytes } from '../disk.ts';
import { SimpleParser } from './parse-simple.ts';
import type { Command, Condition, Word } from './syntax.ts';
import { PLAIN } from './words.ts';

const OPENING = /(?:if|while|until|for|case|select|function|time|coproc|\{|\[\[)(?=[\s;(]|$)|\(\(?/y;
const CLOSING = /(?:then|elif|else|fi|do|done|esac|\})(?=[\s;&|<>()]|$)|\)|;;|$/y;

export function parse(source: Bytes): Command {
  const parser = new Parser(source);
  const script = parser.list();
  return parser.next === '' ? script : parser.fail();
}

class Parser extends SimpleParser {
  document(text: Bytes): Word {
    return new Parser(text).word(PLAIN.document, true);
  }

  list(): Command {
    const commands: Command[] = [];
    for (this.lines(); !this.sees(CLOSING); this.lines()) {
      const body = this.#chain();
      const end = this.take(/;(?!;)|&/y);
      if (end === undefined && this.next !== '\n' && !this.sees(CLOSING)) this.fail();
      commands.push(end === '&' ? { kind: 'background', body } : body);
    }
    return commands.length === 1 && commands[0] ? commands[0] : { kind: 'list', commands };
  }

  /** A list that bash does not let be empty, and the word that ends it. */
  #body(end = ''): Command {
    const body = this.list();
    if (body.kind === 'list' && body.commands.length === 0) this.fail('a command is missing');
    this.expect(end);
    return body;
  }

  #chain(): Command {
    for (let left = this.#pipeline(); ;) {
      const kind = this.skip('&&') ? '&&' : this.skip('||') ? '||' : undefined;
      if (kind === undefined) return left;
      this.lines();
      left = { kind, left, right: this.#pipeline() };
    }
  }

  #pipeline(): Command {
    if (this.skip('! ')) return { kind: 'not', body: this.#pipeline() };
    const first = this.#command();
    const stages = [first];
    while (this.next === '|' && this.take(/\|(?!\|)/y)) {
      this.lines();
      stages.push(this.#command());
    }
    return stages.length === 1 ? first : { kind: 'pipeline', stages };
  }

  #command(): Command {
    this.blanks();
    const opening = this.take(OPENING);
    if (opening !== undefined) {
      const body = this.#compound(opening);
      const redirections = this.redirections();
      return redirections.length > 0 ? { kind: 'redirected', body, redirections } : body;
    }
    const name = this.take(/[\w-]+(?= *\(\))/y);
    if (name === undefined) return this.simple();
    this.take(/ *\(\)/y);
    this.lines();
    return { kind: 'function', name, body: this.#command() };
  }

  #compound(opening: string): Command {
    switch (opening) {
      case '{':
        return this.#body('}');
      case '(':
        return { kind: 'subshell', body: this.#body(')') };
      case '((':
        return { kind: 'arithmetic', expression: this.arithmetic() };
      case '[[':
        return { kind: 'condition', condition: this.#conditionUpTo(']]') };
      case 'if':
        return this.#if();
      case 'while':
      case 'until':
        return { kind: opening, condition: this.#body('do'), body: this.#body('done') };
      case 'for':
        return this.#for();
      case 'case':
        return this.#case();
      default:
        return this.fail(`"${opening}" is not simulated`);
    }
  }

  #if(): Command {
    const branch = { kind: 'if', condition: this.#body('then'), body: this.#body() } as const;
    if (this.skip('elif')) return { ...branch, otherwise: this.#if() };
    if (this.skip('else')) return { ...branch, otherwise: this.#body('fi') };
    this.expect('fi');
    return branch;
  }

  #for(): Command {
    this.blanks();
    const name = this.take(/\w+/y) ?? this.fail();
    this.lines();
    const words: Word[] = this.skip('in')
      ? this.words(() => this.blanks())
      : [[{ kind: 'parameter', quoted: true, name: '@', operands: [] }]];
    this.skip(';');
    this.lines();
    this.expect('do');
    return { kind: 'for', name, words, body: this.#body('done') };
  }

  #case(): Command {
    const subject = this.requiredWord();
    const arms = [];
    this.lines();
    this.expect('in');
    for (this.lines(); !this.skip('esac'); this.lines()) {
      this.skip('(');
      const patterns = [this.requiredWord()];
      for (this.blanks(); this.skip('|'); this.blanks()) patterns.push(this.requiredWord());
      arms.push({ patterns, body: (this.expect(')'), this.list()) });
      this.skip(';;');
    }
    return { kind: 'case', subject, arms };
  }

  #conditionUpTo(end: string): Condition {
    const condition = this.#joined('||');
    this.expect(end);
    return condition;
  }

  #joined(kind: '&&' | '||'): Condition {
    const left = kind === '||' ? this.#joined('&&') : this.#term();
    this.lines();
    return this.skip(kind) ? { kind, left, right: this.#joined(kind) } : left;
  }

  #term(): Condition {
    this.lines();
    if (this.skip('! ')) return { kind: 'not', inner: this.#term() };
    if (this.skip('(')) return this.#conditionUpTo(')');
    const unary = this.take(/-[a-zA-Z](?= )/y);
    const left = this.requiredWord();
    this.blanks();
    const operator = unary ? undefined : this.take(/(?:[=!]=|=~|[=<>]|-[a-z]{2})(?= )/y);
    if (operator === undefined) return { kind: 'unary', operator: unary ?? '-n', operand: left };
    return { kind: 'binary', operator, left, right: this.requiredWord(operator === '=~' ? PLAIN.regex : PLAIN.word) };
  }
}
