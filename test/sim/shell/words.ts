/** Reads one word: its quotes and expansions. */
import type { Bytes } from '../disk.ts';
import { unescaped } from './escapes.ts';
import { detached, Scanner } from './scanner.ts';
import type { Command, Parameter, Word } from './syntax.ts';

/** For each place where a word can stand, a run of characters that mean nothing there. */
export const PLAIN = {
  word: /[^ \t\n;&|<>()'"\\$`]+/y,
  operand: /[^}'"\\$`]+/y,
  offset: /[^:}'"\\$`]+/y,
  sought: /[^/}'"\\$`]+/y,
  index: /[^\]'"\\$`]+/y,
  regex: /(?:[^ \t\n'"\\$`]|\$(?![\w{(]))+/y,
  arithmetic: /[^()'"\\$`]+/y,
  quotes: /[^"\\$`]+/y,
  quotedOperand: /[^}"\\$`]+/y,
  document: /[^\\$`]+/y,
};

function addText(word: Word, text: Bytes, quoted: boolean): void {
  const last = word.at(-1);
  if (last?.kind === 'text' && last.quoted === quoted) last.text += text;
  else word.push({ kind: 'text', quoted, text });
}

export abstract class WordParser extends Scanner {
  abstract list(): Command;

  word(plain = PLAIN.word, quoted = false, word: Word = []): Word {
    for (;;) {
      const { next } = this;
      if (next === "'" && !quoted) addText(word, this.#singleQuoted(), true);
      else if (next === '"' && plain !== PLAIN.quotes && plain !== PLAIN.document) this.#doubleQuoted(word);
      else if (next === '\\') this.#escaped(word, quoted, plain);
      else if (next === '$') this.#dollar(word, quoted);
      else if (next === '`') this.fail('backquotes are not simulated');
      else if (next === '<' && plain === PLAIN.word && this.skip('<('))
        word.push({ kind: 'process', quoted: true, body: this.parenthesised() });
      else {
        const text = this.take(plain);
        if (text === undefined) return word;
        addText(word, text, quoted);
      }
    }
  }

  /** What follows an opening parenthesis. */
  parenthesised(): Command {
    const body = this.list();
    this.expect(')');
    return body;
  }

  /** What follows `((`. */
  arithmetic(): Word {
    const word: Word = [];
    for (let depth = 0; ; this.at++) {
      this.word(PLAIN.arithmetic, false, word);
      if (depth === 0 && this.skip('))')) return word;
      if (this.next === '') this.fail('"))" is missing');
      depth += this.next === '(' ? 1 : -1;
      addText(word, this.next, false);
    }
  }

  #singleQuoted(): Bytes {
    const end = this.source.indexOf("'", this.at + 1);
    if (end < 0) this.fail('a quote is not closed');
    const text = this.source.slice(this.at + 1, end);
    this.at = end + 1;
    return detached(text);
  }

  #doubleQuoted(word: Word): void {
    this.at++;
    if (this.next === '"') addText(word, '', true);
    this.word(PLAIN.quotes, true, word);
    this.expect('"');
  }

  #escaped(word: Word, quoted: boolean, plain: RegExp): void {
    const character = this.source.charAt(this.at + 1);
    this.at += 2;
    if (character === '\n') return;
    const special = !quoted || '$`\\'.includes(character) || (character === '"' && plain !== PLAIN.document);
    addText(word, special ? character : `\\${character}`, true);
  }

  #dollar(word: Word, quoted: boolean): void {
    this.at++;
    if (this.skip('((')) word.push({ kind: 'arithmetic', quoted, expression: this.arithmetic() });
    else if (this.skip('(')) word.push({ kind: 'output', quoted, body: this.parenthesised() });
    else if (this.skip('{')) word.push(this.#braced(quoted));
    else if (!quoted && this.next === "'") {
      const text = this.take(/'(?:[^'\\]|\\.)*'/sy) ?? this.fail('a quote is not closed');
      addText(word, unescaped(text.slice(1, -1), 'c'), true);
    } else {
      const name = this.take(/[A-Za-z_]\w*|[\d@*#?$!-]/y);
      if (name === undefined) addText(word, '$', quoted);
      else word.push({ kind: 'parameter', quoted, name, operands: [] });
    }
  }

  #braced(quoted: boolean): Parameter {
    const prefix = this.take(/[#!](?!})/y);
    const name = this.take(/\w+|[@*#?$!]/y) ?? this.fail();
    const parameter: Parameter = { kind: 'parameter', quoted, name, operands: [] };
    if (this.skip('[')) {
      parameter.index = this.skip('@') ? '@' : this.skip('*') ? '*' : this.word(PLAIN.index);
      this.expect(']');
    }
    if (prefix === '!' && typeof parameter.index !== 'string') this.fail('indirection is not simulated');
    if (prefix) parameter.operator = prefix === '#' ? 'length' : 'keys';
    else {
      parameter.operator = this.take(/:?[-+=?]|##?|%%?|\/\/?(?![#%])|:|,,|\^\^/y);
      parameter.operands = this.#operands(parameter);
    }
    this.expect('}');
    return parameter;
  }

  #operands({ operator, quoted }: Parameter): Word[] {
    if (operator === undefined) return [];
    if (operator === ':' || operator.startsWith('/')) {
      const first = this.word(operator === ':' ? PLAIN.offset : PLAIN.sought);
      return this.skip(operator.charAt(0)) ? [first, this.word(PLAIN.operand)] : [first];
    }
    // Quotes around the whole do not make a pattern literal.
    return [quoted && /[-+=?]/.test(operator) ? this.word(PLAIN.quotedOperand, true) : this.word(PLAIN.operand)];
  }
}
