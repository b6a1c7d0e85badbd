// The built CLI, with a home of its own, as a user runs it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import { expect } from 'vitest';
import type { Plan } from '../../cluster/plan.ts';
import { sh } from '../../cluster/shell.ts';
import { connectEmbedded, decodedPayloads } from '../../workers/embedded/client.ts';
import { isEncrypted } from '../../workers/embedded/codec.ts';
import { until } from './lab.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const HISTORIES = fileURLToPath(new URL('../histories/', import.meta.url));

export interface Outcome {
  code: number | null;
  stdout: string;
  /** Standard output and standard error, as they came. */
  output: string;
}

export interface Running {
  ended: Promise<Outcome>;
  /** Waits until the command has printed this. */
  prints(pattern: RegExp, timeoutSeconds?: number): Promise<unknown>;
}

/** Resolves when it is time to kill the worker and the server. */
export type Moment = (command: Running) => Promise<unknown>;

function isAlive(pid: number): boolean {
  return existsSync(`/proc/${pid}`) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
}

export class Keelson {
  readonly home = mkdtempSync(join(tmpdir(), 'keelson-'));
  /** All that the commands have printed. */
  printed = '';

  constructor(
    readonly env: Record<string, string> = {},
    private readonly program = [process.execPath, MAIN],
  ) {}

  start(...args: string[]): Running {
    const env = { ...process.env, KEELSON_HOME: this.home, ...this.env };
    const [file, ...line] = [...this.program, ...args];
    const child = spawn(file, line, { cwd: this.home, env, stdio: ['ignore', 'pipe', 'pipe'] });
    let [stdout, output] = ['', ''];
    child.stdout.on('data', (data) => (stdout += data));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (data) => {
        output += data;
        this.printed += data;
        if (process.env.KEELSON_SHOW) process.stderr.write(data);
      });
    }
    const ended = once(child, 'close').then(([code]) => ({ code, stdout, output }));
    const prints = async (pattern: RegExp, timeoutSeconds = 600) => {
      await until(
        `${pattern} from keelson ${args[0]}`,
        () => pattern.test(output) || child.exitCode !== null,
        timeoutSeconds,
      );
      if (!pattern.test(output)) expect((await ended).output).toMatch(pattern);
    };
    return { ended, prints };
  }

  run(...args: string[]): Promise<Outcome> {
    return this.start(...args).ended;
  }

  /** Types each answer once the question has been asked anew, and gives all that the terminal showed. */
  async atTerminal(args: string[], question: RegExp, answers: string[]): Promise<string> {
    const line = sh`${[...this.program, ...args]}`.source;
    const env = { ...process.env, KEELSON_HOME: this.home, SHELL: '/bin/bash', ...this.env };
    const child = spawn('script', ['--quiet', '--command', line, '/dev/null'], { cwd: this.home, env });
    const closed = once(child, 'close');
    let shown = '';
    child.stdout.on('data', (data) => (shown += data));
    let read = 0;
    for (const answer of answers) {
      await until(`${question}`, () => question.test(shown.slice(read)) || Promise.reject(new Error(shown)), 60);
      read = shown.length;
      child.stdin.write(`${answer}\r`);
    }
    await closed;
    return shown;
  }

  async succeed(...args: string[]): Promise<Outcome> {
    const outcome = await this.run(...args);
    expect(outcome.code, outcome.output).toBe(0);
    return outcome;
  }

  async plan(...args: string[]): Promise<Plan> {
    return JSON.parse((await this.succeed('plan', '--json', ...args)).stdout);
  }

  /** `kill -9` of the worker and the server. */
  async crash(): Promise<void> {
    const { pid, serverPid } = JSON.parse(readFileSync(join(this.home, 'embedded.json'), 'utf8'));
    const alive = [pid, serverPid].filter(isAlive);
    for (const one of alive) process.kill(one, 'SIGKILL');
    await until('the worker and the server to die', () => !alive.some(isAlive));
  }

  /** Runs a command, crashes at each moment, and each time runs it again. Gives the last run's outcome. */
  async throughCrashes(args: string[], moments: Moment[]): Promise<Outcome> {
    for (const [index, moment] of moments.entries()) {
      const command = this.start(...args);
      const early = await Promise.race([command.ended, moment(command).then(() => undefined)]);
      expect(early?.output, `it ended before crash ${index + 1}`).toBeUndefined();
      await this.crash();
      await command.ended;
    }
    return this.run(...args);
  }

  /** Every history, decrypted, with the logs and all that was printed. */
  async everythingKept(): Promise<string> {
    const { client, close } = await connectEmbedded(this.home);
    const texts = [this.printed];
    for await (const { history } of client.workflow.list().intoHistories()) {
      texts.push(JSON.stringify(history), ...(await decodedPayloads(client, history)));
    }
    await close();
    const logs = join(this.home, 'logs');
    return [...texts, ...readdirSync(logs).map((name) => readFileSync(join(logs, name), 'utf8'))].join('\n');
  }

  /** With KEELSON_RECORD set, adds the latest run of a workflow type to the histories that `npm test` replays. */
  async record(type: string, name: string): Promise<void> {
    if (!process.env.KEELSON_RECORD) return;
    const { client, close } = await connectEmbedded(this.home);
    const [codec] = client.options.loadedDataConverter.payloadCodecs;
    const decrypt = async (message): Promise<void> => {
      if (typeof message !== 'object' || message === null || message instanceof Uint8Array) return;
      // It names paths of the machine that ran it.
      if (message.stackTrace) message.stackTrace = '';
      if (message.data instanceof Uint8Array && isEncrypted(message))
        Object.assign(message, (await codec.decode([message]))[0]);
      else for (const inner of Object.values(message)) await decrypt(inner);
      if (!message.encodedAttributes) return;
      // An encrypted failure keeps its message and its stack there.
      message.message = JSON.parse(Buffer.from(message.encodedAttributes.data).toString()).message;
      message.encodedAttributes = null;
    };
    const runs = [];
    for await (const run of client.workflow.list({ query: `WorkflowType = '${type}'` })) runs.push(run);
    const [{ workflowId, runId }] = runs.sort((a, b) => b.startTime - a.startTime);
    const history = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    await decrypt(history);
    writeFileSync(join(HISTORIES, `${name}.json.gz`), gzipSync(JSON.stringify(JSON.parse(historyToJSON(history)))));
    await close();
  }

  async stop(): Promise<void> {
    if (existsSync(join(this.home, 'embedded.json'))) await this.crash();
    rmSync(this.home, { recursive: true, force: true });
  }
}
