import type { Bytes } from './disk.ts';
import type { Host } from './host.ts';

/** One run of a program. All its text is `Bytes`: arguments, environment, input and output. */
export interface Call {
  host: Host;
  /** Without the program's own name. */
  args: Bytes[];
  env: Record<string, Bytes>;
  umask: number;
  /** Of a program that was downloaded: see `executable`. */
  version?: string;
  /** Fires when the process is killed, or its host loses power. Whatever waits must then throw its reason. */
  signal: AbortSignal;
  /** Makes a path absolute. */
  path(name: Bytes): string;
  /** A file's content. `-` and `/dev/stdin` are all that is left of standard input, and `/dev/fd/N` works too. */
  read(name: Bytes): Bytes;
  out(text: Bytes): void;
  err(text: Bytes): void;
  /** What a descriptor is open on. `closed` resolves once no process has it open any more. */
  descriptor(fd: number): { path: string; closed: Promise<void> } | undefined;
  /** Runs another program, found by PATH, with this one's descriptors. */
  run(argv: Bytes[], changes?: Partial<Pick<Call, 'env' | 'signal'>>): Promise<number>;
}

/** Gives its exit code. Nothing stands for 0. */
export type Program = (call: Call) => number | void | Promise<number | void>;

/** The content of a program's file. The shell runs `host.programs[name]` for it, wherever it has been copied. */
export function executable(name: string, version = ''): Bytes {
  return `#!simulated ${name} ${version}\n`;
}

/** For a flag, a verb or syntax that is not simulated. It fails the test, however the script treats exit codes. */
export class NotSimulated extends Error {}
