// Where to interrupt, chosen by a seed from what an undisturbed run did. No list of activities is kept.
import { createHash } from 'node:crypto';
import type { Command, Moment } from './rig.ts';

const WAYS = ['kill the worker', 'cut SSH', 'kill the server', 'restart the host'] as const;
const PLACES = ['before', 'between', 'during', 'after'] as const;
const LEAST_PER_OPERATION = 2;

export type Way = (typeof WAYS)[number] | 'fill the disk' | 'partition' | 'freeze the worker';

/** One activity of an undisturbed run. */
export interface Traced {
  activity: string;
  host?: string;
  commands: Command[];
}

export interface Point {
  activity: string;
  host?: string;
  way: Way;
  place: (typeof PLACES)[number];
  /** The command that `between` comes before, or that `during` lets run for `ms`. */
  index: number;
  ms: number;
  /** The host that is struck. */
  node: number;
  /** For a full disk. */
  folder?: string;
}

export interface Operation {
  name: string;
  /** Without it, any host. A host whose restart alone would cost the quorum is left out. */
  restartable?: number[];
  /** Faults that only some activities can meet. They come at the start of the activity's longest command. */
  also?: Pick<Point, 'activity' | 'host' | 'way' | 'folder'>[];
}

const nodeAt = (address: string): number => Number(address.split('.')[3]) - 10;

type Subject = Pick<Traced, 'activity' | 'host'>;
const isAbout = (a: Subject, b: Subject): boolean => a.activity === b.activity && a.host === b.host;

function pointIn({ activity, host, commands }: Traced, way: Way, wanted: Point['place'], draw: number): Point {
  const place = wanted === 'between' && commands.length === 1 ? 'during' : wanted;
  const longest = commands.indexOf(commands.toSorted((a, b) => b.ms - a.ms)[0]);
  const index = place === 'between' ? 1 + (draw % (commands.length - 1)) : longest;
  const node = host === undefined ? nodeAt(commands[index].address) : Number(host.replace('node', ''));
  return { activity, host, way, place, index, ms: commands[index].ms / 3, node };
}

/** Each activity that reaches a host gets a point in one of the operations that run it, and each operation gets two. */
export function choosePoints(operations: Operation[], traces: Record<string, Traced[]>, seed: string): Point[][] {
  const draw = (about: unknown): number =>
    createHash('sha256')
      .update(JSON.stringify([seed, about]))
      .digest()
      .readUInt32BE();
  const shuffled = operations
    .flatMap(({ name }) => traces[name].map((traced) => ({ name, traced })))
    .filter(({ traced }) => traced.commands.length > 0 && /^node\d+$/.test(traced.host ?? 'node0'))
    .map((one) => ({ ...one, rank: draw([one.name, one.traced.activity, one.traced.host]) }))
    .sort((a, b) => a.rank - b.rank);

  const chosen = shuffled.filter(
    (one) => one === shuffled.find(({ traced }) => traced.activity === one.traced.activity),
  );
  for (const one of shuffled) {
    const own = chosen.filter(({ name }) => name === one.name).map(({ traced }) => traced.activity);
    if (own.length < LEAST_PER_OPERATION && !own.includes(one.traced.activity)) chosen.push(one);
  }

  return operations.map(({ name, restartable, also = [] }) => {
    const swept = chosen.flatMap(({ traced, rank, ...one }, turn) => {
      // A frozen worker or a full disk lasts through the activity, and leaves no moment for another fault.
      if (one.name !== name || also.some((fault) => isAbout(fault, traced))) return [];
      // Sixteen turns go through every way at every place.
      const point = pointIn(traced, WAYS[turn % 4], PLACES[(turn + Math.floor(turn / 4)) % 4], rank);
      const spared = point.way === 'restart the host' && restartable?.includes(point.node) === false;
      return spared ? { ...point, way: WAYS[rank % 3] } : point;
    });
    const added = also.map((fault) => {
      const traced = traces[name].find((one) => isAbout(fault, one));
      if (traced === undefined) throw new Error(`${name} did not run ${fault.activity} on ${fault.host}.`);
      const point = pointIn(traced, fault.way, 'during', 0);
      const places = { 'fill the disk': 'before', 'freeze the worker': 'between' };
      return { ...point, ...fault, place: places[fault.way] ?? 'during' };
    });
    return [...added, ...swept];
  });
}

/** An activity about one host may be talking to another, and that is the connection to cut. */
export function aimed(point: Point, moment: Moment): Point {
  if (point.way !== 'cut SSH' || moment.place === 'before') return point;
  const { address } = moment.place === 'command' ? moment : moment.commands.at(-1)!;
  return { ...point, node: nodeAt(address) };
}

/** An activity may run fewer commands than it did when undisturbed, and is then struck at its end. */
export function isAt(point: Point, moment: Moment): boolean {
  if (!isAbout(point, moment)) return false;
  if (moment.place === 'command') return ['between', 'during'].includes(point.place) && moment.index >= point.index;
  return moment.place === 'after' || point.place === 'before';
}
