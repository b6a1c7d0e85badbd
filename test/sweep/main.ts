/** `npm run test:sweep`. See docs/chaos.md. */
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { noteCoverage, overstated } from './coverage.ts';
import { keepHistories } from './histories.ts';
import type { Point } from './points.ts';
import type { Step } from './record.ts';
import { SCENARIOS } from './scenarios.ts';
import { startStudio } from './studio.ts';
import { Sweep } from './sweep.ts';

const USAGE = `npm run test:sweep -- [--record | --cover | --keep | --list] [--all] [--every N] [--passed FILE]
  [SCENARIO [STEP [MOMENT [WAY]]]]
Each of the four is a regular expression for the whole name. Scenarios: ${Object.keys(SCENARIOS).join(' ')}`;

/** A flaw that stays is followed to the workflow's end, which is slow. */
const MOST_FAILURES_OF_A_STEP = 10;

const flag = { type: 'boolean' } as const;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    record: flag,
    cover: flag,
    keep: flag,
    list: flag,
    all: flag,
    every: { type: 'string', default: '1' },
    passed: { type: 'string' },
    help: flag,
  },
});
const chosen = (position: number, name: string): boolean =>
  new RegExp(`^(${positionals[position] ?? '.*'})$`).test(name);
const names = Object.keys(SCENARIOS).filter((name) => chosen(0, name));
const every = Number(values.every);
if (values.help || names.length === 0 || !(Number.isInteger(every) && every > 0)) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

const studio = await startStudio();
const total = { steps: 0, points: 0, places: 0, tried: 0, late: 0, again: 0, failed: 0 };
const places = new Set<string>();
const passed = new Set(
  values.passed && existsSync(values.passed) ? readFileSync(values.passed, 'utf8').split('\n') : [],
);
let due = 0;

function progress(): string {
  const { user, system } = process.cpuUsage();
  const counts = Object.entries(total).map(([name, count]) => `${count} ${name}`);
  return `${counts.join(', ')}, ${Math.round((user + system) / 1e6)} s of CPU`;
}

function isDue({ place }: Point): boolean {
  if (places.has(place) && !values.all) return false;
  total.places = places.add(place).size;
  return !passed.has(place) && due++ % every === 0;
}

async function sweepStep(name: string, sweep: Sweep, step: Step): Promise<void> {
  const points = step.points.filter(({ moment, way }) => chosen(2, moment) && chosen(3, way));
  const alike = new Map<string, string[]>();
  total.steps++;
  total.points += points.length;
  const failedBefore = total.failed;
  for (const point of points.filter(isDue)) {
    if (total.failed - failedBefore === MOST_FAILURES_OF_A_STEP) break;
    total.tried++;
    const where = `${point.moment} ${point.way}`;
    const detail = point.detail.slice(-100).replaceAll('\n', '; ');
    if (values.list) {
      console.log(`${name} ${step.name} ${where}: ${detail}`);
      continue;
    }
    const { flaws, late, again, failures } = await sweep.judge(step, point);
    if (positionals.length === 4) console.log([`${where}, at:`, point.detail, ...failures].join('\n'));
    if (late) total.late++;
    if (again) total.again++;
    if (flaws.length === 0 && values.passed) appendFileSync(values.passed, `${point.place}\n`);
    if (flaws.length === 0) continue;
    total.failed++;
    const text = flaws.slice(0, 8).join('\n').replaceAll(/^/gm, '    ');
    alike.set(text, [...(alike.get(text) ?? []), `${where} (${detail})`]);
  }
  for (const [text, [first, ...more]] of alike)
    console.log(`FAILED ${name} ${step.name} ${first}${more.length > 0 ? `, and ${more.length} alike` : ''}\n${text}`);
}

function fail(what: string, error: unknown): void {
  total.failed++;
  console.log(`FAILED ${what}:`, error instanceof Error && error.cause === undefined ? error.message : error);
}

async function sweepScenario(name: string): Promise<void> {
  const recording = await studio.recording(name);
  if (values.record || values.cover || values.keep) {
    if (values.cover) noteCoverage(recording);
    if (values.keep) console.log('Kept', ...(await keepHistories(studio.temporal.client, recording)));
    return console.log(`${name}: ${recording.steps.map((step) => step.name).join(' ')}`);
  }
  const missed = overstated(recording);
  if (missed.length > 0) fail(name, `It no longer runs ${missed.join(', ')}. Run it with --cover.`);
  const sweep = await Sweep.of(studio.stage, recording);
  for (const step of recording.steps.filter((one) => chosen(1, one.name)))
    await sweepStep(name, sweep, step).catch((error: unknown) => fail(`${name} ${step.name}`, error));
  // Later scenarios need only its end, and all the steps' snapshots together would fill the heap.
  recording.steps.length = 0;
  console.log(`After ${name}: ${progress()}`);
}

try {
  for (const name of names) await sweepScenario(name).catch((error: unknown) => fail(name, error));
  console.log(`In all: ${progress()}`);
} finally {
  await studio.stop();
}
process.exit(total.failed > 0 ? 1 : 0);
