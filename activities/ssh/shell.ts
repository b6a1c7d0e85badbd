import type { Readable, Writable } from 'node:stream';
import type { Login } from '../../cluster/login.ts';
import type { Script } from '../../cluster/shell.ts';

export interface ExecOptions {
  /** The script's standard input. Without it, the script reads nothing. */
  stdin?: string | Buffer | Readable;
  /** Takes standard output in place of the result, for what is too large to hold. It is not ended. */
  stdout?: Writable;
  signal?: AbortSignal;
}

export interface ExecResult {
  code: number;
  stdout: string;
  stderr: string;
}

/** A connection that was open has broken, which says nothing yet about a new one. */
export class ConnectionLost extends Error {}

/** Root shells on hosts. */
export interface Shells {
  /**
   * Runs a script under `bash -euo pipefail` as root, in the C locale. The script travels on standard input, so what
   * it holds is in no argument list and no sudo log. A script that fails is a result; a way in that fails is an error.
   */
  exec(login: Login, script: Script, options?: ExecOptions): Promise<ExecResult>;
  close(): Promise<void>;
}

/** A connection that is kept from an earlier command does not outlive a reboot, and the host may be back. */
export function reconnecting<T>(read: () => Promise<T>): Promise<T> {
  return read().catch((error: unknown) => (error instanceof ConnectionLost ? read() : Promise.reject(error)));
}
