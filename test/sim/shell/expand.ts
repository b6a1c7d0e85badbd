/** Turns words into text, patterns and arguments. Most need no waiting, and then no promise is made. */
import type { Bytes } from '../disk.ts';
import { calculate } from './arithmetic.ts';
import { outputOf } from './interpret.ts';
import { type Found, lookUp, operate, required } from './parameters.ts';
import { glob, literal } from './patterns.ts';
import type { Shell } from './shell.ts';
import { Stream } from './streams.ts';
import type { Parameter, Part, Word } from './syntax.ts';

/** `loose` text came from an unquoted expansion, and is split. A `gap` stands between the items of a list. */
interface Piece {
  kind: 'quoted' | 'bare' | 'loose' | 'gap';
  text: Bytes;
}

export type Soon<T> = T | Promise<T>;

export const separators = (shell: Shell): Bytes => shell.text('IFS') ?? ' \t\n';

function addValue(shell: Shell, { quoted, name, index }: Parameter, value: Found, pieces: Piece[]): void {
  const kind = quoted ? 'quoted' : 'loose';
  if (typeof value === 'string') pieces.push({ kind, text: value });
  else if (quoted && (name === '*' || index === '*'))
    pieces.push({ kind, text: value.join(separators(shell).charAt(0)) });
  else {
    for (const [position, text] of value.entries()) {
      if (position > 0) pieces.push({ kind: 'gap', text: ' ' });
      pieces.push({ kind, text });
    }
  }
}

async function addSlowly(shell: Shell, part: Exclude<Part, { kind: 'text' }>, pieces: Piece[]): Promise<void> {
  const kind = part.quoted ? 'quoted' : 'loose';
  if (part.kind === 'arithmetic')
    pieces.push({ kind, text: String(calculate(shell, await textOf(shell, part.expression))) });
  else if (part.kind === 'output') {
    const { text, status } = await outputOf(shell, part.body);
    shell.status = shell.substitutionStatus = status;
    let end = text.length;
    while (text[end - 1] === '\n') end--;
    pieces.push({ kind, text: text.slice(0, end).replaceAll('\0', '') });
  } else if (part.kind === 'process') {
    const { text } = await outputOf(shell, part.body, true);
    const fd = shell.fds.vacant(63, -1);
    shell.fds.set(fd, new Stream('pipe', text));
    shell.lent.push(fd);
    pieces.push({ kind, text: `/dev/fd/${fd}` });
  } else {
    const value = await operate(shell, part);
    if (typeof value === 'string' || !('word' in value)) return addValue(shell, part, value, pieces);
    if (value.word.length === 0) pieces.push({ kind, text: '' });
    for (const piece of await piecesOf(shell, value.word))
      pieces.push(piece.kind === 'bare' ? { ...piece, kind } : piece);
  }
}

function piecesOf(shell: Shell, word: Word, pieces: Piece[] = []): Soon<Piece[]> {
  let done = 0;
  for (const part of word) {
    done++;
    if (part.kind === 'text') pieces.push({ kind: part.quoted ? 'quoted' : 'bare', text: part.text });
    else if (part.kind === 'parameter' && part.operator === undefined && typeof part.index !== 'object')
      addValue(shell, part, required(shell, part, lookUp(shell, part)), pieces);
    else return addSlowly(shell, part, pieces).then(() => piecesOf(shell, word.slice(done), pieces));
  }
  return pieces;
}

export function after<T, U>(value: Soon<T>, next: (value: T) => Soon<U>): Soon<U> {
  return value instanceof Promise ? value.then(next) : next(value);
}

const asText = (pieces: Piece[]): Bytes => pieces.reduce((all, { text }) => all + text, '');
const asPattern = (pieces: Piece[]): Bytes =>
  pieces.reduce((all, { kind, text }) => all + (kind === 'quoted' ? literal(text) : text), '');

export const textOf = (shell: Shell, word: Word): Soon<Bytes> => after(piecesOf(shell, word), asText);
export const patternOf = (shell: Shell, word: Word): Soon<Bytes> => after(piecesOf(shell, word), asPattern);

function addField(shell: Shell, field: Piece[], fields: Bytes[]): void {
  if (field.length === 0) return;
  const wild = field.some(({ kind, text }) => kind !== 'quoted' && /[*?[]/.test(text)) && !shell.options.has('noglob');
  const paths = wild ? glob(shell, asPattern(field)) : undefined;
  if (paths && (paths.length > 0 || shell.options.has('nullglob'))) fields.push(...paths);
  else fields.push(asText(field));
}

/** Matches one separator, with the blanks around it. */
export function separatorPattern(ifs: Bytes): RegExp {
  if (ifs === ' \t\n') return /[ \t\n]+/;
  const [blank, other] = [`[${ifs.replace(/[^ \t\n]/g, '')}]`, `[${literal(ifs.replace(/[ \t\n]/g, ''))}]`];
  return new RegExp(`${blank}*${other}${blank}*|${blank}+`);
}

function addFields(shell: Shell, pieces: Piece[], fields: Bytes[]): void {
  let field: Piece[] = [];
  const end = (): void => {
    addField(shell, field, fields);
    field = [];
  };
  for (const piece of pieces) {
    if (piece.kind === 'gap') end();
    else if (piece.kind !== 'loose') field.push(piece);
    else {
      const parts = piece.text.split(new RegExp(`(${separatorPattern(separators(shell)).source})`));
      for (const [position, text] of parts.entries()) {
        const separates = position % 2 === 1;
        // Only a separator that is not blank ends an empty field.
        if (separates && text.trim() !== '') field.push({ kind: 'quoted', text: '' });
        if (separates) end();
        else if (text !== '') field.push({ kind: 'bare', text });
      }
    }
  }
  end();
}

export function fieldsOf(shell: Shell, words: Word[], fields: Bytes[] = []): Soon<Bytes[]> {
  let done = 0;
  for (const word of words) {
    done++;
    const only = word.length === 1 ? word[0] : undefined;
    if (only?.kind === 'text' && (only.quoted || !/[*?[]/.test(only.text))) {
      fields.push(only.text);
      continue;
    }
    const pieces = piecesOf(shell, word);
    if (pieces instanceof Promise)
      return pieces.then((all) => (addFields(shell, all, fields), fieldsOf(shell, words.slice(done), fields)));
    addFields(shell, pieces, fields);
  }
  return fields;
}
