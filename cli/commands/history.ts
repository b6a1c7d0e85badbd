import type { History } from '../../cluster/report.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { historyLines } from '../terminal/history-view.ts';

export const history: Command<ClusterOptions> = {
  usage: 'history',
  summary: 'list past operations, with who approved them',
  options: clusterOptions,
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const found = await runErrand<History>('inspectCluster', options, output, { view: 'history' });
    output.problems(found.problems);
    output.print(historyLines(found));
    output.value(found);
    return EXIT.done;
  },
};
