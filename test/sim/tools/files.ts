/** The programs that make, remove and alter files. */
import { posix } from 'node:path';
import { DiskError, type Bytes, type Inode } from '../disk.ts';
import { NotSimulated, type Call, type Program } from '../program.ts';
import { idOf, inodeOf, makeFolder, modeOf, removeOne } from './inodes.ts';
import { Complaint, complain, forEach, pathOf, tool } from './options.ts';

function ownersOf({ host: { disk } }: Call, user?: Bytes, group?: Bytes): Partial<Pick<Inode, 'uid' | 'gid'>> {
  return {
    ...(user ? { uid: idOf(disk, '/etc/passwd', user) } : {}),
    ...(group ? { gid: idOf(disk, '/etc/group', group) } : {}),
  };
}

function eachPath(call: Call, names: Bytes[], step: (path: string) => void): number {
  if (names.length === 0) return complain(call, 'missing operand');
  return forEach(call, names, (name) => step(pathOf(call, name)));
}

const mkdir = tool('mkdir p,parents m,mode=', (call, options) =>
  eachPath(call, options.operands, (path) => {
    const { disk } = call.host;
    const usual = 0o777 & ~call.umask;
    const make = (folder: string, mode: number): void => {
      if (options.has('p') && disk.stat(folder)?.kind === 'folder') return;
      if (options.has('p')) make(posix.dirname(folder), usual);
      makeFolder(disk, folder, mode);
    };
    make(path, options.has('m') ? modeOf(options.get('m')!) : usual);
  }),
);

const install = tool('install d m= o= g=', (call, options) => {
  if (!options.has('d')) throw new NotSimulated('install without -d');
  return eachPath(call, options.operands, (path) => {
    const owners = ownersOf(call, options.get('o'), options.get('g'));
    call.host.disk.makeFolders(path);
    call.host.disk.alter(path, { mode: modeOf(options.get('m') ?? '755'), ...owners });
  });
});

const rm = tool('rm f,force r,R,recursive one-file-system', (call, options) => {
  if (options.operands.length === 0 && !options.has('f')) return complain(call, 'rm: missing operand');
  return forEach(call, options.operands, (name) => {
    const inode = name === '' ? undefined : call.host.disk.lstat(call.path(name));
    if (!inode && options.has('f')) return;
    if (!inode) throw new DiskError('ENOENT', name);
    if (inode.kind === 'link' && name.endsWith('/')) throw new NotSimulated(`rm through the link ${name}`);
    if (inode.kind === 'folder' && !options.has('r')) throw new DiskError('EISDIR', name);
    if (inode === call.host.disk.root) throw new Complaint("rm: it is dangerous to operate recursively on '/'");
    call.host.disk.remove(call.path(name));
  });
});

const rmdir = tool('rmdir', (call, { operands }) =>
  eachPath(call, operands, (path) => {
    if (inodeOf(call, path, false).kind !== 'folder') throw new DiskError('ENOTDIR', path);
    removeOne(call.host.disk, path);
  }),
);

const chmod = tool('chmod', (call, { operands: [mode = '', ...names] }) =>
  eachPath(call, names, (path) => call.host.disk.alter(path, { mode: modeOf(mode, inodeOf(call, path, true).mode) })),
);

const chown = tool('chown R reference=', (call, options) => {
  const reference = options.get('reference');
  const [user, group] = reference === undefined ? (options.operands.shift() ?? '').split(':') : [];
  return eachPath(call, options.operands, (path) => {
    const model = reference === undefined ? undefined : inodeOf(call, reference, true);
    const owners = model ? { uid: model.uid, gid: model.gid } : ownersOf(call, user, group);
    call.host.disk.alter(path, owners);
    if (options.has('R')) for (const [, inode] of call.host.disk.walk(path)) Object.assign(inode, owners);
  });
});

const touch = tool('touch d,date=', (call, options) =>
  eachPath(call, options.operands, (path) => {
    const { disk } = call.host;
    const date = options.get('d');
    if (date !== undefined && !/^@\d+$/.test(date)) throw new NotSimulated(`touch -d ${date}`);
    if (!disk.stat(path)) disk.write(path, '', 0o666 & ~call.umask);
    disk.alter(path, { mtime: date === undefined ? disk.now() : Number(date.slice(1)) * 1000 });
  }),
);

/** Takes the first free name, so that a run can be repeated. */
const mktemp = tool('mktemp d', (call, options) => {
  const { disk } = call.host;
  const template = options.operands[0] ?? `${call.env.TMPDIR ?? '/tmp'}/tmp.XXXXXXXXXX`;
  if (!template.endsWith('XXX')) return complain(call, `mktemp: too few X's in template '${template}'`);
  for (let count = 0; ; count++) {
    const name = template.replace(/X+$/, (blanks) => String(count).padStart(blanks.length, 'a'));
    if (disk.lstat(call.path(name))) continue;
    if (options.has('d')) makeFolder(disk, call.path(name), 0o700);
    else disk.write(call.path(name), '', 0o600);
    return call.out(`${name}\n`);
  }
});

export const FILES: Record<string, Program> = {
  mkdir,
  install,
  rm,
  rmdir,
  chmod,
  chown,
  touch,
  mktemp,
  sync: tool('sync f', (call, { operands }) => forEach(call, operands, (name) => inodeOf(call, name, true))),
};
