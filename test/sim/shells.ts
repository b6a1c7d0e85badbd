/** Root shells on simulated hosts, with no SSH between. */
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { ConnectionLost, type ExecOptions, type ExecResult, type Shells } from '../../activities/ssh/shell.ts';
import type { Login } from '../../cluster/login.ts';
import type { Script } from '../../cluster/shell.ts';
import { toBytes, toText } from './disk.ts';
import type { Host } from './host.ts';
import { runAs } from './script.ts';
import type { World } from './world.ts';

/** Where a host is logged in to. It is on loopback, so that no inventory of a world can lead off this machine. */
export const loginAddress = (host: Host): string => host.address.replace(/^10\./, '127.');

/** A signal gives the script SIGTERM, and its end is not waited for. */
export async function runCommand(host: Host, source: string, options: ExecOptions = {}): Promise<ExecResult> {
  const { stdin, stdout, signal } = options;
  const { pid } = host.spawn({ program: 'bash' });
  const life = host.lifeOf(pid);

  async function run(): Promise<ExecResult> {
    const input = toBytes(await (stdin instanceof Readable ? buffer(stdin) : (stdin ?? '')));
    signal?.throwIfAborted();
    const outcome = !life.aborted && (await runAs(host, pid, toBytes(source), { stdin: input, terminate: signal }));
    signal?.throwIfAborted();
    if (!outcome) throw new ConnectionLost(`Lost the SSH connection to ${loginAddress(host)}: read ECONNRESET.`);
    if (stdout) await new Promise((written) => stdout.write(Buffer.from(outcome.stdout, 'latin1'), written));
    return { code: outcome.code, stdout: stdout ? '' : toText(outcome.stdout), stderr: toText(outcome.stderr) };
  }

  let cancel = (): void => {};
  const cancelled = new Promise<never>((_resolve, reject) => (cancel = () => reject(signal?.reason)));
  signal?.addEventListener('abort', cancel);
  try {
    return await Promise.race([cancelled, host.world.track(run().finally(() => life.aborted || host.kill(pid)))]);
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}

export function createSimulatedShells(world: World): Shells {
  async function exec({ user, address }: Login, { source }: Script, options?: ExecOptions): Promise<ExecResult> {
    options?.signal?.throwIfAborted();
    const host = world.find(address.replace(/^127\./, '10.'));
    if (!host?.on) throw new Error(`Cannot reach ${user}@${address} over SSH: connect EHOSTUNREACH.`);
    return runCommand(host, source, options);
  }
  return { exec, close: async () => {} };
}
