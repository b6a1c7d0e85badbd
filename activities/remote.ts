import { KEELSON } from '../cluster/layout.ts';
import { NeedsPerson, Refused } from '../cluster/problem.ts';
import type { Lease, Peer } from '../cluster/scope.ts';
import { sh, type Script } from '../cluster/shell.ts';
import type { Transcript } from './output/transcript.ts';
import { ConnectionLost, type ExecOptions, type ExecResult, type Shells } from './ssh/shell.ts';

const LEASE_LOST = 97;
const OVERLAP_SECONDS = 3;
/** A host that has gone silent must not hold up the step for the sake of its log. */
const LOG_PATIENCE_MS = 5000;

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

/** What one attempt at an activity works with. */
export interface Attempt {
  shells: Shells;
  /** Fires when the activity is cancelled, or has been given to another worker. */
  signal: AbortSignal;
  /** Which activity of the workflow this is, and which try at it, from 1. */
  activity?: { id: string; attempt: number };
  transcript?: Transcript;
}

type Try = NonNullable<Attempt['activity']>;

function holds(lease: Lease): Script {
  return sh`{ read -r lease_token <${KEELSON.lease} && [[ $lease_token == ${leaseToken(lease)} ]]; }`;
}

function markOf({ id }: Try, { runId }: Lease): string {
  return `${KEELSON.attemptMark}${runId}-${id}`;
}

function readMark(path: string): Script {
  return sh`latest=0; [[ ! -s ${path} ]] || read -r latest <${path} || true`;
}

/**
 * A retry leaves its number on the host, which shuts out an earlier attempt whose worker is still going. It does so
 * even before it reads, or that attempt would go on changing what it has seen. A command that is under way gets time
 * to end, since two that write one file share its draft. Those that take long have locks of their own.
 */
function shutOutEarlier(activity: Try, lease: Lease): Script {
  const [path, { attempt }] = [markOf(activity, lease), activity];
  return sh`if ${holds(lease)} 2>/dev/null; then
  ${readMark(path)}
  [[ $latest -ge ${attempt} ]] || { echo ${attempt} >${path}; flock --timeout ${OVERLAP_SECONDS} ${KEELSON.commandLock} true || true; }
fi`;
}

function latestAttemptOnly(activity: Try, lease: Lease): Script {
  return sh`${readMark(markOf(activity, lease))}; [[ $latest -le ${activity.attempt} ]] || exit ${LEASE_LOST}`;
}

/** A root shell on one host. `what` completes the sentence "could not …" in an error. */
export class Remote {
  readonly peer: Peer;
  readonly #attempt: Attempt;
  readonly #lease?: Lease;

  constructor(peer: Peer, attempt: Attempt, lease?: Lease) {
    this.peer = peer;
    this.#attempt = attempt;
    this.#lease = lease;
  }

  get name(): string {
    return this.peer.name;
  }

  /** For a script that only reads, and whose failure is an answer. */
  async ask(script: Script, options: ExecOptions = {}): Promise<ExecResult> {
    const { shells, signal, activity } = this.#attempt;
    signal.throwIfAborted();
    const whole =
      this.#lease && activity && activity.attempt > 1 ? sh`${[shutOutEarlier(activity, this.#lease), script]}` : script;
    try {
      return await shells.exec(this.peer.login, whole, { signal, ...options });
    } catch (error) {
      if (error instanceof Error && !signal.aborted) {
        const Kind = [NeedsPerson, ConnectionLost].find((kind) => error instanceof kind) ?? Error;
        throw new Kind(`${this.name}: ${error.message}`);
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
    const guard = sh`${holds(this.#lease)} || exit ${LEASE_LOST}`;
    const presence = sh`exec {command_lock}>>${KEELSON.commandLock}; flock --shared "$command_lock"`;
    const { activity } = this.#attempt;
    const result = await this.ask(
      sh`${[presence, guard, activity ? latestAttemptOnly(activity, this.#lease) : sh``, script]}`,
      options,
    );
    if (result.code !== LEASE_LOST) return result;
    throw new NeedsPerson(
      `${this.name}: this operation no longer holds the host's lease. It was unlocked, taken over or wiped. Cancel, and plan again.`,
    );
  }

  async change(what: string, script: Script, options?: ExecOptions): Promise<string> {
    const result = await this.attempt(script, options);
    // Standard output is for Keelson to read, and can be a key.
    this.note(what, result.code, result.stderr);
    return this.#output(what, result);
  }

  /** Whether `note` does anything. Only an operation that holds the lease leaves a trace on a host. */
  get keepsOutput(): boolean {
    return this.#attempt.transcript !== undefined && this.#lease !== undefined;
  }

  /** Keeps what a command printed for `keelson logs`. */
  note(what: string, code: number, output: string): void {
    const write = (script: Script, stdin: string): Promise<unknown> =>
      this.attempt(script, { stdin, signal: AbortSignal.timeout(LOG_PATIENCE_MS) });
    if (this.keepsOutput) this.#attempt.transcript?.add(this.name, write, { what, code, output });
  }

  #output(what: string, { code, stdout, stderr }: ExecResult): string {
    if (code !== 0) throw new Error(`${this.name}: could not ${what} (exit ${code}).\n${tail(stderr)}`.trimEnd());
    return stdout;
  }
}
