/** From an input to a plan that is approved and still true. Nothing here changes a host. */
import type { Survey, SurveyOptions } from '../activities/survey/survey.ts';
import type { Problem } from '../cluster/problem.ts';
import { activities } from './activities.ts';
import { approvedWithFleet } from './fleet/mandate.ts';
import { requestOf } from './input.ts';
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

type Planning = Pick<Survey, 'spec' | 'verdict' | 'plan' | 'conflict'>;

/** How one kind of operation plans. */
export interface Surveyor<S extends Planning> {
  first(): Promise<S>;
  /** For what an earlier survey has pinned. */
  again(earlier: S): Promise<S>;
  /** Makes later surveys go on without these. If it is absent, a person cannot skip them. */
  waive?(blockers: Problem[]): void;
}

function errorsOf({ plan }: Planning): Problem[] {
  return plan.problems.filter(({ severity }) => severity === 'error');
}

/** Plans until nothing stands in the way. */
async function clearPlan<S extends Planning>(look: () => Promise<S>, waive?: Surveyor<S>['waive']): Promise<S> {
  for (;;) {
    const survey = await step(undefined, 'read the hosts and plan', look);
    if (survey.conflict !== undefined) refuse(survey.conflict);
    if (survey.verdict === 'refused') refuse(errorsOf(survey));
    showPlan(survey.plan);
    if (survey.verdict === 'ready') return survey;
    const blockers = errorsOf(survey);
    const reason = `${blockers.map(describeProblem).join('\n')}\nNothing has been changed.`;
    if ((await waitForPerson({ step: 'preflight', reason, canSkip: waive !== undefined })) === 'skip')
      waive?.(blockers);
  }
}

export async function approvedSurvey<S extends Planning>(
  input: OperationInput,
  { first, again, waive }: Surveyor<S>,
): Promise<{ survey: S; approvedBy: string[] }> {
  let survey = await clearPlan(first, waive);
  for (;;) {
    if (survey.plan.changes.length === 0) return { survey, approvedBy: [] };
    const withFleet = await approvedWithFleet(input, survey.plan);
    if (withFleet) return { survey, approvedBy: withFleet };
    const shown = survey;
    const auto = input.autoApprove === true || shown.spec.cluster.rollout.skipReview;
    const { approvedBy, waited } = await approval(shown.plan, { auto, by: input.by });
    // The approval may have come days later, and a plan that has changed since needs a new one.
    if (waited) survey = await clearPlan(() => again(shown), waive);
    if (survey.plan.hash === shown.plan.hash) return { survey, approvedBy };
  }
}

/** `skip` goes on without the hosts and the checks that stood in the way. */
export async function approvedPlan(input: OperationInput, goal: SurveyOptions['goal']): Promise<Approved> {
  const request = requestOf(input);
  const options: SurveyOptions = { goal };
  const approved = await approvedSurvey<Survey>(input, {
    first: () => activities.survey(request, options),
    again: ({ spec }) => activities.surveyAgain(spec, options),
    waive(blockers) {
      options.waived = true;
      options.without = [...(options.without ?? []), ...blockers.flatMap(({ host }) => host ?? [])];
    },
  });
  return { ...approved, options };
}
