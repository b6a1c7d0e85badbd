/** The programs that tell of files without reading them. */
import { posix } from 'node:path';
import type { Bytes, Disk, Inode } from '../disk.ts';
import { NotSimulated, type Program } from '../program.ts';
import { inodeOf, inside, nameOf, sizeOf } from './inodes.ts';
import { asLines, Complaint, forEach, pathOf, tool } from './options.ts';

const FIELDS: Record<string, (inode: Inode, disk: Disk, name: Bytes) => Bytes | number> = {
  s: sizeOf,
  Y: ({ mtime }) => Math.floor(mtime / 1000),
  a: ({ mode }) => mode.toString(8),
  u: ({ uid }) => uid,
  g: ({ gid }) => gid,
  U: ({ uid }, disk) => nameOf(disk, '/etc/passwd', uid),
  G: ({ gid }, disk) => nameOf(disk, '/etc/group', gid),
  n: (_inode, _disk, name) => name,
};

const stat = tool('stat L f c,format=', (call, options) => {
  const format = options.get('c');
  const ofCgroups = format === '%T' && options.operands.join() === '/sys/fs/cgroup';
  if (format === undefined || options.has('f') !== ofCgroups) throw new NotSimulated(`stat ${call.args.join(' ')}`);
  if (ofCgroups) return call.out('cgroup2fs\n');
  const failed = forEach(call, options.operands, (name) => {
    const inode = inodeOf(call, name, options.has('L'));
    const line = format.replace(/%(.)/g, (_, letter: string) => {
      if (!FIELDS[letter]) throw new NotSimulated(`stat -c %${letter}`);
      return String(FIELDS[letter](inode, call.host.disk, name));
    });
    call.out(`${line}\n`);
  });
  return options.operands.length === 0 ? 1 : failed;
});

const ls = tool('ls t A d 1', (call, options) => {
  const names = options.operands.length > 0 ? options.operands : ['.'];
  let listed: [Bytes, Inode][] = [];
  const failed = forEach(call, names, (name) => {
    const inode = call.host.disk.stat(pathOf(call, name));
    if (inode?.kind !== 'folder' || options.has('d')) return void listed.push([name, inodeOf(call, name, false)]);
    if (names.length > 1) throw new NotSimulated('ls of a folder among other operands');
    listed = [...inode.entries].filter(([entry]) => options.has('A') || !entry.startsWith('.'));
  });
  listed.sort(([a, one], [b, other]) => (options.has('t') && other.mtime - one.mtime) || (a < b ? -1 : 1));
  call.out(asLines(listed.map(([name]) => name)));
  return failed ? 2 : 0;
});

/** Follows the links that are there, and takes the rest as written. */
function resolved(disk: Disk, path: string): string {
  if (disk.stat(path)) return disk.realPath(path);
  const folder = resolved(disk, posix.dirname(path));
  const inode = disk.lstat(inside(folder, posix.basename(path)));
  if (inode?.kind === 'link') return resolved(disk, posix.resolve(folder, inode.target));
  return posix.join(folder, posix.basename(path));
}

const readlink = tool('readlink f m', (call, options) =>
  forEach({ err: () => {} }, options.operands, (name) => {
    const { disk } = call.host;
    const path = pathOf(call, name);
    if (options.has('m')) return call.out(`${resolved(disk, path)}\n`);
    if (options.has('f')) return call.out(`${disk.realPath(path)}\n`);
    const inode = inodeOf(call, name, false);
    if (inode.kind !== 'link') throw new Complaint('Invalid argument');
    call.out(`${inode.target}\n`);
  }),
);

export const LISTING: Record<string, Program> = { stat, ls, readlink };
