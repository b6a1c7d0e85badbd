// Where the time went, from lines of output and the moments at which they came.
import { between, type Reading, sum } from './meter.ts';

export interface Line {
  text: string;
  /** Counted from the start of the command. */
  at: Reading;
}

const EVENT = /^\[[^\]]+\] (?:(node\d+): )?(.+): (started|done)$/;
const LONG_WAIT_SECONDS = 3;

const column = (seconds: number): string => seconds.toFixed(1).padStart(7);

/** A line for each step of Keelson's, with the CPU that its host, or else all hosts, used meanwhile. */
export function stepProfile(lines: Line[]): string {
  const events = lines.flatMap(({ text, at }) => {
    const [, host, step, state] = EVENT.exec(text) ?? [];
    return state === undefined ? [] : [{ host, name: host ? `${host}: ${step}` : step, state, at }];
  });
  const rows = events.flatMap(({ host, name, state, at }, index) => {
    const end = events.slice(index).find((later) => later.name === name && later.state === 'done');
    if (state !== 'started' || end === undefined) return [];
    const { time, hosts } = between(at, end.at);
    const cpu = host === undefined ? sum(Object.values(hosts)) : (hosts[host] ?? 0);
    return [`${[at.time, time, cpu].map(column).join('')}  ${name}`];
  });
  return ['  start   took    CPU', ...rows].join('\n');
}

/** Each line of a log that was followed by a long silence. Every line begins with its time in seconds. */
export function silences(log: string): string {
  const lines = [...log.matchAll(/^(\d+\.\d+) (.*)$/gm)].map(([, time, text = '']) => ({ time: Number(time), text }));
  const start = lines[0]?.time ?? 0;
  const rows = lines.flatMap(({ time, text }, index) => {
    const next = lines[index + 1];
    if (next === undefined || next.time - time < LONG_WAIT_SECONDS) return [];
    return [
      `${column(time - start)}${column(next.time - time)}  until ${next.text.slice(0, 100)}  (after ${text.slice(0, 100)})`,
    ];
  });
  return ['  start silent', ...rows, `${column((lines.at(-1)?.time ?? 0) - start)}         the end`].join('\n');
}
