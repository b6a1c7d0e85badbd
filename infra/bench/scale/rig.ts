/** Temporal's server, the built worker and the simulator, each in a process of its own, and the built CLI. */
import { fork, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { TASK_QUEUE } from '../../../cluster/request.ts';
import { temporalBinary } from '../../../test/temporal.ts';
import { startServer } from '../../../workers/embedded/server.ts';
import { pollersOf } from '../../../workers/pollers.ts';
import type { Request } from './simulator.ts';

const CLI = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
const SIMULATOR = fileURLToPath(new URL('simulator.ts', import.meta.url));
/** Linux's USER_HZ. */
const TICKS_A_SECOND = 100;

export type CpuSeconds = Record<'worker' | 'server' | 'CLI' | 'hosts', number>;

export interface Rig {
  /** For inventories. */
  folder: string;
  /** It has no codec, so it sees payloads as they are stored. */
  client: Client;
  simulator(request: Request): Promise<string>;
  /** Gives what the command printed. */
  keelson(...args: string[]): Promise<string>;
  cpuSeconds(): CpuSeconds;
  workerPeakBytes(): number;
}

function cpuOf(pid: number | undefined, whose: 'own' | 'ended children' = 'own'): number {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ');
  const [user, system] = fields.slice(whose === 'own' ? 11 : 13);
  return (Number(user) + Number(system)) / TICKS_A_SECOND;
}

async function printedBy(command: ChildProcess, log: string): Promise<string> {
  const chunks: Buffer[] = [];
  for (const stream of [command.stdout, command.stderr]) stream?.on('data', (chunk) => appendFileSync(log, chunk));
  command.stdout?.on('data', (chunk: Buffer) => chunks.push(chunk));
  const [code, signal] = await once(command, 'close');
  if (code !== 0) throw new Error(`keelson ${command.spawnargs[2]} ended with ${signal ?? code}. See ${log}`);
  return Buffer.concat(chunks).toString();
}

/** A worker fetches for itself what a host cannot, and the simulated mirror's address may be a real one here. */
async function deadEnd(): Promise<NodeJS.ProcessEnv> {
  const proxy = createServer((socket) => socket.on('error', () => {}).end('HTTP/1.1 502 Bad Gateway\r\n\r\n'));
  await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return { http_proxy: url, https_proxy: url, no_proxy: '127.0.0.1' };
}

export async function withRig(logs: string, use: (rig: Rig) => Promise<void>): Promise<void> {
  mkdirSync(logs);
  const folder = mkdtempSync(join(tmpdir(), 'keelson-bench-'));
  const server = await startServer({ home: folder, form: 'serve', binary: await temporalBinary() });
  const children: ChildProcess[] = [];
  const own = <T extends ChildProcess>(child: T): T => (children.push(child), child);
  // However this process ends. The server is in a process group of its own, which Ctrl-C does not reach.
  const end = (): void => {
    for (const child of children) child.kill('SIGKILL');
    void server.stop('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once('exit', end);
  try {
    const inherited = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL|KEELSON)_/.test(name));
    const env = { ...Object.fromEntries(inherited), KEELSON_HOME: folder, TEMPORAL_ADDRESS: server.address };
    const simulator = own(fork(SIMULATOR));
    await server.listening;
    const connection = await Connection.connect({ address: server.address });
    const stdio = ['ignore' as const, 'ignore' as const, openSync(join(logs, 'worker.log'), 'a')];
    const worker = own(spawn(process.execPath, [CLI, 'worker'], { env: { ...env, ...(await deadEnd()) }, stdio }));
    const lost = Promise.race([
      server.ended,
      once(worker, 'exit').then(() => new Error(`The worker has ended. See ${logs}`)),
      once(simulator, 'exit').then(() => new Error('The simulator has ended.')),
    ]);
    const rig: Rig = {
      folder,
      client: new Client({ connection }),
      async simulator(request) {
        simulator.send(request);
        return (await once(simulator, 'message'))[0] as string;
      },
      keelson: (...args) =>
        printedBy(
          own(spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] })),
          join(logs, 'commands.log'),
        ),
      cpuSeconds: () => ({
        worker: cpuOf(worker.pid),
        server: cpuOf(server.pid),
        CLI: cpuOf(process.pid, 'ended children'),
        hosts: cpuOf(simulator.pid),
      }),
      workerPeakBytes: () =>
        1024 * Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`/proc/${worker.pid}/status`, 'utf8'))?.[1]),
    };
    const run = async (): Promise<void> => {
      while ((await pollersOf(rig.client, TASK_QUEUE).catch(() => [])).length === 0)
        await sleep(200, 0, { ref: false });
      await use(rig);
    };
    await Promise.race([run(), lost.then((error) => Promise.reject(error))]).finally(() => connection.close());
  } finally {
    process.off('exit', end);
    end();
  }
}
