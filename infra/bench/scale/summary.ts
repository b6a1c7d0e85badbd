import { larger } from './histories.ts';
import type { Figures } from './jobs.ts';

/** `growth` is the most that each host may cost in a larger cluster, as a multiple of its cost in a smaller one. */
const GOALS = { growth: 1.2, megabytes: 1000, events: 10_000, kilobytes: 512, statusSeconds: 1, lines: 24 };

function row(name: string, value: string): string {
  return `  ${name.padEnd(26)}${value}`;
}

function against(name: string, value: number, goal: number, unit: string, note?: string): string {
  const shown = Number.isInteger(value) || value >= 100 ? value.toFixed(0) : value.toFixed(2);
  const verdict = `goal: at most ${goal}, ${value <= goal ? 'met' : 'MISSED'}`;
  return row(name, `${shown} ${unit} (${verdict})${note === undefined ? '' : `: ${note}`}`);
}

export function figureLines({
  job,
  size,
  unit,
  seconds,
  cpu,
  workerPeakBytes,
  histories,
  query,
  status,
}: Figures): string[] {
  const { count, events, mostEvents, mostBytes } = histories;
  const payload = larger(histories.payload, query.answer);
  const answers = query.seconds.toSorted((a, b) => a - b);
  const median = `the median of ${answers.length} is ${answers[answers.length >> 1]?.toFixed(2)} s`;
  const shares = Object.entries(cpu).map(([name, spent]) => `${name} ${spent.toFixed(1)} s`);
  return [
    `${job} ${size} ${unit}`,
    row('wall time', `${seconds.toFixed(1)} s`),
    row('CPU time', shares.join(', ')),
    against("worker's peak memory", workerPeakBytes / 1e6, GOALS.megabytes, 'MB'),
    row(
      'histories',
      `${count}, with ${events} events. The largest has ${(mostBytes.size / 1e6).toFixed(1)} MB: ${mostBytes.of}`,
    ),
    against('longest history', mostEvents.size, GOALS.events, 'events', mostEvents.of),
    against('largest payload', payload.size / 1024, GOALS.kilobytes, 'KB', payload.of),
    ...(answers.length > 0 ? [against('slowest status query', answers.at(-1)!, GOALS.statusSeconds, 's', median)] : []),
    against(`keelson ${status.command}`, status.seconds, GOALS.statusSeconds, 's'),
    unit === 'hosts'
      ? against('its output', status.lines, GOALS.lines, 'lines')
      : row('its output', `${status.lines} lines: a heading, and one for each cluster`),
  ];
}

export function growthLines(small: Figures, large: Figures): string[] {
  const goal = Number(((GOALS.growth * large.size) / small.size).toFixed(1));
  const own = ({ cpu }: Figures): number => cpu.worker + cpu.server + cpu.CLI;
  const unit = `times that of ${small.size} ${small.unit}`;
  return [
    against('growth of wall time', large.seconds / small.seconds, goal, unit),
    against('growth of CPU time', own(large) / own(small), goal, unit, "without the hosts'"),
  ];
}
