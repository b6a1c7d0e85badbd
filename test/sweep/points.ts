/** The moments of an attempt at which it can be interrupted. They are found by watching it run, and never listed. */
import type { Host } from '../sim/host.ts';
import { TOOLS } from '../sim/tools/index.ts';
import type { World } from '../sim/world.ts';
import type { Listener } from './attempt.ts';
import { onWaiting } from './clock.ts';

export const WAYS = ['worker', 'server', 'ssh', 'restart'] as const;
export type Way = (typeof WAYS)[number];

/**
 * A script takes no time between two waits, and goes on without its worker. So to lose the worker or the server inside
 * it is to lose them as the next one is sent.
 */
const WAYS_AT = {
  sent: WAYS,
  inside: ['ssh', 'restart'],
  waiting: WAYS,
  answered: ['ssh', 'restart'],
  finished: ['worker', 'server', 'restart'],
} as const;

export interface Moment {
  /** The same in every run of one activity: `inside:cp1:mv:3` comes before the third `mv` on cp1. */
  id: string;
  kind: keyof typeof WAYS_AT;
  /** None if the activity has touched none. */
  host?: Host;
  /** Whether the host may have changed since its last moment. */
  changed: boolean;
  /** For people. */
  detail: string;
}

export interface Point {
  moment: string;
  way: Way;
  detail: string;
}

export function pointsAt({ id, kind, host, changed, detail }: Moment): Point[] {
  if (!changed) return [];
  const ways = WAYS_AT[kind].filter((way) => host !== undefined || way === 'worker' || way === 'server');
  return ways.map((way) => ({ moment: id, way, detail }));
}

/** Tells of each moment until it is stopped. */
export class Moments implements Listener {
  readonly #world: World;
  readonly #tell: (moment: Moment) => void;
  readonly #counts = new Map<string, number>();
  /** Each host's disk as of its last moment. */
  readonly #seen = new Map<Host, number>();
  /** Hosts that have since run a program whose effect need not be on their disk. */
  readonly #stirred = new Set<Host>();
  readonly #starting = new Set<Host>();
  #last?: Host;
  #stopped = false;

  constructor(world: World, tell: (moment: Moment) => void) {
    this.#world = world;
    this.#tell = tell;
    world.beforeProgram = (host, argv) => this.#program(host, argv);
    onWaiting(() => {
      for (const host of this.#seen.keys()) if (world.busy) this.#note('waiting', host, '', '');
    });
  }

  sent(host: Host, source: string): void {
    this.#last = host;
    this.#note('sent', host, '', source, true);
    this.#starting.add(host);
  }

  answered(host: Host, source: string): void {
    this.#note('answered', host, '', source, this.#starting.delete(host) || undefined);
  }

  finished(): void {
    this.#note('finished', this.#last, '', '', true);
    this.stop();
  }

  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#world.beforeProgram = undefined;
    onWaiting(undefined);
  }

  #program(host: Host, argv: string[]): void {
    const name = argv[0]?.split('/').at(-1) ?? '';
    // A shell that starts shows in /proc, which is no change.
    if (this.#starting.delete(host)) this.#seen.set(host, host.disk.changed);
    this.#note('inside', host, name, argv.join(' '));
    if (!(name in TOOLS)) this.#stirred.add(host);
  }

  #note(kind: Moment['kind'], host: Host | undefined, program: string, detail: string, always?: boolean): void {
    if (this.#stopped) return;
    const label = [kind, host?.name, program].filter(Boolean).join(':');
    const count = (this.#counts.get(label) ?? 0) + 1;
    this.#counts.set(label, count);
    const differs = host !== undefined && (this.#stirred.delete(host) || this.#seen.get(host) !== host.disk.changed);
    if (host) this.#seen.set(host, host.disk.changed);
    this.#tell({ id: `${label}:${count}`, kind, host, changed: always ?? differs, detail });
  }
}
