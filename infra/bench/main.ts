// `npm run bench`: Keelson against plain kubeadm, on the same blank hosts.
import { mkdtempSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { byHandRound, CONTROL_PLANES, FROM, keelsonRound, type Round, TO, WORKERS } from './rounds.ts';
import { type Operation, summary } from './summary.ts';

function count(text: string): number {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError('Give a number from 1 to 99.');
  return Number(text);
}

async function bench({ rounds, only }: { rounds: number; only?: Operation }): Promise<void> {
  const logs = mkdtempSync(join(tmpdir(), 'keelson-bench-logs-'));
  const withUpgrade = only !== 'install';
  console.log(`${CONTROL_PLANES} control planes and ${WORKERS} workers at ${FROM}${withUpgrade ? `, then ${TO}` : ''}`);
  console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}. Each step's time is in ${logs}\n`);

  const byHand = { name: 'by-hand', run: byHandRound, rounds: [] as Round[] };
  const keelson = { name: 'keelson', run: keelsonRound, rounds: [] as Round[] };
  for (let n = 1; n <= rounds; n++) {
    // The sides take turns at going first, so that neither always finds the caches warm.
    for (const side of n % 2 === 1 ? [byHand, keelson] : [keelson, byHand]) {
      const round = await side.run(withUpgrade, join(logs, `${side.name}-${n}.log`));
      side.rounds.push(round);
      const upgrade = round.upgrade === undefined ? '' : `, upgrade ${round.upgrade.toFixed(1)} s`;
      console.log(`round ${n}, ${side.name}: install ${round.install.toFixed(1)} s${upgrade}`);
    }
  }
  console.log(`\n${summary(only ? [only] : ['install', 'upgrade'], byHand.rounds, keelson.rounds)}`);
}

const command: Command = new Command('npm run bench --')
  .option('--rounds <n>', 'how many times each side runs', count, 3)
  .addOption(new Option('--only <operation>', 'an upgrade still needs its install').choices(['install', 'upgrade']))
  .action(bench);
await command.parseAsync().catch((error: Error) => command.error(`bench: ${error.message}`));
