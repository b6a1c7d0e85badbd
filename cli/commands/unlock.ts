import { Option } from 'commander';
import { groupBy } from '../../cluster/group-by.ts';
import { Refused } from '../../cluster/problem.ts';
import { describeSource } from '../../cluster/request.ts';
import { someOf } from '../../cluster/some-of.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { inventorySources } from '../request.ts';
import { choose, hasTerminal } from '../terminal/prompt.ts';

interface Unlocked {
  released: { host: string; operation: string; workflowId: string }[];
}

export const unlock: Command<ClusterOptions & { yes?: boolean; force?: boolean }> = {
  usage: 'unlock',
  summary: "break a dead operation's lease on the cluster",
  options: [
    ...clusterOptions,
    new Option('-y, --yes', 'do not ask first'),
    new Option('--force', 'even if the operation that holds it still runs'),
  ],
  async run(options, output) {
    const sources = inventorySources(options).map(describeSource).join(', ');
    if (options.yes !== true) {
      output.note(`This breaks the lease on the hosts of ${sources}. An operation that still holds it stops halfway.`);
      if (!hasTerminal()) {
        output.note('There is no terminal to ask on. To go on, run the same command with --yes.');
        output.value({ state: 'awaiting-approval', released: [] });
        return EXIT.waiting;
      }
      if ((await choose('Break it?', ['yes', 'no'])) !== 'yes') throw new Refused('The lease stays as it is.');
    }
    const { runErrand } = await import('../errand.ts');
    const result = await runErrand<Unlocked>('unlockCluster', options, output, { force: options.force });
    const lines = groupBy(result.released, ({ workflowId }) => workflowId).map((leases) => {
      const hosts = someOf(leases.map(({ host }) => host));
      return `Broke the lease of ${leases[0].operation} (workflow ${leases[0].workflowId}) on ${hosts}.`;
    });
    output.print(lines.length > 0 ? lines : 'No host that answers holds a lease.');
    output.value(result);
    return EXIT.done;
  },
};
