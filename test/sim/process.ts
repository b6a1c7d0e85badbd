import type { Bytes } from './disk.ts';
import type { Host } from './host.ts';
import { Mishap } from './mishap.ts';
import type { Program } from './program.ts';

/** What `crictl` shows of a process that runs in a pod. */
export interface Container {
  id: string;
  name: string;
  image: string;
  pod: { id: string; name: string; namespace: string; uid: string };
  /** The host's path for each path inside it. */
  mounts?: Record<string, string>;
}

/** Plain data. */
export interface Process<S = unknown> {
  pid: number;
  /** Names its daemon, if it has one. */
  program: string;
  version: string;
  /** With the program's path or name first. */
  argv: Bytes[];
  env: Record<string, Bytes>;
  startedAt: number;
  /** Its ports refuse connections until then. */
  readyAt: number;
  ports: number[];
  /** The addresses it listens on. Without them, all. */
  addresses?: string[];
  /** Files that it holds a lock on. */
  locks?: string[];
  unit?: string;
  container?: Container;
  /** The daemon's own: what it read when it started, for example. */
  state: S;
}

export interface Exit {
  code: number;
  output: Bytes;
}

export type Launch = Pick<Process, 'program'> & Partial<Omit<Process, 'pid' | 'startedAt'>>;

export interface Endpoint {
  address: string;
  port: number;
}

export interface Request extends Endpoint {
  from: Host;
  method: string;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: Bytes;
  /** Only over TLS, as PEM. Without `ca`, the client checks nothing. */
  tls?: { ca?: string; certificate?: string };
}

export interface Response {
  status: number;
  body: Bytes;
}

/** A daemon throws it from `start` or `tick` to exit with an error. */
export class Crash extends Mishap {}

/** A daemon throws it from `serve` when the client would not trust it, or it does not trust the client. */
export class TlsFailure extends Mishap {}

/** How a long-running program behaves. It has no timers: it catches up when its host ticks. */
export interface Daemon<S = unknown> {
  /** Reads its configuration, and fills in the process's `state` and `ports`. */
  start?(host: Host, process: Process<S>): void;
  tick?(host: Host, process: Process<S>): void;
  /** On SIGHUP. */
  reload?(host: Host, process: Process<S>): void;
  /** After its end, whatever caused it. */
  stopped?(host: Host, process: Process<S>): void;
  serve?(host: Host, process: Process<S>, request: Request): Response;
  /** Of a proxy: where it passes a connection, in the order that it tries them. */
  forward?(host: Host, process: Process<S>, port: number): Endpoint[] | undefined;
}

export interface Layer {
  programs?: Record<string, Program>;
  /** By program. systemd starts those that a unit names, and a kubelet those that a pod names. */
  daemons?: Record<string, Daemon>;
  /** For bash's `/dev/tcp`: what answers each write, if anything listens there. */
  dial?(from: Host, endpoint: Endpoint): ((sent: Bytes) => Bytes) | undefined;
  /** When power comes, before any unit starts. */
  boot?(host: Host): void;
  tick?(host: Host): void;
  started?(host: Host, process: Process): void;
  ended?(host: Host, process: Process, exit: Exit): void;
  /** Whether the host's firewall turns away another host's connection. */
  rejects?(host: Host, port: number): boolean;
}
