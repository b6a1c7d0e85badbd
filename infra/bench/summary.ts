import type { Round } from './rounds.ts';

export type Operation = 'install' | 'upgrade';

/** The most that Keelson should take, as a multiple of the time by hand. */
const GOAL: Record<Operation, number> = { install: 1.25, upgrade: 1.1 };

const figures = (rounds: Round[], name: keyof Round): number[] => rounds.flatMap((round) => round[name] ?? []);

function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2;
}

const times = (values: number[]): string =>
  `${median(values).toFixed(1)} s (median of ${values.map((value) => value.toFixed(1)).join(', ')})`;

export function summary(operations: Operation[], byHand: Round[], keelson: Round[]): string {
  const rows = operations.flatMap((operation): [string, string][] => {
    const [floor, ours] = [figures(byHand, operation), figures(keelson, operation)];
    return [
      [`${operation}, by hand`, times(floor)],
      [`${operation}, Keelson`, times(ours)],
      [`${operation}, ratio`, `${(median(ours) / median(floor)).toFixed(2)} (goal: at most ${GOAL[operation]})`],
    ];
  });
  rows.push(
    ['second apply', `${times(figures(keelson, 'secondApply'))} (goal: under 5 s)`],
    ["worker's peak RSS", `${Math.max(...figures(keelson, 'workerMegabytes')).toFixed(0)} MB (goal: under 400 MB)`],
  );
  return rows.map(([name, value]) => `${name.padEnd(20)}${value}`).join('\n');
}
