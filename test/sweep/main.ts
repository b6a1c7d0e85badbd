/** `npm run test:sweep`. See docs/chaos.md. */
import { parseArgs } from 'node:util';
import { SCENARIOS } from './scenarios.ts';
import { startStudio } from './studio.ts';
import { Sweep } from './sweep.ts';

const USAGE = `npm run test:sweep -- [--record | --list] [--every N] [SCENARIO [STEP [MOMENT [WAY]]]]
Each of the four is a regular expression for the whole name. Scenarios: ${Object.keys(SCENARIOS).join(' ')}`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    record: { type: 'boolean' },
    list: { type: 'boolean' },
    every: { type: 'string', default: '1' },
    help: { type: 'boolean' },
  },
});
const chosen = (position: number, name: string): boolean =>
  new RegExp(`^(${positionals[position] ?? '.*'})$`).test(name);
const names = Object.keys(SCENARIOS).filter((name) => chosen(0, name));
if (values.help || names.length === 0) {
  console.log(USAGE);
  process.exit(values.help ? 0 : 2);
}

const studio = await startStudio();
const total = { steps: 0, points: 0, late: 0, again: 0, failed: 0 };
const cpuSeconds = (): number => Math.round((process.cpuUsage().user + process.cpuUsage().system) / 1e6);

async function sweepScenario(name: string): Promise<void> {
  const recording = await studio.recording(name);
  if (values.record) return console.log(`${name}: ${recording.steps.map((step) => step.name).join(' ')}`);
  const sweep = await Sweep.of(studio.stage, recording);
  const counts = { steps: 0, points: 0, late: 0, again: 0, failed: 0 };
  for (const step of recording.steps.filter((one) => chosen(1, one.name))) {
    const points = (await sweep.pointsOf(step)).filter(({ moment, way }) => chosen(2, moment) && chosen(3, way));
    const alike = new Map<string, string[]>();
    counts.steps++;
    for (const point of points.filter((_, index) => index % Number(values.every) === 0)) {
      counts.points++;
      const place = `${point.moment} ${point.way}`;
      if (values.list) {
        console.log(`${name} ${step.name} ${place}: ${point.detail.slice(-80).replaceAll('\n', '; ')}`);
        continue;
      }
      const { flaws, late, again, failures } = await sweep.judge(step, point);
      if (positionals.length === 4) console.log([`${place}, at:`, point.detail, ...failures].join('\n'));
      if (late) counts.late++;
      if (again) counts.again++;
      if (flaws.length === 0) continue;
      counts.failed++;
      const text = flaws.slice(0, 8).join('\n').replaceAll(/^/gm, '    ');
      alike.set(text, [...(alike.get(text) ?? []), place]);
    }
    for (const [text, [first, ...more]] of alike)
      console.log(
        `FAILED ${name} ${step.name} ${first}${more.length > 0 ? `, and ${more.length} alike` : ''}\n${text}`,
      );
  }
  for (const key of Object.keys(total) as (keyof typeof total)[]) total[key] += counts[key];
  console.log(`${name}: ${JSON.stringify(counts)}, ${cpuSeconds()} s of CPU so far`);
}

try {
  for (const name of names) {
    await sweepScenario(name).catch((error: unknown) => {
      total.failed++;
      console.log(`FAILED ${name}:`, error);
    });
  }
  console.log(`In all: ${JSON.stringify(total)}, ${cpuSeconds()} s of CPU`);
} finally {
  await studio.stop();
}
process.exit(total.failed > 0 ? 1 : 0);
