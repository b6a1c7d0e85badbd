/** The surveys of `remove` and `reset`. A flaw in the inventory is reported, and stops neither. */
import type { Facts } from '../../cluster/facts.ts';
import type { Planned } from '../../cluster/planner/plan.ts';
import { planRemoval } from '../../cluster/planner/removal.ts';
import { planReset } from '../../cluster/planner/reset.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { Spec } from '../../cluster/spec.ts';
import type { RemovalWork, ResetWork, Work } from '../../cluster/work.ts';
import { asActivity } from '../define.ts';
import type { Shells } from '../ssh/shell.ts';
import { gather, isPinned, originOf, readingSession, readInventory, readPinned, type SurveySource } from './gather.ts';
import { surveyOf, type Survey } from './survey.ts';

function surveyWith<W extends Work>(
  shells: Shells,
  source: SurveySource,
  plan: (spec: Spec, facts: Facts) => Planned<W>,
): Promise<Survey<W>> {
  return asActivity(shells, originOf(source), async (attempt, secrets) => {
    const reading = await (isPinned(source)
      ? readPinned(attempt, secrets, source)
      : readInventory(attempt, secrets, false));
    const { spec, hosts } = reading;
    const facts = await gather(readingSession(attempt, spec, hosts), hosts, true);
    const problems = reading.problems.map((problem): Problem => ({ ...problem, severity: 'warning' }));
    return surveyOf({ ...reading, problems }, plan(spec, facts), secrets);
  });
}

export interface TeardownSurveys {
  surveyRemoval(source: SurveySource, names: string[]): Promise<Survey<RemovalWork>>;
  surveyReset(source: SurveySource): Promise<Survey<ResetWork>>;
}

export function teardownSurveys(shells: Shells): TeardownSurveys {
  return {
    surveyRemoval: (source, names) => surveyWith(shells, source, (spec, facts) => planRemoval(spec, facts, names)),
    surveyReset: (source) => surveyWith(shells, source, planReset),
  };
}
