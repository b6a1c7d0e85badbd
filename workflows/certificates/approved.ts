/** From a survey to an approved plan, and on to the lease under which it is still true. */
import type { Surveyed } from '../../activities/certificates/members.ts';
import type { PinnedSpec } from '../../cluster/pinned.ts';
import { whileLeased } from '../lease.ts';
import { approval, refuse, showPlan, step, type OperationInput } from '../operation/index.ts';
import { Run } from '../run.ts';

/** Reads the inventory, unless it is given the spec that was pinned before. */
export type Look<T> = (pinned?: PinnedSpec) => Promise<Surveyed<T>>;

export interface Approved<T> {
  survey: Surveyed<T>;
  approvedBy: string[];
  look: Look<T>;
}

export async function surveyed<T>(look: Look<T>, pinned?: PinnedSpec, park = true): Promise<Surveyed<T>> {
  const survey = await step(undefined, 'read the hosts and plan', () => look(pinned), { park });
  if (survey.conflict !== undefined) refuse(survey.conflict);
  return survey;
}

export async function approved<T>(input: OperationInput, look: Look<T>, first: Surveyed<T>): Promise<Approved<T>> {
  for (let survey = first; ;) {
    const { spec, plan } = survey;
    showPlan(plan);
    if (plan.changes.length === 0) return { survey, approvedBy: [], look };
    const { approvedBy, waited } = await approval(plan, { auto: input.autoApprove === true, by: input.by });
    // The approval may have come days later, and a plan that has changed since needs a new one.
    if (waited) survey = await surveyed(look, spec);
    if (survey.plan.hash === plan.hash) return { survey, approvedBy, look };
  }
}

export async function carryOut<T>(
  { survey, approvedBy, look }: Approved<T>,
  hosts: string[],
  runbook: (run: Run) => Promise<void>,
  attended = true,
): Promise<void> {
  const { spec, roster, plan, epoch } = survey;
  if (plan.changes.length === 0) return;
  const run = new Run(spec, roster, roster.clusterId);
  await whileLeased(run, { hosts, planHash: plan.hash, approvedBy, attended }, async () => {
    if (run.lease?.epoch !== epoch + 1 && (await surveyed(look, spec, attended)).plan.hash !== plan.hash) {
      refuse('Another operation changed the cluster after this one was planned. Run it again.');
    }
    await runbook(run);
  });
}
