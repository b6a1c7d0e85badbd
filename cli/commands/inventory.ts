import { Option } from 'commander';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';

export const inventory: Command<ClusterOptions & { showSecrets?: boolean; explain?: string }> = {
  usage: 'inventory',
  summary: 'print the hosts, their variables and the groups, as Ansible would see them',
  options: [
    ...clusterOptions,
    new Option('--show-secrets', 'print passwords and vaulted values too'),
    new Option('--explain <variable>', "show each host's value of one variable, and where it came from"),
  ],
  async run(options, output) {
    const { localInventory } = await import('../local-inventory.ts');
    const { listing } = await import('../../inventory/ansible/listing.ts');
    const loaded = await localInventory(options);
    output.problems(loaded.inventory.warnings);
    output.printJson(listing(loaded.inventory, { showSecrets: options.showSecrets ?? false }));
    return EXIT.done;
  },
};
