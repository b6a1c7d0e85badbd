import { Option } from 'commander';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { explain, explanationLines } from '../explanation.ts';
import { localRequest } from '../local-request.ts';

export const inventory: Command<ClusterOptions & { showSecrets?: boolean; explain?: string }> = {
  usage: 'inventory',
  summary: 'print the hosts, their variables and the groups, as Ansible would see them',
  options: [
    ...clusterOptions,
    new Option('--show-secrets', 'print passwords and vaulted values too'),
    new Option('--explain <variable>', "show each host's value of one variable, and where it came from"),
  ],
  async run(options, output) {
    const { readInventory } = await import('../../inventory/ansible/read.ts');
    const { conventionsOf } = await import('../../inventory/dialect.ts');
    const { listing } = await import('../../inventory/ansible/listing.ts');
    const { InventoryOrigin } = await import('../../inventory/origin.ts');
    const origin = await InventoryOrigin.of(await localRequest(options));
    const conventions = await origin.naming(async () => conventionsOf(await readInventory(origin.local)));
    const { inventory } = conventions;
    const listed = listing(inventory, {
      showSecrets: options.showSecrets,
      only: options.explain,
      limit: options.limit,
    });
    output.problems(origin.name(inventory.warnings));
    if (options.explain === undefined) {
      output.printJson(listed);
    } else {
      const hosts = explain(conventions, listed.hosts, options.explain);
      if (output.json) output.value({ variable: options.explain, hosts: Object.fromEntries(hosts) });
      else output.print(explanationLines(options.explain, hosts));
    }
    return EXIT.done;
  },
};
