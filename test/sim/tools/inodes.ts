import { posix } from 'node:path';
import { DiskError, type Bytes, type Disk, type Inode } from '../disk.ts';
import { NotSimulated, type Call } from '../program.ts';
import { Complaint, linesOf, pathOf } from './options.ts';

/** A name that ends in a slash, or in `/.`, leads through a link whatever `follow` says. */
export function inodeOf(call: Call, name: Bytes, follow: boolean): Inode {
  const { disk } = call.host;
  const path = pathOf(call, name);
  const inode = follow || /\/\.?$/.test(name) ? disk.stat(path) : disk.lstat(path);
  if (inode === undefined) throw new DiskError('ENOENT', name);
  return inode;
}

export function sizeOf(inode: Inode): number {
  return inode.kind === 'folder' ? 4096 : (inode.kind === 'file' ? inode.content : inode.target).length;
}

export const inside = (folder: Bytes, name: Bytes): Bytes => `${folder.replace(/\/$/, '')}/${name}`;

export function modeOf(text: Bytes, before = 0): number {
  if (text === '+x') return before | 0o111;
  if (!/^[0-7]{1,5}$/.test(text)) throw new NotSimulated(`the mode ${text}`);
  return parseInt(text, 8);
}

type Accounts = '/etc/passwd' | '/etc/group';

function accounts(disk: Disk, file: Accounts): { name: string; id: number }[] {
  return linesOf(disk.text(file) ?? 'root:x:0').map((line) => {
    const [name = '', , id] = line.split(':');
    return { name, id: Number(id) };
  });
}

export function idOf(disk: Disk, file: Accounts, name: Bytes): number {
  const id = accounts(disk, file).find((account) => account.name === name)?.id;
  if (id !== undefined || /^\d+$/.test(name)) return id ?? Number(name);
  throw new Complaint(`invalid ${file === '/etc/group' ? 'group' : 'user'}: '${name}'`);
}

export function nameOf(disk: Disk, file: Accounts, id: number): Bytes {
  return accounts(disk, file).find((account) => account.id === id)?.name ?? 'UNKNOWN';
}

/** Unlike `Disk.makeFolders`, it makes no parent. */
export function makeFolder(disk: Disk, path: string, mode: number): void {
  if (disk.lstat(path)) throw new DiskError('EEXIST', path);
  if (!disk.stat(posix.dirname(path))) throw new DiskError('ENOENT', path);
  disk.makeFolders(path, mode);
}

/** As `unlink` and `rmdir` would. */
export function removeOne(disk: Disk, path: string): void {
  const inode = disk.lstat(path);
  if (inode?.kind === 'folder' && inode.entries.size > 0) throw new DiskError('ENOTEMPTY', path);
  disk.remove(path);
}
