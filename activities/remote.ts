import { KEELSON } from '../cluster/layout.ts';
import { NeedsPerson, Refused } from '../cluster/problem.ts';
import type { Lease, Peer } from '../cluster/scope.ts';
import { sh, type Script } from '../cluster/shell.ts';
import type { ExecOptions, ExecResult, Shells } from './ssh/shell.ts';

const LEASE_LOST = 97;

export function tail(text: string, lines = 15): string {
  return text
    .trimEnd()
    .split('\n')
    .slice(-lines)
    .map((line) => line.slice(0, 500))
    .join('\n');
}

/** The first line of a host's lease file while this operation holds it. */
export function leaseToken({ epoch, runId }: Lease): string {
  return `${epoch} ${runId}`;
}

/** A root shell on one host. `what` completes the sentence "could not …" in an error. */
export class Remote {
  readonly peer: Peer;
  readonly #shells: Shells;
  readonly #signal: AbortSignal;
  readonly #lease?: Lease;

  constructor(peer: Peer, shells: Shells, signal: AbortSignal, lease?: Lease) {
    this.peer = peer;
    this.#shells = shells;
    this.#signal = signal;
    this.#lease = lease;
  }

  get name(): string {
    return this.peer.name;
  }

  /** For a script that only reads, and whose failure is an answer. */
  async ask(script: Script, options: ExecOptions = {}): Promise<ExecResult> {
    this.#signal.throwIfAborted();
    try {
      return await this.#shells.exec(this.peer.login, script, { signal: this.#signal, ...options });
    } catch (error) {
      if (error instanceof Error && !this.#signal.aborted) {
        throw new (error instanceof NeedsPerson ? NeedsPerson : Error)(`${this.name}: ${error.message}`);
      }
      throw error;
    }
  }

  async read(what: string, script: Script, options?: ExecOptions): Promise<string> {
    return this.#output(what, await this.ask(script, options));
  }

  /** Runs only while the host's lease is this operation's, so a worker that wakes up late changes nothing. */
  async attempt(script: Script, options?: ExecOptions): Promise<ExecResult> {
    if (this.#lease === undefined) throw new Refused(`${this.name} cannot be changed without a lease.`);
    const guard = sh`{ read -r lease_token <${KEELSON.lease} && [[ $lease_token == ${leaseToken(this.#lease)} ]]; } || exit ${LEASE_LOST}`;
    const result = await this.ask(sh`${[guard, script]}`, options);
    if (result.code !== LEASE_LOST) return result;
    throw new NeedsPerson(
      `${this.name}: this operation no longer holds the host's lease. It was unlocked, taken over or wiped. Cancel, and plan again.`,
    );
  }

  async change(what: string, script: Script, options?: ExecOptions): Promise<string> {
    return this.#output(what, await this.attempt(script, options));
  }

  #output(what: string, { code, stdout, stderr }: ExecResult): string {
    if (code !== 0) throw new Error(`${this.name}: could not ${what} (exit ${code}).\n${tail(stderr)}`.trimEnd());
    return stdout;
  }
}
