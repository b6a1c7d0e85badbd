import { Host, type HostSnapshot } from './host.ts';
import { LAYERS } from './layers.ts';
import type { Daemon, Layer, Process } from './process.ts';
import type { Program } from './program.ts';
import { copyOf, type State } from './state.ts';

export type Change = { kind: 'started' | 'ended'; host: Host; process: Process } | { kind: 'on' | 'off'; host: Host };

export interface Snapshot {
  state: State;
  hosts: Map<string, HostSnapshot>;
}

/** Hosts on one network segment. */
export class World {
  /** See `slot`. */
  state: State = {};
  readonly hosts = new Map<string, Host>();
  readonly layers: Layer[];
  readonly programs: Record<string, Program>;
  readonly daemons: Record<string, Daemon>;
  /** How long a daemon takes to start. */
  lagMs: number;
  /** What went wrong in the simulator itself, such as `NotSimulated`. A test ends by expecting none. */
  readonly faults: unknown[] = [];
  /** Awaited before each program of any script, be it a command's, a job's or a unit's. */
  beforeProgram?: (host: Host, argv: string[], pid: number) => unknown;
  readonly #byAddress = new Map<string, Host>();
  readonly #observers = new Set<(change: Change) => void>();
  readonly #running = new Set<Promise<unknown>>();

  constructor({ lagMs = 0, layers = LAYERS }: { lagMs?: number; layers?: Layer[] } = {}) {
    this.lagMs = lagMs;
    this.layers = layers;
    this.programs = Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.programs ?? {})));
    this.daemons = Object.fromEntries(layers.flatMap((layer) => Object.entries(layer.daemons ?? {})));
  }

  /** A blank host, switched on. */
  add(name: string): Host {
    const host = this.#connect(name);
    host.boot();
    return host;
  }

  #connect(name: string): Host {
    if (this.hosts.has(name)) throw new Error(`There is a host ${name} already.`);
    const index = this.hosts.size;
    const host = new Host(this, name, `10.77.${Math.floor(index / 240)}.${11 + (index % 240)}`);
    this.hosts.set(name, host);
    this.#byAddress.set(host.address, host);
    return host;
  }

  /** By name or by address. */
  find(name: string): Host | undefined {
    return this.#byAddress.get(name) ?? this.hosts.get(name);
  }

  host(name: string): Host {
    const host = this.find(name);
    if (host === undefined) throw new Error(`There is no host ${name}.`);
    return host;
  }

  /** Calls back after each change of a process or of power, until the returned function is called. */
  observe(observer: (change: Change) => void): () => void {
    this.#observers.add(observer);
    return () => void this.#observers.delete(observer);
  }

  notify(change: Change): void {
    for (const observer of this.#observers) observer(change);
  }

  /** Counts a script as running until it has settled. */
  track<T>(script: Promise<T>): Promise<T> {
    const forget = (): void => void this.#running.delete(settled);
    const settled: Promise<void> = script.then(forget, forget);
    this.#running.add(settled);
    return script;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  /** Resolves once no script runs, be it a job or one whose connection was cut. */
  async idle(): Promise<void> {
    while (this.busy) await Promise.all(this.#running);
  }

  snapshot(): Snapshot {
    if (this.busy) throw new Error('A snapshot cannot hold a running script.');
    const hosts = new Map([...this.hosts].map(([name, host]) => [name, host.snapshot()]));
    return copyOf({ state: this.state, hosts });
  }

  /** Also into another world. Hosts that the snapshot does not know are wiped. */
  restore(snapshot: Snapshot): void {
    if (this.busy) throw new Error('A script still runs.');
    for (const host of this.hosts.values()) if (!snapshot.hosts.has(host.name)) host.wipe();
    const { state, hosts } = copyOf(snapshot);
    for (const [name, host] of hosts) (this.hosts.get(name) ?? this.#connect(name)).restore(host);
    this.state = state;
  }
}
