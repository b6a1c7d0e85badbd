// A Temporal server with its database on disk, and workers whose every step can be held up.
import { fork, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { startServer, type Server } from '../../workers/embedded/server.ts';
import { temporalSetup } from '../../workers/setup.ts';
import { temporalBinary } from '../temporal.ts';

/** On the lab's own loopback. */
const PORT = 7233;
const ENV = { TEMPORAL_ADDRESS: `127.0.0.1:${PORT}` };

export interface Command {
  address: string;
  ms: number;
}

export type Moment = {
  activity: string;
  /** The same for every attempt. */
  key: string;
  attempt: number;
  /** Whom the activity is about, unless that is the whole cluster. */
  host?: string;
} & (
  { place: 'before' } | { place: 'command'; index: number; address: string } | { place: 'after'; commands: Command[] }
);

/** A worker that stands still at a moment. */
export interface Halt {
  moment: Moment;
  worker: ChildProcess;
  /** Lets it go on, if it lives. Only the first call counts. */
  release(): void;
}

export class Rig {
  client!: Client;
  readonly listeners = new Set<(halt: Halt) => unknown>();
  readonly #workers = new Set<ChildProcess>();
  #server!: Server;

  constructor(readonly home: string) {}

  async start(): Promise<void> {
    mkdirSync(this.home, { recursive: true });
    await this.#startServer();
    const setup = temporalSetup(ENV);
    this.client = new Client({ ...setup.client, connection: await Connection.connect(setup.connection) });
    this.addWorker();
  }

  addWorker(): void {
    const log = openSync(join(this.home, 'worker.log'), 'a');
    const env = { ...process.env, ...ENV, KEELSON_HOME: this.home };
    const worker = fork(new URL('worker.js', import.meta.url), {
      env,
      execArgv: [],
      stdio: ['ignore', log, log, 'ipc'],
    });
    this.#workers.add(worker);
    worker.on('message', async ({ id, moment }: { id: number; moment: Moment }) => {
      let released = false;
      const release = (): void => {
        if (!released) worker.send(id, () => {});
        released = true;
      };
      for (const listener of [...this.listeners]) await listener({ moment, worker, release });
      release();
    });
  }

  lives(worker: ChildProcess): boolean {
    return this.#workers.has(worker);
  }

  async killWorker(worker: ChildProcess): Promise<void> {
    this.#workers.delete(worker);
    if (worker.kill('SIGKILL')) await once(worker, 'exit');
  }

  /** Calls back while there is no server. */
  async killServer(meanwhile: () => Promise<unknown>): Promise<void> {
    await this.#server.stop('SIGKILL');
    await meanwhile();
    await this.#startServer();
  }

  async stop(): Promise<void> {
    for (const worker of [...this.#workers]) await this.killWorker(worker);
    await this.client?.connection.close();
    await this.#server?.stop('SIGTERM');
  }

  async #startServer(): Promise<void> {
    this.#server = await startServer({ home: this.home, form: 'serve', binary: await temporalBinary(), port: PORT });
    await this.#server.listening;
  }
}
