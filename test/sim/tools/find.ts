import { posix } from 'node:path';
import type { Bytes, Inode } from '../disk.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { inodeOf, inside, removeOne, sizeOf } from './inodes.ts';
import { forEach, unescaped } from './options.ts';
import { extendedRegex, wildcard } from './patterns.ts';

interface Found {
  name: Bytes;
  /** The name without its starting point. */
  below: Bytes;
  inode: Inode;
}

type Test = (found: Found) => boolean;

interface Search {
  /** Any one of these, each with all of its tests. */
  alternatives: Test[][];
  least: number;
  most: number;
  contentsFirst: boolean;
  /** Those of `-exec … {} +`. */
  commands: { argv: Bytes[]; names: Bytes[] }[];
}

const DAY_MS = 86_400_000;

function amount(text: string, measure: (inode: Inode) => number): Test {
  const [, sign, figure] = /^([-+]?)(\d+)$/.exec(text) ?? [];
  if (figure === undefined) throw new NotSimulated(`find with the amount ${text}`);
  return ({ inode }) => Math.sign(measure(inode) - Number(figure)) === (sign ? Number(`${sign}1`) : 0);
}

function testOf(call: Call, word: string, next: () => Bytes): Test {
  if (word === '-empty') return ({ inode }) => (inode.kind === 'folder' ? inode.entries.size : sizeOf(inode)) === 0;
  const value = next();
  switch (word) {
    case '-name':
      return ({ name }) => wildcard(value).test(posix.basename(name));
    case '-path':
      return ({ name }) => wildcard(value).test(name);
    case '-regex':
      if (!call.args.includes('egrep')) break;
      return ({ name }) => extendedRegex(`^(${value})$`).test(name);
    case '-type':
      return ({ inode }) => inode.kind === { f: 'file', d: 'folder', l: 'link' }[value];
    case '-mtime':
      return amount(value, ({ mtime }) => Math.max(0, Math.floor((Date.now() - mtime) / DAY_MS)));
    case '-size':
      if (!value.endsWith('k')) break;
      return amount(value.slice(0, -1), (inode) => Math.ceil(sizeOf(inode) / 1024));
    case '-newer': {
      const { mtime } = inodeOf(call, value, false);
      return ({ inode }) => inode.mtime > mtime;
    }
  }
  throw new NotSimulated(`find ${word} ${value}`);
}

function parse(call: Call, words: Bytes[], fail: () => void): Search {
  const search: Search = { alternatives: [[]], least: 0, most: Infinity, contentsFirst: false, commands: [] };
  const next = (): Bytes => words.shift() ?? '';
  const add = (test: Test): unknown => search.alternatives.at(-1)!.push(test);
  const printing = (format: Bytes): Test => {
    if (/%[^pPf]/.test(format)) throw new NotSimulated(`find -printf ${format}`);
    return ({ name, below }) => {
      const fields: Record<string, Bytes> = { '%p': name, '%P': below, '%f': posix.basename(name) };
      call.out(format.replace(/%./g, (field) => fields[field]!));
      return true;
    };
  };
  const acts = words.some((word) => /^-(print.?|delete|exec)$/.test(word));
  while (words.length > 0) {
    const word = next();
    if (word === '-maxdepth') search.most = Number(next());
    else if (word === '-mindepth') search.least = Number(next());
    else if (word === '-depth') search.contentsFirst = true;
    else if (word === '-regextype') next();
    else if (word === '-o') search.alternatives.push([]);
    else if (word === '-print' || word === '-print0') add(printing(word === '-print' ? '%p\n' : '%p\0'));
    else if (word === '-printf') add(printing(unescaped(next())));
    else if (word === '-delete') {
      search.contentsFirst = true;
      add(({ name }) => {
        const failed = forEach(call, [call.path(name)], (path) => removeOne(call.host.disk, path));
        if (failed) fail();
        return !failed;
      });
    } else if (word === '-exec') {
      const command = { argv: words.splice(0, words.indexOf('{}')), names: [] as Bytes[] };
      if (next() + next() !== '{}+') throw new NotSimulated('find -exec without {} +');
      search.commands.push(command);
      add(({ name }) => command.names.push(name) > 0);
    } else if (word === '!') {
      const test = testOf(call, next(), next);
      add((found) => !test(found));
    } else if (word !== '-xdev') add(testOf(call, word, next));
  }
  if (!acts) for (const tests of search.alternatives) tests.push(printing('%p\n'));
  return search;
}

export const find: Program = async (call) => {
  const words = [...call.args];
  const follows = words[0] === '-L' && words.shift() !== undefined;
  const starts = words.splice(
    0,
    [...words, '!'].findIndex((word) => /^[-!(]/.test(word)),
  );
  let code = 0;
  const search = parse(call, words, () => (code = 1));

  function visit(name: Bytes, below: Bytes, depth: number): void {
    const inode = (follows && call.host.disk.stat(call.path(name))) || inodeOf(call, name, false);
    const judge = (): unknown =>
      depth >= search.least && search.alternatives.some((tests) => tests.every((test) => test({ name, below, inode })));
    if (!search.contentsFirst) judge();
    if (inode.kind === 'folder' && depth < search.most)
      for (const entry of [...inode.entries.keys()]) visit(inside(name, entry), posix.join(below, entry), depth + 1);
    if (search.contentsFirst) judge();
  }

  if (forEach(call, starts.length > 0 ? starts : ['.'], (start) => visit(start, '', 0))) code = 1;
  for (const { argv, names } of search.commands)
    if (names.length > 0 && (await call.run([...argv, ...names]))) code = 1;
  return code;
};
