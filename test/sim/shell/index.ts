/** As much of bash as Keelson's scripts use, on a simulated host. */
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';
import { NotSimulated } from '../program.ts';
import { startShell } from './bash.ts';
import { runToEnd, TERMINATED } from './interpret.ts';
import { parse } from './parse.ts';
import type { Run } from './shell.ts';
import { Descriptors, Pipe, Stream } from './streams.ts';

export { bash } from './bash.ts';

export interface ScriptOptions {
  stdin?: Bytes;
  env?: Record<string, Bytes>;
  /** As SIGTERM to all its processes: their EXIT traps run, and the code is 143. */
  terminate?: AbortSignal;
}

export interface Outcome {
  code: number;
  stdout: Bytes;
  stderr: Bytes;
}

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin';

/**
 * Runs a script as Keelson's loader does, and ends when its background jobs have too. If the process `pid` is killed,
 * no trap runs and this rejects.
 */
export async function runScript(host: Host, pid: number, source: Bytes, options: ScriptOptions): Promise<Outcome> {
  const script = parse(source);
  const [killed, { terminate }] = [host.lifeOf(pid), options];
  const signal = terminate ? AbortSignal.any([killed, terminate]) : killed;
  const run: Run = { pid, killed, jobs: [] };
  const env = { LC_ALL: 'C', HOME: '/root', PATH, ...options.env };
  const shell = startShell({ run, host, signal, fds: new Descriptors(), cwd: '/', umask: 0o022 }, env);
  for (const option of ['errexit', 'nounset', 'pipefail']) shell.options.add(option);

  const [stdout, stderr] = [new Pipe(), new Pipe()];
  shell.fds.set(0, new Stream('pipe', options.stdin));
  shell.fds.set(1, stdout.inlet);
  shell.fds.set(2, stderr.inlet);

  let code;
  try {
    code = await runToEnd(shell, script);
    for (const job of run.jobs) await job;
  } catch (error) {
    if (!terminate?.aborted || error instanceof NotSimulated) throw error;
    code = TERMINATED;
  }
  killed.throwIfAborted();
  host.tick();
  return { code, stdout: stdout.content, stderr: stderr.content };
}
