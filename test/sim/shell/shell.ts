/** The state of one shell process. */
import { posix } from 'node:path';
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';
import { Mishap } from '../mishap.ts';
import type { Descriptors } from './streams.ts';
import type { Command } from './syntax.ts';

/** What all the processes of one script share. */
export interface Run {
  pid: number;
  /** Ends them at once. Any other signal lets their traps run, as SIGTERM does. */
  killed: AbortSignal;
  jobs: Promise<number>[];
  /** Inside `unshare`: the folder that is mounted over each folder. Programs and redirections see them. */
  mounts?: Map<string, string>;
}

/** What a process hands down to a program. */
export interface Process {
  run: Run;
  host: Host;
  signal: AbortSignal;
  fds: Descriptors;
  cwd: string;
  umask: number;
}

export type Value = Bytes | readonly Bytes[] | ReadonlyMap<Bytes, Bytes>;

/** Never changed, only replaced, so that a subshell can share it. */
export interface Variable {
  readonly value?: Value;
  readonly exported: boolean;
}

/** Commands are skipped until this reaches the loop, function or shell that it leaves. */
type Jump = { kind: 'exit' | 'return' } | { kind: 'break' | 'continue'; loops: number };

/** Ends the shell, whatever its options. */
export class Fatal extends Mishap {}

/** Fails one command. */
export class Failure extends Mishap {}

export function absolute(cwd: string, name: Bytes): string {
  if (name.startsWith('/')) return name;
  // No file has the empty name, which would otherwise stand for the folder.
  return name === '' ? '/\0/' : posix.join(cwd, name);
}

export class Shell implements Process {
  readonly run: Run;
  readonly host: Host;
  readonly fds: Descriptors;
  signal: AbortSignal;
  cwd: string;
  umask: number;

  name: Bytes;
  args: Bytes[];
  readonly variables: Map<string, Variable>;
  functions: ReadonlyMap<string, Command>;
  /** Of `set` and `shopt` alike. */
  readonly options: Set<string>;
  /** For each running function, what its local variables hide. */
  readonly frames: Map<string, Variable | undefined>[];
  readonly started: number;
  status: number;
  /** Above 0 where a status is being tested, so that `set -e` does not apply. */
  testing: number;

  jump?: Jump;
  trap?: Bytes;
  /** Of the last `$(…)`, which a command without a name takes for its own. */
  substitutionStatus = 0;
  /** The descriptors of `<(…)` whose command has not ended. */
  readonly lent: number[] = [];
  /** Indexes into `run.jobs`. */
  jobs: number[] = [];

  /** A subshell if `parent` is given, else a new bash. */
  constructor(process: Process, parent?: Shell) {
    this.run = process.run;
    this.host = process.host;
    this.fds = process.fds.copy();
    this.signal = process.signal;
    this.cwd = process.cwd;
    this.umask = process.umask;
    this.name = parent?.name ?? 'bash';
    this.args = parent?.args ?? [];
    this.variables = new Map(parent?.variables);
    this.functions = parent?.functions ?? new Map();
    this.options = new Set(parent?.options);
    this.frames = parent?.frames.length ? [new Map<string, Variable>()] : [];
    this.started = parent?.started ?? Date.now();
    this.status = parent?.status ?? 0;
    this.testing = parent?.testing ?? 0;
  }

  fork(): Shell {
    return new Shell(this, this);
  }

  value(name: string): Value | undefined {
    if (name === 'SECONDS') return String(Math.floor(Date.now() / 1000) - Math.floor(this.started / 1000));
    return this.variables.get(name)?.value;
  }

  text(name: string): Bytes | undefined {
    const value = this.value(name);
    return typeof value !== 'object' ? value : 'get' in value ? value.get('0') : value[0];
  }

  set(name: string, value: Value | undefined, exported = this.variables.get(name)?.exported ?? false): void {
    this.variables.set(name, { value, exported });
  }

  restore(hidden: Map<string, Variable | undefined>): void {
    for (const [name, variable] of hidden) {
      if (variable) this.variables.set(name, variable);
      else this.variables.delete(name);
    }
  }

  environment(): Record<string, Bytes> {
    const env: Record<string, Bytes> = {};
    for (const [name, { value, exported }] of this.variables)
      if (exported && typeof value === 'string') env[name] = value;
    return env;
  }

  path(name: Bytes): string {
    return absolute(this.cwd, name);
  }

  out(text: Bytes): void {
    const write = this.fds.get(1)?.write;
    if (write === undefined) throw new Failure('write error: Bad file descriptor');
    write(text);
  }

  complain(message: string): void {
    this.fds.get(2)?.write?.(`${this.name}: ${message}\n`);
  }
}
