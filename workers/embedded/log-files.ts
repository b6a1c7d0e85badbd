import { mkdirSync, openSync, renameSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';

const ROTATE_BYTES = 10 * 1024 * 1024;

type Log = 'server' | 'worker';

export const logPath = (home: string, log: Log): string => join(home, 'logs', `${log}.log`);

/** A descriptor to append to. A log that has grown large is set aside first, in place of the one before it. */
export function openLog(home: string, log: Log): number {
  const path = logPath(home, log);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > ROTATE_BYTES) renameSync(path, `${path}.1`);
  return openSync(path, 'a', 0o600);
}
