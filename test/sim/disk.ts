/** A simulated host's files. The tree is plain data, so a copy of it is a snapshot. */
import { posix } from 'node:path';
import { Mishap } from './mishap.ts';
import { remembered } from './remembered.ts';

/** Text with one character for each byte, as a shell in the C locale sees it. */
export type Bytes = string;

const isAscii = (text: string): boolean => Buffer.byteLength(text) === text.length;

export const toBytes = (text: string | Uint8Array): Bytes =>
  typeof text === 'string' && isAscii(text) ? text : Buffer.from(text).toString('latin1');
export const toText = (bytes: Bytes): string => (isAscii(bytes) ? bytes : Buffer.from(bytes, 'latin1').toString());

interface Access {
  mode: number;
  uid: number;
  gid: number;
  /** In milliseconds. No two changes to one disk have the same. */
  mtime: number;
}

export type File = Access & { kind: 'file'; content: Bytes };
export type Folder = Access & { kind: 'folder'; entries: Map<string, Inode> };
export type Link = Access & { kind: 'link'; target: string };
export type Inode = File | Folder | Link;

const REASONS = {
  ENOENT: 'No such file or directory',
  ENOTDIR: 'Not a directory',
  EISDIR: 'Is a directory',
  EEXIST: 'File exists',
  ENOTEMPTY: 'Directory not empty',
  ELOOP: 'Too many levels of symbolic links',
};

/** A program that lets one through prints it, and exits with 1. */
export class DiskError extends Mishap {
  constructor(
    readonly code: keyof typeof REASONS,
    path: string,
  ) {
    super(`${path}: ${REASONS[code]}`);
  }
}

const namesIn = remembered((path): readonly string[] => path.split('/').filter((name) => name !== '' && name !== '.'));

interface Place {
  names: readonly string[];
  parent: Folder;
  name: string;
  inode?: Inode;
}

/** Every path is absolute. */
export class Disk {
  /** Grows with each change, so that what watches files can tell cheaply that none has changed. */
  changed = 0;
  root: Folder = { kind: 'folder', entries: new Map(), ...this.#access(0o755) };

  /** Follows a link at the end of the path too. */
  stat(path: string): Inode | undefined {
    return this.#find(path, true)?.inode;
  }

  lstat(path: string): Inode | undefined {
    return this.#find(path, false)?.inode;
  }

  /** The last name need not exist. */
  realPath(path: string): string {
    return `/${this.#place(path, true).names.join('/')}`;
  }

  read(path: string): Bytes {
    const inode = this.#existing(path, true);
    if (inode.kind !== 'file') throw new DiskError('EISDIR', path);
    return inode.content;
  }

  /** A file as UTF-8, if it is there. */
  text(path: string): string | undefined {
    const inode = this.stat(path);
    return inode?.kind === 'file' ? toText(inode.content) : undefined;
  }

  list(path: string): string[] {
    const inode = this.#existing(path, true);
    if (inode.kind !== 'folder') throw new DiskError('ENOTDIR', path);
    return [...inode.entries.keys()].sort();
  }

  /** `mode` is for a new file. */
  write(path: string, content: Bytes, mode = 0o644): File {
    const place = this.#place(path, true);
    if (place.inode === undefined) return this.#attach(place, { kind: 'file', content, ...this.#access(mode) });
    if (place.inode.kind !== 'file') throw new DiskError('EISDIR', path);
    return Object.assign(place.inode, { content, mtime: this.now() });
  }

  /** Writes UTF-8, and makes the folders on the way. */
  put(path: string, text: string, mode = 0o644): File {
    this.makeFolders(posix.dirname(path));
    return this.write(path, toBytes(text), mode);
  }

  makeFolders(path: string, mode = 0o755): void {
    const found = this.stat(path);
    if (found?.kind === 'folder') return;
    if (found) throw new DiskError('EEXIST', path);
    this.makeFolders(posix.dirname(path));
    this.#attach(this.#vacant(path), { kind: 'folder', entries: new Map(), ...this.#access(mode) });
  }

  link(path: string, target: string): void {
    this.#attach(this.#vacant(path), { kind: 'link', target, ...this.#access(0o777) });
  }

  /** A hard link, or a copy that the caller has made. */
  attach(path: string, inode: Inode): void {
    this.#attach(this.#vacant(path), inode);
  }

  alter(path: string, access: Partial<Access>): void {
    Object.assign(this.#existing(path, true), access);
    this.now();
  }

  rename(from: string, to: string): void {
    const inode = this.#existing(from, false);
    const place = this.#place(to, false);
    if (place.inode === inode) return;
    if (place.inode?.kind === 'folder' && inode.kind !== 'folder') throw new DiskError('EISDIR', to);
    if (place.inode?.kind === 'folder' && place.inode.entries.size > 0) throw new DiskError('ENOTEMPTY', to);
    if (place.inode && place.inode.kind !== 'folder' && inode.kind === 'folder') throw new DiskError('ENOTDIR', to);
    this.remove(from);
    this.#attach(place, inode);
  }

  /** As `rm -rf`. */
  remove(path: string): void {
    const place = this.#find(path, false);
    if (place?.inode && place.parent.entries.delete(place.name)) place.parent.mtime = this.now();
  }

  /** All that is under a folder, parents first. Links below it are not followed. */
  *walk(path: string): Generator<[string, Inode]> {
    const folder = this.stat(path);
    if (folder?.kind !== 'folder') return;
    for (const [name, inode] of [...folder.entries].sort(([a], [b]) => (a < b ? -1 : 1))) {
      const inner = `${path.replace(/\/$/, '')}/${name}`;
      yield [inner, inode];
      if (inode.kind === 'folder') yield* this.walk(inner);
    }
  }

  /** The time of a change. */
  now(): number {
    return (this.changed = Math.max(Date.now(), this.changed + 0.001));
  }

  #access(mode: number): Access {
    return { mode, uid: 0, gid: 0, mtime: this.now() };
  }

  #attach<T extends Inode>({ parent, name }: Place, inode: T): T {
    parent.entries.set(name, inode);
    parent.mtime = this.now();
    return inode;
  }

  #vacant(path: string): Place {
    const place = this.#place(path, false);
    if (place.inode) throw new DiskError('EEXIST', path);
    return place;
  }

  #existing(path: string, follow: boolean): Inode {
    const inode = this.#find(path, follow)?.inode;
    if (inode === undefined) throw new DiskError('ENOENT', path);
    return inode;
  }

  #place(path: string, follow: boolean): Place {
    const place = this.#find(path, follow);
    if (place === undefined) throw new DiskError('ENOENT', path);
    return place;
  }

  /** The simulator's hottest path, so it makes nothing that it can do without. */
  #find(path: string, follow: boolean, hops = 0): Place | undefined {
    if (hops > 40) throw new DiskError('ELOOP', path);
    const names = namesIn(path);
    let parent = this.root;
    let inode: Inode | undefined = parent;
    for (let depth = 0; depth < names.length; depth++) {
      if (inode?.kind !== 'folder') return undefined;
      parent = inode;
      inode = parent.entries.get(names[depth]!);
      const isFollowed: boolean = inode?.kind === 'link' && (follow || depth < names.length - 1);
      if (!isFollowed && names[depth] !== '..') continue;
      const above = `/${names.slice(0, depth).join('/')}`;
      const target = inode?.kind === 'link' ? inode.target : posix.dirname(above);
      const rest = names.slice(depth + 1).join('/');
      return this.#find(`${target.startsWith('/') ? '' : above}/${target}/${rest}`, follow, hops + 1);
    }
    return { names, parent, name: names.at(-1) ?? '', inode };
  }
}
