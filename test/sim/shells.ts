/** Root shells on simulated hosts, with no SSH between. */
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { ConnectionLost, type ExecOptions, type ExecResult, type Shells } from '../../activities/ssh/shell.ts';
import type { Login } from '../../cluster/login.ts';
import type { Script } from '../../cluster/shell.ts';
import { toBytes, toText, type Bytes } from './disk.ts';
import type { Host } from './host.ts';
import { runAs } from './script.ts';
import type { World } from './world.ts';

/** One call of `exec`. */
export interface Command {
  host: Host;
  source: string;
  /** Breaks its connection. As under sshd, a script that has started runs on, unheard. */
  cut(): void;
  /** Breaks its connection, and ends the script where it is. */
  kill(): void;
}

/** Each is awaited, and may call `command.cut()`, `command.kill()` or `command.host.powerOff()`. */
export interface Hooks {
  /** A command that is cut here never starts. */
  beforeCommand?(command: Command): unknown;
  /** For the programs of jobs and units too, see `World.beforeProgram`. */
  beforeProgram?(command: Command, argv: Bytes[]): unknown;
  /** A command that is cut here has done its work, and its answer is lost. */
  afterCommand?(command: Command, result: ExecResult): unknown;
}

/** Where a host is logged in to. It is on loopback, so that no inventory of a world can lead off this machine. */
export const loginAddress = (host: Host): string => host.address.replace(/^10\./, '127.');

export interface SimulatedShells extends Shells {
  exec(
    login: Pick<Login, 'user' | 'address'>,
    script: Pick<Script, 'source'>,
    options?: ExecOptions,
  ): Promise<ExecResult>;
}

export function createSimulatedShells(world: World, hooks: Hooks = {}): SimulatedShells {
  const exec: SimulatedShells['exec'] = async (login, script, { stdin, stdout, signal } = {}) => {
    signal?.throwIfAborted();
    const place = `${login.user}@${login.address}`;
    const host = world.find(login.address.replace(/^127\./, '10.'));
    if (!host?.on) throw new Error(`Cannot reach ${place} over SSH: connect EHOSTUNREACH.`);

    const { pid } = host.spawn({ program: 'bash' });
    const life = host.lifeOf(pid);
    const terminate = new AbortController();
    let heard = true;
    let fail: (error: unknown) => void = () => {};
    const failed = new Promise<never>((_resolve, reject) => (fail = (error) => ((heard = false), reject(error))));
    const cut = (): void => fail(new ConnectionLost(`Lost the SSH connection to ${place}: read ECONNRESET.`));
    const end = (): void => void (life.aborted || host.kill(pid));
    const cancel = (): void => (fail(signal?.reason), terminate.abort());
    const command: Command = { host, source: script.source, cut, kill: () => (cut(), end()) };
    signal?.addEventListener('abort', cancel);

    async function run(host: Host): Promise<ExecResult> {
      const { boots } = host;
      await hooks.beforeCommand?.(command);
      const input = stdin instanceof Readable ? await buffer(stdin) : (stdin ?? '');
      const beforeProgram = async (argv: Bytes[]): Promise<void> => void (await hooks.beforeProgram?.(command, argv));
      const options = {
        stdin: toBytes(input),
        terminate: terminate.signal,
        ...(hooks.beforeProgram && { beforeProgram }),
      };
      const outcome = heard && !life.aborted && (await runAs(host, pid, toBytes(script.source), options));
      if (!outcome) return (cut(), failed);
      const result = {
        code: outcome.code,
        stdout: stdout ? '' : toText(outcome.stdout),
        stderr: toText(outcome.stderr),
      };
      await hooks.afterCommand?.(command, result);
      if (!host.on || host.boots !== boots) cut();
      if (!heard) return failed;
      if (stdout) await new Promise((written) => stdout.write(Buffer.from(outcome.stdout, 'latin1'), written));
      return result;
    }

    try {
      return await Promise.race([failed, world.track(run(host).finally(end))]);
    } finally {
      signal?.removeEventListener('abort', cancel);
    }
  };
  return { exec, close: async () => {} };
}
