// What has been measured so far, and the table of its medians.
import { type Reading, sum } from './meter.ts';

export const ROWS = ['install', 'upgrade', 'cold', 'add', 'restart'] as const;
export type Row = (typeof ROWS)[number];

/** In seconds, with the goal of each that has one of its own. */
const FIGURES = {
  'install, by hand': undefined,
  'install, Keelson': undefined,
  'upgrade, by hand': undefined,
  'upgrade, Keelson': undefined,
  'cold plan': 3,
  'cold apply': 3,
  'add a worker': 20,
  'restart to progress': 10,
};
export type Figure = keyof typeof FIGURES;

const GOAL_RATIO = 0.9;

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

const verdict = (met: boolean, goal: string): string => `${met ? 'met' : 'MISSED'}: ${goal}`;

const hostsCpu = ({ hosts }: Reading): number => sum(Object.values(hosts));

function cpu(readings: Reading[]): string {
  const machine = `${median(readings.map(({ machine }) => machine)).toFixed(1)} s of CPU`;
  const hosts = median(readings.map(hostsCpu));
  return hosts > 0 ? `${machine}, ${hosts.toFixed(1)} s of it on hosts` : machine;
}

export class Results {
  readonly failures: string[] = [];
  private readonly readings = new Map<Figure, Reading[]>();
  private readonly requests = new Map<string, { passed: number; failed: number }>();
  private peakMegabytes = 0;

  constructor(readonly print: (text: string) => void) {}

  add(figure: Figure, reading: Reading): void {
    this.readings.set(figure, [...(this.readings.get(figure) ?? []), reading]);
    this.print(`${figure}: ${reading.time.toFixed(1)} s (${cpu([reading])})`);
  }

  addRequests(kind: string, { passed, failed }: { passed: number; failed: string[] }): void {
    const before = this.requests.get(kind) ?? { passed: 0, failed: 0 };
    this.requests.set(kind, { passed: before.passed + passed, failed: before.failed + failed.length });
    this.print([`${kind} requests: ${passed} passed, ${failed.length} failed`, ...failed].join('\n  '));
  }

  addMemory(megabytes: number): void {
    this.peakMegabytes = Math.max(this.peakMegabytes, megabytes);
  }

  /** Gives whether `work` succeeded. A failure is noted, so that the other rows can still be measured. */
  async attempt(what: string, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      this.failures.push(what);
      this.print(`${what} FAILED: ${error instanceof Error ? error.message : String(error)}`);
      return false;
    }
  }

  summary(): string {
    const rows: [string, string][] = [];
    for (const [figure, goal] of Object.entries(FIGURES) as [Figure, number | undefined][]) {
      const seconds = this.seconds(figure);
      if (seconds === undefined) continue;
      const readings = this.readings.get(figure) ?? [];
      const each = readings.map(({ time }) => time.toFixed(1)).join(', ');
      const remark = goal === undefined ? cpu(readings) : verdict(seconds < goal, `under ${goal} s`);
      rows.push([figure, `${seconds.toFixed(1)} s (median of ${each}); ${remark}`]);
    }
    for (const work of ['install', 'upgrade'] as const) {
      const [byHand, ours] = [this.seconds(`${work}, by hand`), this.seconds(`${work}, Keelson`)];
      if (byHand === undefined || ours === undefined) continue;
      const ratio = ours / byHand;
      rows.push([`${work}, ratio`, `${ratio.toFixed(2)}; ${verdict(ratio <= GOAL_RATIO, `at most ${GOAL_RATIO}`)}`]);
    }
    for (const [kind, { passed, failed }] of this.requests) {
      const met = failed === 0 && passed > 0;
      rows.push([`${kind} requests`, `${failed} of ${passed + failed} failed; ${verdict(met, 'none fails')}`]);
    }
    if (this.peakMegabytes > 0) {
      const met = this.peakMegabytes < 400;
      rows.push(["worker's peak memory", `${this.peakMegabytes.toFixed(0)} MB; ${verdict(met, 'under 400 MB')}`]);
    }
    if (this.failures.length > 0) rows.push(['not measured', this.failures.join('; ')]);
    return rows.map(([name, value]) => `${name.padEnd(22)}${value}`).join('\n');
  }

  private seconds(figure: Figure): number | undefined {
    const readings = this.readings.get(figure);
    return readings && median(readings.map(({ time }) => time));
  }
}
