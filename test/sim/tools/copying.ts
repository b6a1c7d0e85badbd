/** The programs that take sources and a destination. */
import { posix } from 'node:path';
import { DiskError, type Bytes, type Inode } from '../disk.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { inodeOf, inside, makeFolder } from './inodes.ts';
import { Complaint, complain, forEach, pathOf, tool, type Options } from './options.ts';

function eachSource(call: Call, options: Options, step: (source: Bytes, to: string) => void): number {
  const sources = options.operands.slice(0, -1);
  const last = options.operands.at(-1);
  if (!last || sources.length === 0) return complain(call, 'missing destination file operand');
  const found = options.has('n') ? call.host.disk.lstat(call.path(last)) : call.host.disk.stat(call.path(last));
  const into = found?.kind === 'folder' && !options.has('T');
  if (!into && (sources.length > 1 || options.has('parents') || last.endsWith('/')))
    return complain(call, `target '${last}': ${found ? 'Not a directory' : 'No such file or directory'}`);
  return forEach(call, sources, (source) => {
    const name = options.has('parents') ? source : posix.basename(source);
    step(source, into ? posix.join(call.path(last), name) : call.path(last));
  });
}

const accessOf = ({ mode, uid, gid, mtime }: Inode): Partial<Inode> => ({ mode, uid, gid, mtime });

const cp = tool('cp p a r,R L l f T parents preserve=', (call, options) => {
  const { disk } = call.host;
  const recursive = options.has('r') || options.has('a');
  const preserves = options.has('p') || options.has('a') || options.has('preserve');

  function copy(source: Bytes, to: string): void {
    const inode = inodeOf(call, source, options.has('L') || !recursive);
    const there = disk.stat(to);
    if (there === inode && options.has('l')) return;
    if (there === inode) throw new Complaint(`cp: '${source}' and '${to}' are the same file`);
    if (inode.kind === 'link') {
      if (disk.lstat(to)?.kind !== 'folder') disk.remove(to);
      return disk.link(to, inode.target);
    }
    if (inode.kind === 'file') {
      if (options.has('l')) return disk.attach(to, inode);
      if (!there && disk.lstat(to)) throw new Complaint(`cp: not writing through dangling symlink '${to}'`);
      disk.write(to, inode.content, inode.mode & ~call.umask);
    } else {
      if (!recursive) throw new Complaint(`cp: -r not specified; omitting directory '${source}'`);
      if (there?.kind !== 'folder') makeFolder(disk, to, inode.mode & ~call.umask);
      for (const name of [...inode.entries.keys()]) copy(inside(source, name), inside(to, name));
    }
    if (preserves) disk.alter(to, accessOf(inode));
  }

  function copyParents(source: Bytes, to: string): void {
    const [from, folder] = [posix.dirname(source), posix.dirname(to)];
    if (disk.stat(folder)) return;
    copyParents(from, folder);
    const inode = inodeOf(call, from, true);
    makeFolder(disk, folder, inode.mode & ~call.umask);
    if (preserves) disk.alter(folder, accessOf(inode));
  }

  return eachSource(call, options, (source, to) => {
    if (options.has('parents')) copyParents(source, to);
    copy(source, to);
  });
});

const mv = tool('mv f T', (call, options) =>
  eachSource(call, options, (source, to) => {
    if (inodeOf(call, source, false) === call.host.disk.lstat(to))
      throw new Complaint(`mv: '${source}' and '${to}' are the same file`);
    call.host.disk.rename(pathOf(call, source), to);
  }),
);

const ln = tool('ln s f n T', (call, options) => {
  if (!options.has('s')) throw new NotSimulated('ln without -s');
  return eachSource(call, options, (target, to) => {
    const { disk } = call.host;
    if (disk.lstat(to)?.kind === 'folder') throw new DiskError('EISDIR', to);
    if (options.has('f')) disk.remove(to);
    disk.link(to, target);
  });
});

export const COPYING: Record<string, Program> = { cp, mv, ln };
