import type { ClusterReport } from '../../cluster/report.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT } from '../exit.ts';
import { inventorySources, operationId } from '../request.ts';
import type { Output } from '../terminal/output.ts';
import { reportLines } from '../terminal/report-view.ts';

/** One that awaits approval holds no host yet, so only the server knows of it. */
async function startedWith(options: ClusterOptions, output: Output): Promise<ClusterReport['inFlight']> {
  const [{ withBackend }, { inFlight }] = await Promise.all([
    import('../backend.ts'),
    import('../../workers/operations.ts'),
  ]);
  const run = await withBackend(output, ({ client }) => inFlight(client, operationId(inventorySources(options))));
  return run && { operation: run.type, workflowId: run.workflowId, since: run.startTime.toISOString() };
}

export const status: Command<ClusterOptions> = {
  usage: 'status',
  summary: "show the cluster's health on one screen",
  options: clusterOptions,
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const report = await runErrand<ClusterReport>('inspectCluster', options, output);
    report.inFlight ??= await startedWith(options, output);
    output.print(reportLines(report));
    output.value(report);
    return EXIT.done;
  },
};
