/** The surveys of `remove` and `reset`. A flaw in the inventory is reported, and stops neither. */
import type { Facts } from '../../cluster/facts.ts';
import { unpin, type PinnedSpec } from '../../cluster/pinned.ts';
import type { Planned } from '../../cluster/planner/plan.ts';
import { planRemoval } from '../../cluster/planner/removal.ts';
import { planReset } from '../../cluster/planner/reset.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { Spec } from '../../cluster/spec.ts';
import type { RemovalWork, ResetWork, Work } from '../../cluster/work.ts';
import { asActivity } from '../define.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import type { Shells } from '../ssh/shell.ts';
import { gather, observeAll, readingSession, readInventory, type Reading } from './gather.ts';
import { surveyOf, type Survey } from './survey.ts';

/** An inventory to read, or the spec that an earlier survey pinned. */
export type SurveySource = InventoryRequest | PinnedSpec;

async function read(attempt: Attempt, secrets: Secrets, source: SurveySource): Promise<Omit<Reading, 'unbuilt'>> {
  if (!('profiles' in source)) return readInventory(attempt, secrets, false);
  const sealed = unpin(source);
  const spec = await secrets.unseal(sealed);
  return { sealed, spec, hosts: await observeAll(attempt, spec), problems: [] };
}

function surveyWith<W extends Work>(
  shells: Shells,
  source: SurveySource,
  plan: (spec: Spec, facts: Facts) => Planned<W>,
): Promise<Survey<W>> {
  return asActivity(shells, 'profiles' in source ? source.cluster.origin : source, async (attempt, secrets) => {
    const reading = await read(attempt, secrets, source);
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
