import { randomBytes } from 'node:crypto';
import type { Stats } from 'node:fs';
import { mkdir, open, readdir, rename, rm, stat, writeFile, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { Refused } from '../../cluster/problem.ts';
import type { Bytes } from './archive.ts';
import type { Store } from './store.ts';

const PARTIAL = /^\.(keelson-.+)\.[\da-f]{8}\.partial$/;
const ABANDONED_MS = 86_400_000;
const FOR_A_PERSON = ['ENOENT', 'EACCES', 'EPERM', 'EROFS', 'ENOTDIR', 'EEXIST'];

function explain(error: NodeJS.ErrnoException): never {
  if (!FOR_A_PERSON.includes(error.code ?? '')) throw error;
  throw new Refused(`The worker cannot use ${error.path} (${error.code}). Check that path on the worker.`);
}

async function durably(path: string, flags: string, use?: (file: FileHandle) => Promise<void>): Promise<void> {
  const file = await open(path, flags, 0o600).catch(explain);
  try {
    await use?.(file);
    await file.sync();
  } finally {
    await file.close();
  }
}

export function folderStore(folder: string): Store {
  // Another backup may be renaming or deleting it.
  const look = (name: string): Promise<Stats | undefined> => stat(join(folder, name)).catch(() => undefined);
  const remove = (name: string): Promise<void> => rm(join(folder, name), { force: true }).catch(explain);

  /** What a worker that died had written: of this backup, or long ago. */
  async function sweep(name: string): Promise<void> {
    for (const partial of (await readdir(folder)).filter((one) => PARTIAL.test(one))) {
      const abandoned = Date.now() - ((await look(partial))?.mtimeMs ?? 0) > ABANDONED_MS;
      if (abandoned || PARTIAL.exec(partial)?.[1] === name) await remove(partial);
    }
  }

  return {
    async list() {
      const files = (await readdir(folder).catch(explain)).map(async (name) => {
        const found = await look(name);
        return found?.isFile() ? [{ name, bytes: found.size }] : [];
      });
      return (await Promise.all(files)).flat();
    },
    async write(name, content) {
      await mkdir(folder, { recursive: true, mode: 0o700 }).catch(explain);
      await sweep(name);
      const partial = join(folder, `.${name}.${randomBytes(4).toString('hex')}.partial`);
      try {
        await durably(partial, 'wx', (file) => writeFile(file, content));
        await rename(partial, join(folder, name));
        await durably(folder, 'r');
      } finally {
        await rm(partial, { force: true });
      }
    },
    async read(name) {
      const path = join(folder, name);
      if ((await look(name))?.isDirectory()) throw new Refused(`${path} is a folder. Name it with --store.`);
      return Readable.toWeb((await open(path).catch(explain)).createReadStream()) as Bytes;
    },
    remove,
  };
}
