import { posix } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { packTar, unpackTar, type TarEntry, type TarHeader } from 'modern-tar';
import type { Bytes } from '../disk.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { inodeOf, inside } from './inodes.ts';
import { remembered } from '../remembered.ts';
import { asLines, complain, forEach, linesOf, tool, type Options } from './options.ts';
import { literal, wildcardSource } from './patterns.ts';
import { substitute, substitutionOf } from './sed.ts';

type Member = TarHeader & { content: Bytes };

const buffer = (text: Bytes): Buffer => Buffer.from(text, 'latin1');
const isGzip = (text: Bytes): boolean => text.startsWith('\x1f\x8b');

/** Nothing, if it is damaged. Every host unpacks the same few archives. */
const membersOf = remembered(async (archive): Promise<Member[] | undefined> => {
  try {
    const entries = await unpackTar(isGzip(archive) ? gunzipSync(buffer(archive)) : buffer(archive), { strict: true });
    return entries.map(({ header, data }) => ({ ...header, content: Buffer.from(data ?? []).toString('latin1') }));
  } catch {
    return undefined;
  }
});

async function create(call: Call, options: Options): Promise<number> {
  const listed = options.all('T').flatMap((list) => linesOf(call.read(list), options.has('null') ? '\0' : '\n'));
  const entries: TarEntry[] = [];
  const add = (name: Bytes): void => {
    const inode = inodeOf(call, name.startsWith('/') ? name : inside(options.get('C') ?? '.', name), options.has('h'));
    const { mode, uid, gid } = inode;
    const header = { name: name.replace(/^\/+/, ''), mode, uid, gid, mtime: new Date(inode.mtime), size: 0 };
    if (inode.kind === 'link') entries.push({ header: { ...header, type: 'symlink', linkname: inode.target } });
    else if (inode.kind === 'file')
      entries.push({ header: { ...header, size: inode.content.length }, body: buffer(inode.content) });
    else {
      entries.push({ header: { ...header, name: inside(header.name, ''), type: 'directory' } });
      if (!options.has('no-recursion')) for (const entry of inode.entries.keys()) add(inside(name, entry));
    }
  };
  const failed = forEach(call, [...options.operands, ...listed], add);
  const packed = await packTar(entries);
  const archive = (options.has('z') ? gzipSync(packed) : Buffer.from(packed)).toString('latin1');
  const file = options.get('f') ?? '-';
  if (file === '-') call.out(archive);
  else call.host.disk.write(call.path(file), archive, 0o666 & ~call.umask);
  return failed ? 2 : 0;
}

function place(call: Call, options: Options, member: Member): void {
  const { disk } = call.host;
  const name = options
    .all('transform')
    .reduce((text, expression) => substitute(text, substitutionOf(expression)), member.name)
    .split('/')
    .filter(Boolean)
    .slice(Number(options.get('strip-components') ?? 0));
  if (name.length === 0) return;
  const path = posix.join(call.path(options.get('C') ?? '.'), ...name);
  const there = options.has('keep-directory-symlink') ? disk.stat(path) : disk.lstat(path);
  if (there?.kind !== 'folder') disk.remove(path);
  disk.makeFolders(member.type === 'directory' ? path : posix.dirname(path));
  if (member.type === 'symlink') return disk.link(path, member.linkname ?? '');
  if (member.type === 'link') throw new NotSimulated('a hard link in an archive');
  if (member.type !== 'directory') disk.write(path, member.content);
  const owners = options.has('no-same-owner') ? {} : { uid: member.uid ?? 0, gid: member.gid ?? 0 };
  disk.alter(path, { mode: member.mode ?? 0o644, mtime: member.mtime?.getTime() ?? 0, ...owners });
}

async function extract(call: Call, options: Options): Promise<number> {
  let archive = '';
  if (forEach(call, [options.get('f') ?? '-'], (name) => (archive = call.read(name)))) return 2;
  if (forEach(call, options.all('C'), (name) => inodeOf(call, name, true))) return 2;
  if (options.has('z') && !isGzip(archive)) return complain(call, 'gzip: stdin: not in gzip format', 2);
  const members = await membersOf(archive);
  if (!members) return complain(call, 'tar: This does not look like a tar archive', 2);
  const start = options.has('no-anchored') ? '(^|/)' : '^';
  const patterns = options.operands.map(
    (name) => new RegExp(`${start}${options.has('wildcards') ? wildcardSource(name) : literal(name)}(/|$)`),
  );
  const chosen = members.filter(({ name }) => patterns.length === 0 || patterns.some((one) => one.test(name)));
  if (options.has('t')) call.out(asLines(chosen.map(({ name }) => name)));
  else if (options.has('O')) call.out(chosen.map(({ content }) => content).join(''));
  else if (forEach(call, chosen, (member) => place(call, options, member))) return 2;
  const missing = options.operands.find((_, at) => !chosen.some(({ name }) => patterns[at]!.test(name)));
  return missing === undefined ? 0 : complain(call, `tar: ${missing}: Not found in archive`, 2);
}

const TAR = [
  'tar c,create x,extract t,list z,gzip O f,file= C,directory= T,files-from= h,dereference null no-recursion',
  'no-same-owner strip-components= wildcards no-anchored transform= keep-directory-symlink warning=',
].join(' ');

export const ARCHIVES: Record<string, Program> = {
  tar: tool(TAR, (call, options) => (options.has('c') ? create(call, options) : extract(call, options))),
  gzip: tool('gzip d c', (call, options) => {
    if (options.operands.length > 0) throw new NotSimulated('gzip of a file');
    const input = call.read('-');
    if (options.has('d') && !isGzip(input)) return complain(call, 'gzip: stdin: not in gzip format');
    call.out((options.has('d') ? gunzipSync : gzipSync)(buffer(input)).toString('latin1'));
  }),
};
