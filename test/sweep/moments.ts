/** The moments of an attempt at which it can be interrupted. They are found by watching it run, and never listed. */
import type { Host } from '../sim/host.ts';
import type { World } from '../sim/world.ts';
import type { Attempt, Listener } from './attempt.ts';
import { onWaiting } from './clock.ts';

export interface Moment {
  /** The same in every run of one activity: `inside:cp1:mv:3` comes before the third `mv` on cp1. */
  id: string;
  kind: 'sent' | 'inside' | 'waiting' | 'answered' | 'finished';
  /** None if the activity has touched none. */
  host?: Host;
  /** The script that is sent or answered, or the program's command line. */
  detail: string;
  /** Whether the attempt has a command open on the host. A job or a fence runs without one. */
  connected: boolean;
}

/** Tells of each moment until it is stopped. */
export class Moments implements Listener {
  readonly #world: World;
  readonly #attempt: Attempt;
  readonly #tell: (moment: Moment) => void;
  readonly #counts = new Map<string, number>();
  #last?: Host;
  #stopped = false;

  constructor(world: World, attempt: Attempt, tell: (moment: Moment) => void) {
    this.#world = world;
    this.#attempt = attempt;
    this.#tell = tell;
    world.beforeProgram = (host, argv) => this.#note('inside', host, argv.join(' '), argv[0]?.split('/').at(-1));
    onWaiting(() => {
      for (const host of world.hosts.values()) if (host.running('bash')) this.#note('waiting', host, '');
    });
  }

  sent(host: Host, source: string): void {
    this.#last = host;
    this.#note('sent', host, source);
  }

  answered(host: Host, source: string): void {
    this.#note('answered', host, source);
  }

  finished(): void {
    this.#note('finished', this.#last, '');
    this.stop();
  }

  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#world.beforeProgram = undefined;
    onWaiting(undefined);
  }

  #note(kind: Moment['kind'], host: Host | undefined, detail: string, program?: string): void {
    if (this.#stopped) return;
    const label = [kind, host?.name, program].filter(Boolean).join(':');
    const count = (this.#counts.get(label) ?? 0) + 1;
    this.#counts.set(label, count);
    this.#tell({ id: `${label}:${count}`, kind, host, detail, connected: this.#attempt.isConnectedTo(host) });
  }
}
