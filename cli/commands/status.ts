import type { ClusterReport } from '../../cluster/report.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { reportLines } from '../terminal/report-view.ts';

export const status: Command<ClusterOptions> = {
  usage: 'status',
  summary: "show the cluster's health on one screen",
  options: clusterOptions,
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const report = await runErrand<ClusterReport>('inspectCluster', options, output);
    output.print(reportLines(report));
    output.value(report);
    return EXIT.done;
  },
};
