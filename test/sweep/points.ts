/** A point is a moment, and a way to interrupt an activity then. */
import { createHash } from 'node:crypto';
import type { Host } from '../sim/host.ts';
import { remembered } from '../sim/remembered.ts';
import type { World } from '../sim/world.ts';
import { hostOf, type Task } from './attempt.ts';
import { Changes } from './changes.ts';
import type { Moment } from './moments.ts';

const WAYS = ['worker', 'server', 'ssh', 'restart'] as const;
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

export interface Point {
  moment: string;
  way: Way;
  /** For people. */
  detail: string;
  /** Two points with the same interrupt the same code in the same way, on hosts that play the same part. */
  place: string;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64').slice(0, 16);

/** A script or a command line, without the content of files and whatever names a host, a version or a run. */
const shapeOf = remembered((text) => {
  const shape = text
    .replace(/(keelson-attempt-[\da-f-]+)\.\d+/g, '$1')
    .replace(/printf %s ('[^']*'|\\'|"'"|[^\s'])+/g, 'CONTENT')
    .replace(/keelson\.\w{6}|[\da-f-]{6,}|\b(cp|w|e)\d\b|\d+/g, '');
  return digestOf(shape);
});

/** A file that is written beside its place is as good as absent until it is renamed. */
const READYING = /^(chown|chmod|sync) .*\.keelson$/;

/** Collects the points of one undisturbed attempt. Of those with one place, such as the turns of a wait, it keeps the first. */
export class PointFinder {
  readonly #points = new Map<string, Point>();
  readonly #changes = new Changes();
  readonly #scripts = new Map<Host | undefined, string>();
  readonly #subject?: string;
  readonly #cast: string;
  /** The script that last changed something. */
  #progress = '';

  constructor(world: World, task: Task) {
    this.#subject = hostOf(task);
    const part = ['kube-apiserver', 'etcd'].map((program) => {
      const running = [...world.hosts.values()].filter((host) => host.running(program));
      if (!running.some(({ name }) => name === this.#subject)) return 'none';
      return running.length > 1 ? 'one of several' : 'the only one';
    });
    this.#cast = [task.info.activityType, ...part].join();
  }

  get points(): Point[] {
    return [...this.#points.values()];
  }

  note({ id, kind, host, detail, connected }: Moment): void {
    if (kind === 'inside' && READYING.test(detail)) return;
    const changed = host !== undefined && this.#changes.since(host);
    if (kind === 'answered') this.#scripts.set(host, shapeOf(detail));
    if (changed) this.#progress = this.#scripts.get(host) ?? '';
    if (kind === 'sent') this.#scripts.set(host, shapeOf(detail));
    // With nothing changed, it is the moment before over again.
    if (!changed && (kind === 'inside' || (kind === 'answered' && this.#progress !== shapeOf(detail)))) return;

    const at = [kind, host?.name === this.#subject, this.#scripts.get(host), kind === 'inside' && shapeOf(detail)];
    const possible = { worker: true, server: true, ssh: connected, restart: host?.on === true };
    for (const way of WAYS_AT[kind].filter((way) => possible[way])) {
      // A worker that is killed leaves only what it has changed.
      const place = digestOf([this.#cast, way, this.#progress, way === 'worker' && kind === 'sent' ? '' : at].join());
      const key = `${host?.name} ${place}`;
      if (!this.#points.has(key)) this.#points.set(key, { moment: id, way, detail, place });
    }
  }
}
