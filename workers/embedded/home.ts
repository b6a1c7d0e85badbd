import { randomBytes } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { Refused } from '../../cluster/problem.ts';

/** `embedded` runs in the background with encrypted payloads. `serve` is the open form. Each has its own database. */
export type Form = 'embedded' | 'serve';

/** What embedded.json holds. */
export interface DaemonRecord {
  pid: number;
  serverPid: number;
  address: string;
}

const KEY_BYTES = 32;

/** Makes `KEELSON_HOME` if need be, and sees to it that only its owner can enter. */
export function openHome(env: NodeJS.ProcessEnv = process.env): string {
  const home = resolve(env.KEELSON_HOME || join(homedir(), '.keelson'));
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { uid, mode } = statSync(home);
  if (uid !== process.getuid?.() || (mode & 0o1000) !== 0) {
    throw new Refused(`${home} is shared or belongs to another user. Set KEELSON_HOME to a folder of your own.`);
  }
  chmodSync(home, 0o700);
  return home;
}

export const recordPath = (home: string): string => join(home, 'embedded.json');

/** Holds one folder for each workflow that was given secrets, named by its id. */
export const secretsFolder = (home: string, form: Form): string => join(home, form, 'secrets');

export function readJson<T>(path: string): T | undefined {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as T;
  } catch (error) {
    // A power cut can leave an empty file, which says no more than a missing one.
    if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

function beside(path: string, content: string | Buffer): string {
  const draft = `${path}.${process.pid}.part`;
  writeFileSync(draft, content, { mode: 0o600, flush: true });
  return draft;
}

export function replaceFile(path: string, content: string): void {
  renameSync(beside(path, content), path);
}

/** Makes a file appear whole. False if another process was first. */
export function createFile(path: string, content: string | Buffer): boolean {
  const draft = beside(path, content);
  try {
    linkSync(draft, path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** The key that the embedded server's payloads are encrypted with. */
export function payloadKey(home: string): Buffer {
  const path = join(home, 'payload.key');
  const remedy = `Restore it, or move it and ${join(home, 'embedded')} away to start with no history.`;
  if (!existsSync(path)) {
    // Looking twice allows for a process that made both in the meantime.
    if (existsSync(join(home, 'embedded', 'temporal.db')) && !existsSync(path)) {
      throw new Refused(`${path} is missing, and the embedded server's database is encrypted with it. ${remedy}`);
    }
    createFile(path, randomBytes(KEY_BYTES));
  }
  const key = readFileSync(path);
  if (key.length !== KEY_BYTES) throw new Refused(`${path} is damaged. ${remedy}`);
  return key;
}
