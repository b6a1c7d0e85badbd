/** What each scenario runs. Recording them all takes too long for `npm test`, so it reads this list, and the sweep checks it. */
import { readFileSync, writeFileSync } from 'node:fs';
import { SCENARIOS } from './scenarios.ts';
import type { Recording } from './studio.ts';

const FILE = new URL('coverage.txt', import.meta.url);

/** The workflow types and the activities of each scenario. */
export function readCoverage(): Map<string, string[]> {
  const lines = readFileSync(FILE, 'utf8').split('\n').filter(Boolean);
  return new Map(lines.map((line) => line.split(/:? /)).map(([name = '', ...ran]) => [name, ran]));
}

export function ranIn({ scenario, steps, hostless }: Recording): string[] {
  const types = steps.flatMap(({ info }) => [info.workflowType ?? scenario.workflow, info.activityType]);
  return [...new Set([scenario.workflow, ...types, ...hostless])].sort();
}

/** What the list claims for it, and it did not run. */
export function overstated(recording: Recording): string[] {
  const ran = ranIn(recording);
  return (readCoverage().get(recording.name) ?? []).filter((name) => !ran.includes(name));
}

export function noteCoverage(recording: Recording): void {
  const all = readCoverage().set(recording.name, ranIn(recording));
  const lines = Object.keys(SCENARIOS).flatMap((name) =>
    all.has(name) ? `${name}: ${all.get(name)!.join(' ')}\n` : [],
  );
  writeFileSync(FILE, lines.join(''));
}
