import type { OperationStatus, ProgressEvent } from '../../workflows/operation/messages.ts';
import type { Output } from './output.ts';
import { coloured, count, elapsed, oneLine, paint, type Colour, type Line } from './text.ts';

const LOOK: Record<ProgressEvent['state'], { mark: string; colour: Colour; rank: number }> = {
  failed: { mark: '✗', colour: 'red', rank: 0 },
  waiting: { mark: '?', colour: 'yellow', rank: 1 },
  started: { mark: '›', colour: 'cyan', rank: 2 },
  skipped: { mark: '-', colour: 'dim', rank: 3 },
  done: { mark: '✓', colour: 'green', rank: 4 },
};
const LONGEST_NAME = 30;

export function eventLine({ time, host, step, state, detail }: ProgressEvent, startedAt: number): Line {
  const what = `${host === undefined ? '' : `${host}: `}${step}: ${state}${detail ? ` (${detail})` : ''}`;
  return coloured(LOOK[state].colour, `[${elapsed(Date.parse(time) - startedAt)}] ${oneLine(what)}`);
}

/** A heading and a line for each host, in at most `rows` lines. Where they do not fit, finished hosts give way. */
export function boardLines(status: OperationStatus, startedAt: number, now: number, rows: number): Line[] {
  const hosts = Object.entries(status.hosts).sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  const fits = hosts.length < rows;
  const shown = fits
    ? hosts
    : hosts.toSorted(([, a], [, b]) => LOOK[a.state].rank - LOOK[b.state].rank).slice(0, Math.max(0, rows - 2));
  const width = Math.min(LONGEST_NAME, Math.max(0, ...shown.map(([name]) => name.length)));
  const busy = hosts.filter(([, { state }]) => state === 'started').length;
  const own = status.events.findLast(({ host }) => host === undefined);
  const doing = own?.state === 'started' ? `: ${oneLine(own.step)}` : '';
  return [
    coloured('bold', `${status.operation} ${elapsed(now - startedAt)} ${status.state}${doing}`),
    ...shown.map(([name, { state, step, time, detail }]) => {
      const note = state === 'started' ? elapsed(now - Date.parse(time)) : oneLine(detail ?? '');
      const text = `${LOOK[state].mark} ${oneLine(name).padEnd(width)}  ${oneLine(step)}  ${note}`;
      return coloured(LOOK[state].colour, text.trimEnd());
    }),
    ...(fits ? [] : [`  and ${hosts.length - shown.length} more: ${busy} of ${count(hosts.length, 'host')} at work`]),
  ].slice(0, rows);
}

/** Shows an operation as it goes: redrawn in place on a terminal, a line for each event elsewhere. */
export class Progress {
  /** It draws a board of hosts. */
  readonly live: boolean;
  private drawn = 0;
  private seen = 0;

  constructor(
    private readonly output: Output,
    private readonly startedAt: number,
  ) {
    this.live = output.stream.isTTY && process.env.TERM !== 'dumb';
  }

  /** Prints the events that have not been printed yet. */
  log({ events }: OperationStatus): void {
    const fresh = events.filter(({ sequence }) => sequence > this.seen);
    const [first] = fresh;
    if (first === undefined) return;
    const missed = first.sequence - this.seen - 1;
    this.seen = fresh.at(-1)?.sequence ?? this.seen;
    // On a terminal the board tells of hosts, and only what should outlast it scrolls by.
    const lasting = ({ host, state }: ProgressEvent): boolean =>
      state === 'failed' || state === 'skipped' || (host === undefined && state !== 'started');
    const lines = (this.live ? fresh.filter(lasting) : fresh).map((event) => eventLine(event, this.startedAt));
    if (missed > 0 && !this.live) lines.unshift(`(${count(missed, 'event')} not shown)`);
    if (lines.length > 0) this.erase();
    this.output.print(lines);
  }

  draw(status: OperationStatus): void {
    if (!this.live) return;
    const { stream } = this.output;
    const lines = boardLines(status, this.startedAt, Date.now(), Math.max(1, (stream.rows || 24) - 1));
    // With wrapping off, the terminal itself cuts long lines, so each takes one row whatever its characters' widths.
    const body = lines.map((line) => `\x1b[2K${paint(line, stream)}\n`).join('');
    stream.write(`${this.rewind()}\x1b[?7l${body}\x1b[?7h\x1b[J`);
    this.drawn = lines.length;
  }

  /** Takes the board away, so that something else can be printed. */
  erase(): void {
    if (this.drawn > 0) this.output.stream.write(`${this.rewind()}\x1b[J`);
    this.drawn = 0;
  }

  private rewind(): string {
    return this.drawn > 0 ? `\r\x1b[${this.drawn}A` : '';
  }
}
