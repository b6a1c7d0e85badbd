import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import type { Stats } from 'node:fs';
import { homedir } from 'node:os';
import { promisify } from 'node:util';
import { refusal } from './refusal.ts';

const MAX_BYTES = 16 * 1024 * 1024;
const PROGRAM_TIME_LIMIT_MS = 120_000;
const decoder = new TextDecoder();

export function codeOf(error: unknown): string {
  return String((error as NodeJS.ErrnoException).code ?? 'no error code');
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, homedir);
}

function reading<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw refusal({ file }, 'There is no such file or folder.', 'Check the path.');
    throw refusal({ file }, `It cannot be read (${codeOf(error)}).`, 'Check the path and its permissions.');
  }
}

export function inspect(path: string): Stats | undefined {
  return reading(path, () => statSync(path, { throwIfNoEntry: false }));
}

export function namesIn(folder: string): string[] {
  return reading(folder, () => readdirSync(folder)).sort();
}

export function readBytes(file: string): Buffer {
  const stats = reading(file, () => statSync(file));
  if (!stats.isFile()) throw refusal({ file }, 'It is not a regular file.', 'Name a file.');
  if (stats.size > MAX_BYTES) throw refusal({ file }, 'It is larger than 16 MiB.', 'Split it up.');
  return reading(file, () => readFileSync(file));
}

/** Drops a byte-order mark. Bytes that are not UTF-8 become U+FFFD, which only a comment may hold. */
export function decode(bytes: Uint8Array, file: string): string {
  if (bytes.includes(0)) throw refusal({ file }, 'It is not UTF-8 text: it may be UTF-16.', 'Save it as UTF-8.');
  return decoder.decode(bytes);
}

export function readText(file: string): string {
  return decode(readBytes(file), file);
}

/** Files on Windows shares are all executable, so the first bytes have to agree. */
export function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
  } catch {
    return false;
  }
  return /^(#!|.ELF)/.test(reading(file, () => readFileSync(file)).toString('latin1', 0, 4));
}

/** What a program prints. Its own messages may hold secrets, so they are not passed on. */
export async function output(file: string, args: string[], directory: string): Promise<Buffer> {
  try {
    const options = { cwd: ifPresent(directory), timeout: PROGRAM_TIME_LIMIT_MS, maxBuffer: 4 * MAX_BYTES };
    const running = promisify(execFile)(file, args, { ...options, encoding: 'buffer', killSignal: 'SIGKILL' });
    running.child.stdin?.end();
    return (await running).stdout;
  } catch (error) {
    const cause = (error as { killed?: boolean }).killed ? 'took more than two minutes' : `failed (${codeOf(error)})`;
    throw refusal(
      { file },
      `The program ${cause}.`,
      `Run it yourself${['', ...args].join(' ').replace(' ', ' with ')} to see why.`,
    );
  }
}

/** A request's folder is the command's own, which a remote worker may lack. A program then starts in the worker's. */
export function ifPresent(directory: string | undefined): string | undefined {
  // With the dot, this is false as well for a folder that may not be entered.
  return directory !== undefined && existsSync(`${directory}/.`) ? directory : undefined;
}
