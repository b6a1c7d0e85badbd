import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createShells, type PoolLimits } from '../../../activities/ssh/pool.ts';
import type { Login } from '../../../cluster/login.ts';
import { sh } from '../../../cluster/shell.ts';
import { startLoopbackServer, type LoopbackOptions } from './loopback-server.ts';

/** A server and a pool that last for one test. */
export async function setUp(options: LoopbackOptions = {}, limits: Partial<PoolLimits> = {}) {
  const server = await startLoopbackServer(options);
  const shells = createShells(limits);
  onTestFinished(async () => {
    await shells.close();
    await server.close();
  });
  return {
    server,
    shells,
    login: server.login,
    hello: async (changes: Partial<Login> = {}) =>
      (await shells.exec({ ...server.login, ...changes }, sh`printf hello`)).stdout,
    write(name: string, text: string) {
      const file = join(server.directory, name);
      writeFileSync(file, text, { mode: 0o600 });
      return file;
    },
  };
}

/** The error as `Class: message`, so that one match checks both. */
export function failure(attempt: Promise<unknown>): Promise<string> {
  return attempt.then(() => 'no failure', String);
}

export function eventually(check: () => void): Promise<void> {
  return vi.waitFor(check, { timeout: 30_000, interval: 10 });
}
