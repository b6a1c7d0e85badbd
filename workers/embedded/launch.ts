import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refused } from '../../cluster/problem.ts';
import { dial, type Answer, type Line } from './control.ts';
import type { DaemonFailure } from './daemon-main.ts';
import { fingerprint, withAbsolutePaths } from './environment.ts';
import { payloadKey } from './home.ts';
import { lockHolder, takeLock } from './lock.ts';
import { logPath, openLog } from './log-files.ts';
import { findTemporal, installedTemporal, TEMPORAL_VERSION } from './temporal-binary.ts';

const PATIENCE_MS = 90_000;
const RETRY_MS = 25;

export async function temporalProgram(say: (news: string) => void): Promise<string> {
  if ((await installedTemporal()) === undefined) say(`Fetching Temporal's CLI ${TEMPORAL_VERSION}. This happens once.`);
  return findTemporal();
}

function spawnDaemon(home: string, binary: string, onFailure: (error: Error) => void): ChildProcess {
  const log = openLog(home, 'worker');
  const main = createRequire(import.meta.url).resolve('#daemon');
  const child = spawn(process.execPath, [main, home, binary], {
    cwd: home,
    env: withAbsolutePaths(process.env),
    detached: true,
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  child.on('error', onFailure);
  child.on('message', ({ name, message }: DaemonFailure) => {
    onFailure(name === 'Refused' ? new Refused(message) : new Error(message));
  });
  child.on('close', (code, signal) => {
    if (code !== 0)
      onFailure(new Error(`The embedded worker ended (${signal ?? code}). See ${logPath(home, 'worker')}.`));
  });
  return child;
}

function stuck(home: string): Error {
  const holder = lockHolder(home) ?? 'none';
  return new Error(
    `The embedded server (process ${holder}) does not answer. See ${logPath(home, 'worker')}, end that process, and run the same command again.`,
  );
}

/** Connects to this home's daemon, starting one if none runs or if an idle one has another environment. */
export async function reachDaemon(
  home: string,
  say: (news: string) => void,
  whileStarting: () => void,
): Promise<{ line: Line; answer: Answer }> {
  payloadKey(home);
  const environment = fingerprint();
  let deadline = Date.now() + PATIENCE_MS;
  let child: ChildProcess | undefined;
  let failure: Error | undefined;
  try {
    while (Date.now() < deadline) {
      const line = await dial(home);
      const asked = line?.ask({ ask: 'hello', environment, replace: child === undefined });
      if (line !== undefined) {
        whileStarting();
        const answer = await Promise.race([asked, sleep(PATIENCE_MS, undefined, { ref: false })]);
        if (answer !== undefined) return { line, answer };
        line.close();
      }
      if (failure !== undefined) throw failure;
      if ((child === undefined || child.exitCode === 0) && lockHolder(home) === undefined) {
        child = spawnDaemon(home, await temporalProgram(say), (error) => (failure ??= error));
        deadline = Date.now() + PATIENCE_MS;
        whileStarting();
      }
      await sleep(RETRY_MS);
    }
    throw stuck(home);
  } finally {
    if (child?.connected) child.disconnect();
    child?.unref();
  }
}

/** Takes this home's lock for `keelson serve`, from the background daemon too if that is idle. */
export async function displaceDaemon(home: string): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!takeLock(home)) {
    const line = await dial(home);
    const answer = await line?.ask({ ask: 'retire' });
    line?.close();
    if (answer?.form === 'serve')
      throw new Refused(`\`keelson serve\` already runs for ${home}, at ${answer.address}.`);
    if (answer !== undefined) {
      throw new Refused(
        `The embedded server of ${home} is busy. Wait for it (keelson watch), or set another KEELSON_HOME.`,
      );
    }
    if (Date.now() > deadline) throw stuck(home);
    await sleep(RETRY_MS);
  }
}
