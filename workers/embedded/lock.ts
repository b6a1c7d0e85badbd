import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createFile, readJson } from './home.ts';
import { identify, isAlive, type ProcessIdentity } from './process-identity.ts';

// Node has no flock(), and two processes that both delete a stale lock file can both go on to hold it. So the lock is
// a row of numbered files: the highest names the holder, and only one process can create the one after a dead holder's.

function turns(folder: string): number[] {
  mkdirSync(folder, { recursive: true });
  return readdirSync(folder).map(Number).filter(Number.isInteger);
}

function latest(folder: string): { turn: number; holder?: ProcessIdentity } {
  const turn = Math.max(0, ...turns(folder));
  const holder = readJson<ProcessIdentity>(join(folder, String(turn)));
  return { turn, holder: isAlive(holder) ? holder : undefined };
}

export function lockHolder(home: string): number | undefined {
  return latest(join(home, 'lock')).holder?.pid;
}

/** Holds the lock until this process ends. False if a living process has it. */
export function takeLock(home: string): boolean {
  const folder = join(home, 'lock');
  const { turn, holder } = latest(folder);
  const mine = turn + 1;
  if (holder !== undefined || !createFile(join(folder, String(mine)), JSON.stringify(identify(process.pid))))
    return false;
  const all = turns(folder);
  if (all.some((other) => other > mine)) return false;
  for (const old of all.filter((other) => other < mine)) rmSync(join(folder, String(old)), { force: true });
  return true;
}
