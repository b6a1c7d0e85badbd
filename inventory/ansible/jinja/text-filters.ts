import { posix } from 'node:path';
import { expandHome } from '../files.ts';
import { unescaped } from '../formats/python-string.ts';
import { joined, repeated } from './limits.ts';
import { capitalized, lines, replaced, split, stripped } from './methods.ts';
import { percentFormat, str } from './printing.ts';
import { escapeRegex, matches } from './regex.ts';
import { regexFlags } from './tests.ts';
import { asInteger, asString, items, taking, TemplateError, truthy } from './values.ts';
import type { Data, Key, Operation } from './values.ts';

const ofText = (change: (text: string) => Data): Operation => taking('', (value) => change(str(value)));
const ofPath = (change: (path: string) => Data): Operation => taking('', (value) => change(asString(value)));

function group(match: RegExpExecArray, name: string): string | null {
  const exists = /^\d+$/.test(name) ? Number(name) < match.length : name in (match.groups ?? {});
  if (!exists) throw new TemplateError('the regular expression has no such group', name);
  return (/^\d+$/.test(name) ? match[Number(name)] : match.groups?.[name]) ?? null;
}

function expanded(replacement: string, match: RegExpExecArray): string {
  const pieces = replacement.split(/(\\g<\w+>|\\[1-9]\d?|\\.)/s).map((piece, index) => {
    if (index % 2 === 0) return piece;
    const name = /^\\(?:g<(\w+)>|([1-9]\d?))$/.exec(piece);
    return name === null ? unescaped(piece) : (group(match, name[1] ?? name[2] ?? '') ?? '');
  });
  return joined(pieces, '');
}

const regexReplace = taking(
  'pattern replacement ignorecase multiline count',
  (value, pattern = '', replacement = '', ignorecase, multiline, count = 0) => {
    const text = str(value);
    const pieces: string[] = [];
    let at = 0;
    for (const match of matches(asString(pattern), text, regexFlags(ignorecase, multiline)).slice(
      0,
      asInteger(count) || undefined,
    )) {
      pieces.push(text.slice(at, match.index), expanded(asString(replacement), match));
      at = match.index + match[0].length;
    }
    return joined([...pieces, text.slice(at)], '');
  },
);

const regexSearch: Operation = (value, [pattern = null, ...wanted], keywords) => {
  const [match] = matches(
    asString(pattern),
    str(value),
    regexFlags(keywords.get('ignorecase'), keywords.get('multiline')),
  );
  if (match === undefined) return null;
  if (wanted.length === 0) return match[0];
  return wanted.map((reference) => group(match, asString(reference).replace(/^\\(g<)?|>$/g, '')));
};

function urlParts(url: string): Map<Key, Data> {
  const [, scheme = '', netloc = '', path = '', query = '', fragment = ''] =
    /^(?:([a-z][a-z\d+.-]*):)?(?:\/\/([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is.exec(url) ?? [];
  const [, username = null, password = null, bracketed, name, port] =
    /^(?:([^:]*)(?::(.*))?@)?(?:\[(.*)\]|([^:@]*))(?::(\d*))?$/s.exec(netloc) ?? [];
  const hostname = (bracketed ?? name)?.toLowerCase() || null;
  const parts = { fragment, hostname, netloc, password, path, port: port ? Number(port) : null, query };
  return new Map(Object.entries({ ...parts, scheme: scheme.toLowerCase(), username }));
}

export const TEXT_FILTERS: Record<string, Operation> = {
  string: ofText((text) => text),
  safe: taking('', (value) => value),
  lower: ofText((text) => text.toLowerCase()),
  upper: ofText((text) => text.toUpperCase()),
  capitalize: ofText(capitalized),
  title: ofText((text) => text.replace(/[^-\s({[<]+/g, capitalized)),
  trim: taking('chars', (value, characters = null) => stripped(str(value), characters, 'both')),
  split: taking('sep maxsplit', (value, separator, most) => split(asString(value), separator, most)),
  replace: taking('old new count', (value, old = null, replacement = null, count = null) =>
    replaced(str(value), str(old), str(replacement), asInteger(count ?? -1)),
  ),
  format: (value, positional, keywords) =>
    percentFormat(str(value), keywords.size > 0 ? new Map(keywords) : positional),
  indent: taking('width first blank', (value, width = 4, first = false, blank = false) => {
    const margin = typeof width === 'string' ? width : repeated(' ', asInteger(width));
    const indents = (line: string, index: number): boolean =>
      index === 0 ? truthy(first) : line !== '' || truthy(blank);
    return joined(
      lines(`${asString(value)}\n`).map((line, index) => (indents(line, index) ? margin + line : line)),
      '\n',
    );
  }),
  quote: taking('', (value) => {
    const text = str(value ?? '');
    return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
  }),
  regex_replace: regexReplace,
  regex_search: regexSearch,
  regex_escape: ofText(escapeRegex),
  regex_findall: taking('regex multiline ignorecase', (value, pattern = null, multiline, ignorecase) =>
    matches(asString(pattern), str(value), regexFlags(ignorecase, multiline)).map(([whole, ...groups]) =>
      groups.length > 1 ? groups.map((text) => text ?? '') : groups.length === 1 ? (groups[0] ?? '') : whole,
    ),
  ),
  basename: ofPath((path) => path.slice(path.lastIndexOf('/') + 1)),
  dirname: ofPath((path) => {
    const head = path.slice(0, path.lastIndexOf('/') + 1);
    return stripped(head, '/', 'end') || head;
  }),
  splitext: ofPath((path) => [path.slice(0, path.length - posix.extname(path).length), posix.extname(path)]),
  normpath: ofPath((path) => posix.normalize(path).replace(/(?<=.)\/$/, '')),
  expanduser: ofPath(expandHome),
  path_join: taking('', (parts) =>
    (typeof parts === 'string' ? [parts] : items(parts).map(asString)).reduce((path, part) => {
      if (part.startsWith('/') || path === '') return part;
      return path.endsWith('/') ? path + part : `${path}/${part}`;
    }, ''),
  ),
  urlsplit: taking('query', (url, query = '') => {
    const parts = urlParts(asString(url));
    if (query !== '' && !parts.has(str(query))) throw new TemplateError('a URL has no such part', str(query));
    return query === '' ? parts : (parts.get(str(query)) ?? null);
  }),
};
