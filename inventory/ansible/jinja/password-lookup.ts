import { randomInt, randomUUID } from 'node:crypto';
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isForgotten } from '../../disk.ts';
import { codeOf, expandHome } from '../files.ts';
import { keyValues } from '../formats/key-values.ts';
import { str } from './printing.ts';
import { table, TemplateError } from './values.ts';
import type { Data, Keywords } from './values.ts';

const MAX_LENGTH = 4096;
const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const ALPHABETS = table({
  ascii_lowercase: LOWER,
  ascii_uppercase: LOWER.toUpperCase(),
  ascii_letters: LOWER + LOWER.toUpperCase(),
  digits: '0123456789',
  octdigits: '01234567',
  hexdigits: '0123456789abcdefABCDEF',
  punctuation: '!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~',
});

function generate(length: Data = 20, chars: Data = ['ascii_letters', 'digits', '.,:-_']): string {
  const names = Array.isArray(chars)
    ? chars.map(str)
    : [...str(chars).split(','), str(chars).includes(',,') ? ',' : ''];
  const alphabet = [...names.map((name) => ALPHABETS.get(name) ?? name).join('')].filter((one) => !`"'`.includes(one));
  const count = Number(str(length));
  if (!Number.isInteger(count) || count < 1 || count > MAX_LENGTH || alphabet.length === 0) {
    throw new TemplateError(`the password lookup needs some characters, and a length from 1 to ${MAX_LENGTH}`);
  }
  return Array.from({ length: count }, () => alphabet[randomInt(alphabet.length)]).join('');
}

/** A link appears whole or not at all, and never replaces a file: two readers at once agree on one password. */
function create(path: string, password: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}`;
  try {
    writeFileSync(draft, `${password}\n`, { mode: 0o600, flag: 'wx', flush: true });
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The password in the file that the term names, which is made first if it is not there. */
export function keptPassword(term: string, keywords: Keywords, directory: string): string {
  const [start = '', ...rest] = term.split(' ');
  const inline = keyValues(rest.join(' '));
  if (inline === undefined) throw new TemplateError('the password lookup has an unbalanced quote');
  const options = new Map<string, Data>([...keywords, ...inline.pairs]);
  const unknown = [...options.keys()].find((name) => name !== 'length' && name !== 'chars');
  if (unknown !== undefined) throw new TemplateError('the password lookup supports only length and chars', unknown);
  const path = resolve(directory, expandHome([start, ...inline.words].join(' ')));
  const lost = (cause: string): TemplateError =>
    new TemplateError(
      `the password lookup cannot keep its file (${cause}), so each run would have a new password`,
      path,
    );
  let content: string;
  try {
    if (!existsSync(path) && isForgotten(path)) throw lost('commit that file, or set the variable in a vault');
    if (!existsSync(path)) create(path, generate(options.get('length'), options.get('chars')));
    if (!statSync(path).isFile()) throw lost('not a regular file');
    content = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw error instanceof TemplateError ? error : lost(codeOf(error));
  }
  return content.trimEnd().replace(/ salt=\S*( ident=\S*)?$/, '');
}
