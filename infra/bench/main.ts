// `npm run bench`: Keelson against plain kubeadm, on the same blank hosts.
import { mkdtempSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { byHandRound } from './by-hand-round.ts';
import { CONTROL_PLANES, FROM, TO, WORKERS } from './cluster.ts';
import { keelsonRound } from './keelson-round.ts';
import { Results, type Row, ROWS } from './results.ts';

const SIDES = { keelson: keelsonRound, 'by-hand': byHandRound };
type Side = keyof typeof SIDES;

interface Options {
  rounds: number;
  only: Row[];
  side?: Side;
  upgrades?: number;
  upgradesByHand?: number;
}

function count(text: string): number {
  if (!/^\d\d?$/.test(text)) throw new InvalidArgumentError('Give a number from 0 to 99.');
  return Number(text);
}

/** The sides take turns at going first, so that neither always finds the caches warm. */
function sidesOf(round: number): Side[] {
  return round % 2 === 1 ? ['keelson', 'by-hand'] : ['by-hand', 'keelson'];
}

async function bench({ rounds, only, side: onlySide, upgrades, upgradesByHand }: Options): Promise<void> {
  const logs = mkdtempSync(join(tmpdir(), 'keelson-bench-logs-'));
  console.log(`${CONTROL_PLANES.length} control planes and ${WORKERS.length} workers at ${FROM}, upgraded to ${TO}`);
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}. All output is in ${logs}`);
  const results = new Results(console.log);
  process.once('exit', () => console.log(`\n${results.summary()}`));
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

  const upgradesOf = { keelson: upgrades ?? rounds, 'by-hand': upgradesByHand ?? rounds };
  const compares = only.includes('install') || only.includes('upgrade');
  for (let round = 1; round <= rounds; round++) {
    for (const side of sidesOf(round).filter((one) => one === (onlySide ?? one))) {
      if (side === 'by-hand' && !compares) continue;
      const rows = only.filter((row) => row !== 'upgrade' || round <= upgradesOf[side]);
      console.log(`\nRound ${round}, ${side}, ${process.uptime().toFixed(0)} s into the run`);
      await SIDES[side](rows, results, join(logs, `${side}-${round}.log`));
    }
  }
  // The last round leaves a command behind, whose worker is gone.
  process.exit(results.failures.length > 0 ? 1 : 0);
}

const command: Command = new Command('npm run bench --')
  .option('--rounds <n>', 'how many times each side runs', count, 3)
  .addOption(new Option('--only <rows...>', 'each still needs an install').choices(ROWS).default(ROWS))
  .addOption(new Option('--side <side>', 'leave out the other').choices(Object.keys(SIDES)))
  .option('--upgrades <n>', 'Keelson upgrades in the first n rounds only', count)
  .option('--upgrades-by-hand <n>', 'the same for plain kubeadm', count)
  .action(bench);
await command.parseAsync().catch((error: Error) => command.error(`bench: ${error.message}`));
