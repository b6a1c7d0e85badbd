// `npm run bench:scale`: large clusters and a large fleet, on simulated hosts.
import { mkdtempSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { installAndUpgrade, upgradeFleet, type Figures } from './scale/jobs.ts';
import { figureLines, growthLines } from './scale/summary.ts';

function count(text: string): number {
  if (!/^\d{1,4}$/.test(text)) throw new InvalidArgumentError('Give a number up to 9999.');
  return Number(text);
}

function sizes(text: string): number[] {
  const all = text === '0' ? [] : text.split(',').map(count);
  if (all.some((size) => size < 4)) throw new InvalidArgumentError('A cluster needs 4 hosts or more.');
  return all;
}

async function bench({ hosts, clusters }: { hosts: number[]; clusters: number }): Promise<void> {
  const logs = mkdtempSync(join(tmpdir(), 'keelson-bench-logs-'));
  console.log(`Simulated hosts, on ${availableParallelism()} cores of ${cpus()[0]?.model}. Logs are in ${logs}`);
  const all: Figures[] = [];
  const show = (figures: Figures): void => {
    const smaller = all.findLast(({ job }) => job === figures.job);
    console.log(['', ...figureLines(figures), ...(smaller ? growthLines(smaller, figures) : [])].join('\n'));
    all.push(figures);
  };
  for (const size of hosts) await installAndUpgrade(size, join(logs, `${size}-hosts`), show);
  if (clusters > 0) await upgradeFleet(clusters, join(logs, 'fleet'), show);
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const command: Command = new Command('npm run bench:scale --')
  .option('--hosts <n,n>', 'the size of each cluster, or 0 for none', sizes, [100, 1000])
  .option('--clusters <n>', "the fleet's size, or 0 for none", count, 100)
  .action(bench);
await command.parseAsync().catch((error: Error) => command.error(`bench: ${error.message}`));
