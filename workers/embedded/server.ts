import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, statSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refused } from '../../cluster/problem.ts';
import { readJson, replaceFile, type Form } from './home.ts';
import { logPath, openLog } from './log-files.ts';
import { identify, isAlive, type ProcessIdentity } from './process-identity.ts';

const LOOPBACK = '127.0.0.1';

const DYNAMIC_CONFIG = [
  // One worker serves each queue, and tasks reach it sooner when the queue is in one piece.
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  // Or the server would report to its makers.
  'frontend.enableServerVersionCheck=false',
];

export interface ServerOptions {
  home: string;
  form: Form;
  binary: string;
  /** By default, a free one. */
  port?: number;
  /** Without it there is no web UI. */
  uiPort?: number;
}

export interface Server {
  pid: number;
  address: string;
  /** Settles once the port takes connections. */
  listening: Promise<void>;
  /** Settles, with an error that says so, when the process has ended. */
  ended: Promise<Error>;
  stop(signal: NodeJS.Signals): Promise<void>;
}

/** A server outlives a daemon that was killed, and two must never share a database. */
async function endOrphan(record: string): Promise<void> {
  const orphan = readJson<ProcessIdentity>(record);
  if (!isAlive(orphan)) return;
  process.kill(orphan.pid, 'SIGKILL');
  while (isAlive(orphan)) await sleep(10);
}

function checkVersion(folder: string, binary: string): void {
  const path = join(folder, 'server-version.json');
  const recorded = readJson<{ version: string; binary: string }>(path);
  const { size, mtimeMs } = statSync(binary);
  const stamp = `${binary} ${size} ${mtimeMs}`;
  if (recorded?.binary === stamp) return;

  const version = /Server ([^\s,)]+)/.exec(execFileSync(binary, ['--version'], { encoding: 'utf8' }))?.[1];
  if (version === undefined) throw new Refused(`${binary} is not Temporal's CLI. Name that in KEELSON_TEMPORAL_BIN.`);
  if (recorded !== undefined && recorded.version !== version && existsSync(join(folder, 'temporal.db'))) {
    throw new Refused(
      `The database in ${folder} belongs to Temporal server ${recorded.version}, and ${binary} holds ${version}. ` +
        'Name the right program in KEELSON_TEMPORAL_BIN, or move that folder away: only past histories are lost.',
    );
  }
  replaceFile(path, JSON.stringify({ version, binary: stamp }));
}

async function freePort(wanted = 0): Promise<number> {
  const probe = createServer().listen(wanted, LOOPBACK);
  await once(probe, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw new Refused(`Cannot listen on ${LOOPBACK}:${wanted} (${error.code}). Free that port or choose another.`);
  });
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

/** Returns as soon as the process exists, so that the worker can load while it starts. The caller holds the lock. */
export async function startServer({ home, form, binary, port: wanted, uiPort }: ServerOptions): Promise<Server> {
  const folder = join(home, form);
  const record = join(home, 'server-process.json');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await endOrphan(record);
  checkVersion(folder, binary);

  const port = await freePort(wanted);
  const args = [
    ...['server', 'start-dev', '--ip', LOOPBACK, '--port', String(port), '--log-format', 'json'],
    ...['--db-filename', join(folder, 'temporal.db')],
    ...(uiPort === undefined ? ['--headless'] : ['--ui-port', String(await freePort(uiPort))]),
    ...DYNAMIC_CONFIG.flatMap((setting) => ['--dynamic-config-value', setting]),
  ];
  const log = openLog(home, 'server');
  // In a group of its own, or Ctrl-C on `keelson serve` would end it before the worker has stopped.
  const child = spawn(binary, args, { stdio: ['ignore', 'ignore', log], detached: true });
  closeSync(log);
  await once(child, 'spawn');
  const pid = child.pid as number;
  replaceFile(record, JSON.stringify(identify(pid) ?? { pid, started: 'ended' }));

  const ended = once(child, 'exit').then(
    ([code, signal]) => new Error(`The Temporal server ended (${signal ?? code}). See ${logPath(home, 'server')}.`),
  );
  const listening = (async () => {
    while (child.exitCode === null && child.signalCode === null && !(await accepts(port))) await sleep(20);
  })();
  const stop = async (signal: NodeJS.Signals): Promise<void> => {
    const overdue = setTimeout(() => child.kill('SIGKILL'), 5000);
    child.kill(signal);
    await ended;
    clearTimeout(overdue);
  };
  return { pid, address: `${LOOPBACK}:${port}`, listening, ended, stop };
}
