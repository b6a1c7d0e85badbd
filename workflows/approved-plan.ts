/** From an input to a plan that is approved and still true. Nothing here changes a host. */
import type { Survey, SurveyOptions } from '../activities/survey/survey.ts';
import type { Problem } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { activities } from './activities.ts';
import {
  approval,
  describeProblem,
  refuse,
  showPlan,
  step,
  waitForPerson,
  type OperationInput,
} from './operation/index.ts';

export interface Approved {
  survey: Survey;
  options: SurveyOptions;
  approvedBy: string[];
}

/** An operation's own options are not the inventory's concern. */
export function requestOf(input: InventoryRequest | undefined): InventoryRequest {
  if (typeof input !== 'object' || input === null)
    refuse('The input must be an object, such as {"inventory": "hosts.ini"}.');
  const { inventory, vars, defaults, vaultPasswords, limit, directory } = input;
  return { inventory, vars, defaults, vaultPasswords, limit, directory };
}

function errorsOf({ plan }: Survey): Problem[] {
  return plan.problems.filter(({ severity }) => severity === 'error');
}

/** Plans until nothing stands in the way. `skip` goes on without the hosts and the checks that did. */
async function clearPlan(look: (options: SurveyOptions) => Promise<Survey>, options: SurveyOptions): Promise<Survey> {
  for (;;) {
    const survey = await step(undefined, 'read the hosts and plan', () => look(options));
    if (survey.conflict !== undefined) refuse(survey.conflict);
    if (survey.verdict === 'refused') refuse(errorsOf(survey));
    showPlan(survey.plan);
    if (survey.verdict === 'ready') return survey;
    const blockers = errorsOf(survey);
    const reason = `${blockers.map(describeProblem).join('\n')}\nNothing has been changed.`;
    if ((await waitForPerson({ step: 'preflight', reason, canSkip: true })) === 'skip') {
      options.waived = true;
      options.without = [...(options.without ?? []), ...blockers.flatMap(({ host }) => host ?? [])];
    }
  }
}

export async function approvedPlan(input: OperationInput, goal: SurveyOptions['goal']): Promise<Approved> {
  const request = requestOf(input);
  const options: SurveyOptions = { goal };
  let survey = await clearPlan((given) => activities.survey(request, given), options);
  for (;;) {
    if (survey.plan.changes.length === 0) return { survey, options, approvedBy: [] };
    const { spec, plan } = survey;
    const auto = input.autoApprove === true || spec.cluster.rollout.skipReview;
    const { approvedBy, waited } = await approval(plan, { auto, by: input.by });
    // The approval may have come days later, and a plan that has changed since needs a new one.
    if (waited) survey = await clearPlan((given) => activities.surveyAgain(spec, given), options);
    if (survey.plan.hash === plan.hash) return { survey, options, approvedBy };
  }
}
