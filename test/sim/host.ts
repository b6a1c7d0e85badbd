import { Disk, type Folder } from './disk.ts';
import { Mishap } from './mishap.ts';
import { Crash, type Exit, type Launch, type Process } from './process.ts';
import type { Program } from './program.ts';
import { slot, type State } from './state.ts';
import type { World } from './world.ts';

export interface HostSnapshot {
  root: Folder;
  state: State;
}

const kernel = slot('kernel', () => ({ on: false, boots: 0, nextPid: 300, processes: new Map<number, Process>() }));

export class Host {
  readonly disk = new Disk();
  readonly programs: Record<string, Program>;
  /** Outlives a restart, but not a wipe. See `slot`. */
  state: State = {};
  readonly #lives = new Map<number, AbortController>();
  #ticking = false;

  constructor(
    readonly world: World,
    readonly name: string,
    readonly address: string,
  ) {
    this.programs = world.programs;
  }

  get on(): boolean {
    return kernel(this).on;
  }

  /** How often it has started. */
  get boots(): number {
    return kernel(this).boots;
  }

  get processes(): ReadonlyMap<number, Process> {
    return kernel(this).processes;
  }

  /** The oldest process of a program, ready or not. */
  running<S = unknown>(program: string): Process<S> | undefined {
    for (const process of this.processes.values()) if (process.program === program) return process as Process<S>;
    return undefined;
  }

  /** Throws `Crash` if the daemon cannot start or a port is taken, and then leaves no process. */
  spawn<S = unknown>(launch: Launch): Process<S> {
    const startedAt = Date.now();
    const process: Process = {
      ...{ version: '', argv: [launch.program], env: {}, ports: [], state: undefined },
      ...{ readyAt: startedAt + this.world.lagMs, ...launch, startedAt, pid: kernel(this).nextPid++ },
    };
    this.world.daemons[process.program]?.start?.(this, process);
    const taken = process.ports.find((port) => [...this.processes.values()].some(({ ports }) => ports.includes(port)));
    if (taken !== undefined) throw new Crash(`listen tcp :${taken}: bind: address already in use`);
    kernel(this).processes.set(process.pid, process);
    for (const layer of this.world.layers) layer.started?.(this, process);
    this.world.notify({ kind: 'started', host: this, process });
    return process as Process<S>;
  }

  /** Ends a process at once. False if there is none. */
  kill(pid: number, exit: Exit = { code: 137, output: '' }): boolean {
    const process = this.processes.get(pid);
    if (process === undefined) return false;
    kernel(this).processes.delete(pid);
    this.#lives.get(pid)?.abort(new Killed());
    this.#lives.delete(pid);
    this.world.daemons[process.program]?.stopped?.(this, process);
    for (const layer of this.world.layers) layer.ended?.(this, process, exit);
    this.world.notify({ kind: 'ended', host: this, process });
    return true;
  }

  /** Fires when the process ends. */
  lifeOf(pid: number): AbortSignal {
    if (!this.processes.has(pid)) return AbortSignal.abort(new Killed());
    if (!this.#lives.has(pid)) this.#lives.set(pid, new AbortController());
    return this.#lives.get(pid)!.signal;
  }

  /** Throws the signal's reason if that fires first. */
  async waitForExit(pid: number, signal: AbortSignal): Promise<void> {
    const either = AbortSignal.any([this.lifeOf(pid), signal]);
    if (!either.aborted) await new Promise((resolve) => either.addEventListener('abort', resolve));
    signal.throwIfAborted();
  }

  /** Lets the host's daemons catch up. The shell calls it before each program, and when a script ends. */
  tick(): void {
    if (this.#ticking || !this.on) return;
    this.#ticking = true;
    try {
      for (const layer of this.world.layers) layer.tick?.(this);
      for (const process of this.processes.values()) this.#tickDaemon(process);
    } finally {
      this.#ticking = false;
    }
  }

  /** Pulls the plug. */
  powerOff(): void {
    if (!this.on) return;
    kernel(this).on = false;
    for (const pid of [...this.processes.keys()]) this.kill(pid);
    this.world.notify({ kind: 'off', host: this });
  }

  boot(): void {
    if (this.on) return;
    Object.assign(kernel(this), { on: true, boots: this.boots + 1 });
    for (const layer of this.world.layers) layer.boot?.(this);
    this.world.notify({ kind: 'on', host: this });
    this.tick();
  }

  /** Installs the system anew, and starts it. */
  wipe(): void {
    this.powerOff();
    this.state = {};
    this.disk.root = new Disk().root;
    this.boot();
  }

  snapshot(): HostSnapshot {
    return { root: this.disk.root, state: this.state };
  }

  restore({ root, state }: HostSnapshot): void {
    this.#lives.clear();
    this.disk.root = root;
    this.disk.now();
    this.state = state;
  }

  #tickDaemon(process: Process): void {
    try {
      this.world.daemons[process.program]?.tick?.(this, process);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.kill(process.pid, { code: 1, output: `${error.message}\n` });
    }
  }
}

/** Why a process's signal fired. */
export class Killed extends Mishap {}
