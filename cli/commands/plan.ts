import type { Plan } from '../../cluster/plan.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import type { Command } from '../command.ts';
import { EXIT, hasErrors } from '../exit.ts';
import { planLines } from '../terminal/plan-view.ts';
import { bundleOption, withBundle, type BundleOption } from './apply.ts';

export const plan: Command<ClusterOptions & BundleOption> = {
  usage: 'plan',
  summary: 'show what apply would change, why, and what restarts',
  options: [...clusterOptions, bundleOption],
  async run(options, output) {
    const { runErrand } = await import('../errand.ts');
    const found = await runErrand<Plan>('planCluster', withBundle(options), output);
    const refused = hasErrors(found.problems);
    if (!refused || found.changes.length > 0) output.print(planLines(found));
    output.problems(found.problems);
    output.value(found);
    return refused ? EXIT.refused : EXIT.done;
  },
};
