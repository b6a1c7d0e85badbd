import type { Problem } from '../../cluster/problem.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { localRequest } from '../local-request.ts';
import { problemLine } from '../terminal/output.ts';
import { count } from '../terminal/text.ts';

export const validate: Command<ClusterOptions> = {
  usage: 'validate',
  summary: 'check the inventory, with no server and no host',
  options: clusterOptions,
  async run(options, output) {
    const { loadInventory } = await import('../../inventory/load.ts');
    const { literalSecrets } = await import('../../inventory/checks/request.ts');
    const request = await localRequest(options);
    const { dialect, inventory, spec } = await loadInventory(request);
    const read = spec();
    // Commands move such secrets to files before they send a request.
    const moot = new Set(literalSecrets(request).map(({ message }) => message));
    const problems = [
      ...read.problems.filter(({ message }) => !moot.has(message)),
      ...read.unbuilt.map((problem): Problem => ({ ...problem, severity: 'warning' })),
    ];
    const errors = problems.filter(({ severity }) => severity === 'error').length;
    const tally = `${count(errors, 'error')}, ${count(problems.length - errors, 'warning')}`;
    output.print([
      ...problems.map(problemLine),
      `${errors > 0 ? 'Not valid' : 'Valid'}: ${count(inventory.hosts.length, 'host')} in the ${dialect} dialect, ${tally}.`,
    ]);
    output.value({ valid: errors === 0, dialect, problems });
    return errors > 0 ? EXIT.refused : EXIT.done;
  },
};
