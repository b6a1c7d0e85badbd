import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Refused } from '../../cluster/problem.ts';
import { TASK_QUEUE } from '../operations.ts';
import { stopSignal } from '../stop-signal.ts';
import { listen, type Answer, type Question, type Work } from './control.ts';
import type { Crew } from './crew.ts';
import { differences, fingerprint } from './environment.ts';
import { recordPath, replaceFile, secretsFolder, type DaemonRecord } from './home.ts';
import { SecretFolders } from './secret-folders.ts';
import { startServer, type Server, type ServerOptions } from './server.ts';

const IDLE_SECONDS = 300;
const TICK_MS = 1000;

/** Why the daemon stops: it was told to, nobody needs it, or a command waits to start another. */
type Ending = 'signal' | 'idle' | 'replaced';

function idleLimitMs(): number {
  const seconds = Number(process.env.KEELSON_IDLE_SECONDS || IDLE_SECONDS);
  if (!(seconds > 0)) throw new Refused('KEELSON_IDLE_SECONDS must be a number of seconds above zero.');
  return seconds * 1000;
}

class Daemon {
  readonly ending: Promise<Ending>;
  readonly crew: Promise<Crew>;
  private end!: (ending: Ending) => void;
  private fail!: (error: unknown) => void;
  private ended = false;
  private commands = 0;
  /** Counts arrivals, so that a check that took time can tell whether a command came and went meanwhile. */
  private arrivals = 0;
  private runsOperations = false;
  private readonly environment = fingerprint();
  private readonly queues: Record<Work, string>;
  private readonly secrets: SecretFolders;

  constructor(
    private readonly options: ServerOptions,
    private readonly server: Server,
  ) {
    this.ending = new Promise((resolve, reject) => {
      this.end = (ending) => {
        this.ended = true;
        resolve(ending);
      };
      this.fail = reject;
    });
    void stopSignal().then(() => this.end('signal'));
    void server.ended.then(this.fail);
    // A queue that no later daemon polls, so that an errand cut off by a crash is never taken up again.
    const errands = options.form === 'serve' ? TASK_QUEUE : `${TASK_QUEUE}-errands-${randomUUID()}`;
    this.queues = { errands, operations: TASK_QUEUE };
    this.crew = import('./crew.ts').then(({ assemble }) => assemble(options.home, options.form, server, this.fail));
    this.crew.catch(this.fail);
    this.secrets = new SecretFolders(secretsFolder(options.home, options.form), async (id) =>
      (await this.crew).isRunning(id),
    );
  }

  async poll(work: Work): Promise<void> {
    this.runsOperations ||= work === 'operations';
    await (await this.crew).poll(this.queues[work]);
  }

  receive(questions: AsyncIterable<Question>, reply: (answer: Answer) => void): void {
    this.commands += 1;
    this.arrivals += 1;
    this.converse(questions, reply)
      .catch(this.fail)
      .finally(() => {
        this.commands -= 1;
        this.secrets.release(questions);
      });
  }

  private async converse(questions: AsyncIterable<Question>, reply: (answer: Answer) => void): Promise<void> {
    const { form } = this.options;
    let differing: string[] = [];
    for await (const question of questions) {
      await this.crew;
      if (question.ask === 'hello') differing = differences(this.environment, question.environment);
      const unwanted =
        question.ask === 'retire' || (question.ask === 'hello' && question.replace && differing.length > 0);
      if (unwanted && (await this.isIdle(1))) this.end('replaced');
      if (this.ended) return;
      if (question.ask === 'poll') await this.poll(question.work);
      if (question.ask === 'claim') this.secrets.claim(questions, question.workflowId);
      if (question.ask === 'release') {
        this.secrets.release(questions);
        await this.secrets.sweep();
      }
      const { runsOperations, server, queues } = this;
      reply({ form, address: server.address, errandQueue: queues.errands, runsOperations, differing });
    }
  }

  /** Operations that a crash left behind do not count until a command has asked for them to go on. */
  private async isIdle(expectedCommands: number): Promise<boolean> {
    if (this.options.form === 'serve' || this.commands > expectedCommands) return false;
    const { arrivals } = this;
    const busy = this.runsOperations && (await (await this.crew).hasOperations().catch(() => true));
    return !busy && this.arrivals === arrivals;
  }

  async keepHouse(idleLimit: number): Promise<void> {
    let lastUsed = Date.now();
    while (!this.ended) {
      const { arrivals } = this;
      await sleep(TICK_MS);
      await this.secrets.sweep();
      if (this.arrivals !== arrivals || !(await this.isIdle(0))) lastUsed = Date.now();
      else if (Date.now() - lastUsed >= idleLimit) this.end('idle');
    }
  }
}

/**
 * Holds a server and its workers until SIGTERM or, in the embedded form, until it is idle. The caller holds the lock,
 * and ends the process afterwards: that is what closes the commands' connections.
 */
export async function runDaemon(options: ServerOptions, onReady?: (address: string) => void): Promise<void> {
  const { home, form } = options;
  const idleLimit = idleLimitMs();
  const server = await startServer(options);
  try {
    const record: DaemonRecord = { pid: process.pid, serverPid: server.pid, address: server.address };
    replaceFile(recordPath(home), `${JSON.stringify(record)}\n`);
    const daemon = new Daemon(options, server);
    const work = async (): Promise<Ending> => {
      await listen(home, (questions, reply) => daemon.receive(questions, reply));
      if (form === 'serve') await daemon.poll('operations');
      (await daemon.crew).logger.info('Ready', { ...record, form });
      onReady?.(server.address);
      await daemon.keepHouse(idleLimit);
      return daemon.ending;
    };
    // A replaced daemon has no work in hand, and a command is waiting, so it skips the courtesies.
    if ((await Promise.race([daemon.ending, work()])) === 'replaced') return;
    await Promise.race([daemon.crew.then((crew) => crew.stop()), server.ended]);
    await server.stop('SIGTERM');
  } finally {
    await server.stop('SIGKILL');
    rmSync(recordPath(home), { force: true });
  }
}
