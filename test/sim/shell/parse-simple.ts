/** Reads simple commands, with their assignments and redirections. */
import type { Bytes } from '../disk.ts';
import { expandBraces } from './braces.ts';
import { detached } from './scanner.ts';
import type { Assignment, Redirection, Simple, Word } from './syntax.ts';
import { PLAIN, WordParser } from './words.ts';

const DECLARES = /(?:local|declare|export)[ \t]/y;
const REDIRECTION = /(?:\d+|\{\w+\})?(?:<<<|<<-?|<>|[<>]&|>>|>\||[<>](?!\())|&>>?/y;

export abstract class SimpleParser extends WordParser {
  /** Here-documents whose text begins on the next line. */
  #awaited: Redirection[] = [];

  abstract document(text: Bytes): Word;

  /** Blanks and line breaks. */
  lines(): void {
    for (this.blanks(); this.skip('\n'); this.blanks()) {
      while (this.#awaited.length > 0) this.#readDocument(this.#awaited.shift() ?? this.fail());
    }
  }

  requiredWord(plain = PLAIN.word): Word {
    this.blanks();
    const word = this.word(plain);
    return word.length > 0 ? word : this.fail('a word is missing');
  }

  /** Up to the first thing that is not a word. `space` skips what may stand between two. */
  words(space: () => void): Word[] {
    const words: Word[] = [];
    for (;;) {
      space();
      const word = this.word();
      if (word.length === 0) return words;
      words.push(...expandBraces(word));
    }
  }

  simple(): Simple {
    const simple: Simple = { kind: 'simple', assignments: [], words: [], declared: [], redirections: [] };
    const start = this.at;
    const declares = this.sees(DECLARES);
    for (;;) {
      this.redirections(simple.redirections);
      const assignment = declares || simple.words.length === 0 ? this.#assignment() : undefined;
      if (assignment) {
        (declares ? simple.declared : simple.assignments).push(assignment);
        continue;
      }
      const word = this.word();
      if (word.length === 0) return this.at > start ? simple : this.fail('a command is missing');
      simple.words.push(...expandBraces(word));
    }
  }

  redirections(found: Redirection[] = []): Redirection[] {
    for (;;) {
      this.blanks();
      const text = this.next === "'" ? undefined : this.take(REDIRECTION);
      if (text === undefined) return found;
      const operator = text.slice(text.search(/[<>&]/));
      const before = text.slice(0, -operator.length);
      const usual = operator.startsWith('<') ? 0 : 1;
      const fd = before.startsWith('{') ? before.slice(1, -1) : before === '' ? usual : Number(before);
      const redirection = { fd, operator, target: this.requiredWord() };
      if (operator === '<<' || operator === '<<-') this.#awaited.push(redirection);
      found.push(redirection);
    }
  }

  #assignment(): Assignment | undefined {
    const name = this.take(/[A-Za-z_]\w*(?=(?:\[[^\]\n]*\])?\+?=)/y);
    if (name === undefined) return undefined;
    const index = this.skip('[') ? this.word(PLAIN.index) : undefined;
    const appends = this.take(/\]?\+?=/y)?.includes('+') ?? this.fail();
    if (!this.skip('(')) return { name, index, appends, value: this.word() };
    const items = this.words(() => (this.lines(), this.next === '[' && this.fail()));
    this.expect(')');
    return { name, appends, value: [], items };
  }

  #readDocument(redirection: Redirection): void {
    const { target, operator } = redirection;
    const end = target.map((part) => (part.kind === 'text' ? part.text : this.fail())).join('');
    let text = '';
    while (this.next !== '') {
      const whole = this.take(/[^\n]*\n?/y) ?? '';
      const line = operator === '<<-' ? whole.replace(/^\t+/, '') : whole;
      if (line === end || line === `${end}\n`) break;
      text += line;
    }
    const literal = target.some((part) => part.quoted);
    redirection.target = literal ? [{ kind: 'text', quoted: true, text: detached(text) }] : this.document(text);
  }
}
