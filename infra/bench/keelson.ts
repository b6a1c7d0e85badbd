import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { lab } from '../../test/e2e/lab.ts';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The built CLI with an embedded server of its own, as on a user's first run. */
export class Keelson {
  private readonly home = mkdtempSync(join(tmpdir(), 'keelson-bench-'));

  constructor(private readonly log: string) {}

  /** Returns its standard output. Each line also goes to the log with its time, which makes the log a profile. */
  async run(...args: string[]): Promise<string> {
    const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_')));
    appendFileSync(this.log, `$ keelson ${args.join(' ')}\n`);
    const start = performance.now();
    const child = spawn(process.execPath, [CLI, ...args, '-i', lab.inventoryAsItStands], {
      env: { ...env, KEELSON_HOME: this.home },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const record = (line: string): void =>
      appendFileSync(this.log, `${((performance.now() - start) / 1000).toFixed(1).padStart(7)} s  ${line}\n`);
    const output: string[] = [];
    createInterface(child.stderr).on('line', record);
    createInterface(child.stdout).on('line', (line) => {
      record(line);
      output.push(line);
    });
    const [code, signal] = await once(child, 'close');
    if (code !== 0) throw new Error(`keelson ${args.join(' ')} ended with ${signal ?? code}. See ${this.log}`);
    return output.join('\n');
  }

  /** The most memory that the worker has held since it started, without Temporal's server. */
  workerPeakMegabytes(): number {
    const pid = this.coordinator()?.pid;
    const kibibytes = pid && /^VmHWM:\s+(\d+) kB$/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    if (!kibibytes) throw new Error(`The worker has ended, so its peak memory is unknown. See ${this.log}`);
    return (Number(kibibytes) * 1024) / 1e6;
  }

  /** So that an idle worker takes nothing from the next measurement. */
  stop(): void {
    const coordinator = this.coordinator();
    for (const pid of coordinator ? [coordinator.pid, coordinator.serverPid] : []) {
      try {
        process.kill(pid, 'SIGKILL');
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
      }
    }
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  private coordinator(): { pid: number; serverPid: number } | undefined {
    const file = join(this.home, 'embedded.json');
    return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
  }
}
