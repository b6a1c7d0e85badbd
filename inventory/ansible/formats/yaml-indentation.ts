import { CST, Lexer } from 'yaml';

/** Each repair reads the text again, so this bounds the work on a large file. */
const MAX_CHARACTERS_READ = 20_000_000;
const PIECE = /"[^"\\]*(?:\\.[^"\\]*)*"|(?<!\w)(?:'[^']*')+|(?<=\s)#[^\n]*|[[\]{}]/gs;
const MARKERS = [CST.DOCUMENT, CST.SCALAR, CST.FLOW_END];

/** Where the first bracket or quote opens that the lexer gives up on. */
function firstCutOff(text: string): number | undefined {
  const open: number[] = [];
  let [at, plain] = [0, false];
  for (const token of new Lexer().lex(text)) {
    if (token === CST.FLOW_END) return open[0];
    if (!plain && /^["']/.test(token) && (token.length < 2 || token.at(-1) !== token[0])) return open[0] ?? at;
    if (!plain && (token === '[' || token === '{')) open.push(at);
    if (!plain && (token === ']' || token === '}')) open.pop();
    plain = token === CST.SCALAR;
    if (!MARKERS.includes(token)) at += token.length;
  }
  return undefined;
}

function endOf(text: string, start: number): number | undefined {
  let depth = 0;
  for (const { 0: piece, index } of text.slice(start).matchAll(PIECE)) {
    if (depth === 0 && index > 0) return undefined;
    if (piece === '[' || piece === '{') depth++;
    if (piece === ']' || piece === '}') depth--;
    if (depth === 0) return start + index + piece.length;
  }
  return undefined;
}

/**
 * Inside brackets or quotes PyYAML takes any indentation, where the YAML standard wants more than the key has.
 * Indenting those lines changes neither a value nor a line number.
 */
export function indentContinuations(original: string): string {
  let text = original;
  for (let done = -1, read = 0; read < MAX_CHARACTERS_READ; read += text.length) {
    const start = firstCutOff(text);
    const end = start === undefined || start <= done ? undefined : endOf(text, start);
    if (start === undefined || end === undefined) break;
    const margin = ' '.repeat(Math.min(start - text.lastIndexOf('\n', start), 200));
    text = text.slice(0, start) + text.slice(start, end).replaceAll('\n', `\n${margin}`) + text.slice(end);
    done = start;
  }
  return text;
}
