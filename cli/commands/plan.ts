import type { Plan } from '../../cluster/plan.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT, hasErrors } from '../exit.ts';
import { planLines } from '../terminal/plan-view.ts';

export const plan: Command<ClusterOptions> = {
  usage: 'plan',
  summary: 'show what apply would change, why, and what restarts',
  options: clusterOptions,
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const found = await runErrand<Plan>('planCluster', options, output);
    const refused = hasErrors(found.problems);
    if (!refused || found.changes.length > 0) output.print(planLines(found));
    output.problems(found.problems);
    output.value(found);
    return refused ? EXIT.refused : EXIT.done;
  },
};
