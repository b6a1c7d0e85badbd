import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { until } from '../../test/e2e/lab.ts';
import type { DaemonRecord } from '../../workers/embedded/home.ts';
import { identify } from '../../workers/embedded/process-identity.ts';
import { between, read, type Reading } from './meter.ts';
import type { Line } from './profiles.ts';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
/** A command that hangs must leave time for the other rows. */
const PATIENCE_MS = 8 * 60_000;

export interface Command {
  /** Rejects unless it succeeds. `output` is its standard output alone. */
  ended: Promise<{ output: string; lines: Line[]; used: Reading }>;
  /** What it had used by the time that it printed `text`. */
  prints(text: string): Promise<Reading>;
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** The built CLI with an embedded server of its own, as on a user's first run. */
export class Keelson {
  private readonly home = mkdtempSync(join(tmpdir(), 'keelson-bench-'));

  constructor(private readonly log: string) {}

  /** Each line also goes to the log with its time. */
  start(args: string[]): Command {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')));
    appendFileSync(this.log, `$ keelson ${args.join(' ')}\n`);
    const start = read();
    const child = spawn(process.execPath, [CLI, ...args], {
      env: { ...env, KEELSON_HOME: this.home, NO_COLOR: '1' },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: PATIENCE_MS,
    });
    const lines: Line[] = [];
    for (const stream of [child.stdout, child.stderr]) {
      createInterface(stream).on('line', (text) => {
        const at = between(start, read());
        lines.push({ text, at });
        appendFileSync(this.log, `${at.time.toFixed(1).padStart(7)} s  ${text}\n`);
      });
    }
    let output = '';
    child.stdout.on('data', (data: Buffer) => (output += data.toString()));
    const ended = once(child, 'close').then(([code, signal]) => {
      if (code === 0) return { output, lines, used: between(start, read()) };
      const last = lines.slice(-8).map(({ text }) => text);
      throw new Error([`keelson ${args[0]} ended with ${signal ?? code}. See ${this.log}`, ...last].join('\n  '));
    });
    const prints = async (text: string): Promise<Reading> => {
      const printed = until(`"${text}"`, () => lines.find((line) => line.text.includes(text)));
      return (await Promise.race([printed, ended.then(() => printed)])).at;
    };
    return { ended, prints };
  }

  /** The most memory that the worker has held since it started, without Temporal's server. */
  workerPeakMegabytes(): number {
    const pid = this.daemon()?.pid;
    const kibibytes = pid && /^VmHWM:\s+(\d+) kB$/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    if (!kibibytes) throw new Error(`The worker has ended, so its peak memory is unknown. See ${this.log}`);
    return (Number(kibibytes) * 1024) / 1e6;
  }

  /** As when it has been idle: the next command has to start the server and the worker. */
  async endDaemon(): Promise<void> {
    const daemon = this.daemon();
    if (daemon === undefined) return;
    signal(daemon.pid, 'SIGTERM');
    await until('the worker and the server to end', () => !identify(daemon.pid) && !identify(daemon.serverPid));
  }

  killWorker(): void {
    const daemon = this.daemon();
    if (daemon === undefined) throw new Error(`There is no worker to kill. See ${this.log}`);
    signal(daemon.pid, 'SIGKILL');
  }

  /** So that an idle worker takes nothing from the next measurement. */
  stop(): void {
    const daemon = this.daemon();
    for (const pid of daemon ? [daemon.pid, daemon.serverPid] : []) signal(pid, 'SIGKILL');
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  private daemon(): DaemonRecord | undefined {
    const file = join(this.home, 'embedded.json');
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  }
}
