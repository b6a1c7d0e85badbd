import type { FleetReport } from '../../cluster/fleet/health.ts';
import { Refused } from '../../cluster/problem.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import type { ChangeOptions } from '../operation/start.ts';
import { fleetLines } from '../terminal/fleet-view.ts';
import { start, upgrade as upgradeOne } from './apply.ts';

/** The file stands where an inventory would, so `keelson resume -i FILE` finds the operation. */
function withFile<Options extends ClusterOptions>(options: Options, args: string[]): Options {
  const inventory = [...args, ...(options.inventory ?? [])];
  if (inventory.length !== 1) throw new Refused('Name one fleet file, as in `keelson fleet status fleet.yml`.');
  return { ...options, inventory };
}

const upgrade: Command<ChangeOptions & { to?: string }> = {
  usage: 'upgrade [file]',
  summary: 'upgrade the clusters of a fleet file in waves, under one approval',
  options: upgradeOne.options.filter(({ long }) => long !== '--bundle'),
  run: (options, output, args) => start('upgradeFleet', withFile(options, args), output, { to: options.to }),
};

const status: Command<ClusterOptions> = {
  usage: 'status [file]',
  summary: 'show a line for each cluster of a fleet file',
  options: clusterOptions,
  async run(options, output, args) {
    const { runErrand } = await import('../errand.ts');
    const report = await runErrand<FleetReport>('inspectFleet', withFile(options, args), output);
    output.print(fleetLines(report));
    output.value(report);
    return EXIT.done;
  },
};

export const fleet: Command[] = [upgrade, status];
