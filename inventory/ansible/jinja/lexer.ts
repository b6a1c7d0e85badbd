import { unescaped } from '../formats/python-string.ts';
import { TemplateError } from './values.ts';

export interface Token {
  kind: 'text' | 'name' | 'string' | 'integer' | 'float' | 'symbol' | 'end';
  text: string;
}

const OPENING = /\{([{%#])([-+]?)/g;
const RAW = /\s*raw\s*(?:-%\}\s*|%\})/y;
const END_OF_RAW = /\{%([-+]?)\s*endraw\s*(?:\+%\}|-%\}\s*|%\}\n?)/g;
// Ansible turns `trim_blocks` on, so a block or a comment takes the newline after it.
const END_OF_COMMENT = /\+#\}|-#\}\s*|#\}\n?/g;
const END_OF_BLOCK = /\+%\}|-%\}\s*|%\}\n?/y;
const END_OF_OUTPUT = /-\}\}\s*|\}\}/y;
const SPACE = /\s*/y;
const WORDS: [Token['kind'], RegExp][] = [
  ['float', /(?<!\.)\d+(?:_\d+)*(?:(?:\.\d+(?:_\d+)*)?e[+-]?\d+|\.\d+(?:_\d+)*)/iy],
  ['integer', /0b[01_]+|0o[0-7_]+|0x[\da-f_]+|[1-9](?:_?\d)*|0(?:_?0)*/iy],
  ['name', /[\p{L}_][\p{L}\p{N}_]*/uy],
  ['string', /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/sy],
  ['symbol', /\*\*|\/\/|[=!<>]=|[-+*/%~<>=.,:|()[\]{}]/y],
];

class Lexer {
  readonly tokens: Token[] = [];
  private at = 0;

  constructor(private readonly source: string) {
    while (this.at < source.length) this.textAndTag();
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.source);
    if (match !== null) this.at = pattern.lastIndex;
    return match;
  }

  private text(from: number, to: number, sign: string | undefined): void {
    const whole = this.source.slice(from, to);
    const text = sign === '-' ? whole.trimEnd() : whole;
    if (text !== '') this.tokens.push({ kind: 'text', text });
  }

  private textAndTag(): void {
    const from = this.at;
    const opening = this.take(OPENING);
    this.text(from, opening?.index ?? this.source.length, opening?.[2]);
    if (opening === null) this.at = this.source.length;
    else if (opening[1] === '{') this.tag('{{', END_OF_OUTPUT);
    else if (opening[1] === '#') this.comment();
    else if (this.take(RAW)) this.raw();
    else this.tag('{%', END_OF_BLOCK);
  }

  private comment(): void {
    if (!this.take(END_OF_COMMENT)) throw new TemplateError('a comment is never closed with #}');
  }

  private raw(): void {
    const from = this.at;
    const end = this.take(END_OF_RAW);
    if (end === null) throw new TemplateError('raw has no endraw');
    this.text(from, end.index, end[1]);
  }

  private tag(opening: string, closing: RegExp): void {
    this.tokens.push({ kind: 'symbol', text: opening });
    let depth = 0;
    while (this.take(SPACE) && !(depth <= 0 && this.take(closing))) {
      if (this.at >= this.source.length) throw new TemplateError(`${opening} is never closed`);
      const token = this.word();
      if (token.kind === 'symbol' && '([{'.includes(token.text)) depth++;
      if (token.kind === 'symbol' && ')]}'.includes(token.text)) depth--;
      // Ansible keeps the backslashes of strings between {{ and }}, so that regular expressions need no doubling.
      if (token.kind === 'string' && opening === '{%') token.text = unescaped(token.text);
      this.tokens.push(token);
    }
    this.tokens.push({ kind: 'end', text: '' });
  }

  private word(): Token {
    for (const [kind, pattern] of WORDS) {
      const text = this.take(pattern)?.[0];
      if (text !== undefined) return { kind, text: kind === 'string' ? text.slice(1, -1) : text };
    }
    throw new TemplateError('unexpected character', this.source.charAt(this.at));
  }
}

export function tokenize(source: string): Token[] {
  return new Lexer(source.replace(/\r\n?/g, '\n').replace(/\n$/, '')).tokens;
}
