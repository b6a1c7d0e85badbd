import type { AutomaticWork } from '../../cluster/certificates/automatic.ts';
import { activities } from '../activities.ts';
import { requestOf } from '../input.ts';
import { operate, refuse, skippedHosts, step, type OperationInput, type OperationResult } from '../operation/index.ts';
import type { Run } from '../run.ts';
import { approved, carryOut, surveyed, type Look } from './approved.ts';

export async function setAutomaticRenewal(run: Run, work: AutomaticWork): Promise<void> {
  await run.onEach(work.timers, (node) =>
    step(node.host.name, 'set the renewal timer', () => activities.setRenewalTimer(node, work), { skippable: true }),
  );
  if (!work.schedule) return;
  await step(undefined, 'set the renewal schedule', () =>
    activities.setRenewalSchedule(run.spec.cluster.origin, run.clusterId, work.calendar ?? null),
  );
}

export function scheduleRenewal(
  input: OperationInput & { calendar?: string; off?: boolean },
): Promise<OperationResult> {
  return operate(input, async () => {
    const request = requestOf(input);
    const options = { calendar: input.calendar ?? undefined, off: input.off === true };
    if (typeof (options.calendar ?? '') !== 'string') refuse('`calendar` must be text, such as "weekly".');
    const look: Look<AutomaticWork | undefined> = (pinned) => activities.surveySchedule(request, options, pinned);
    const plan = await approved(input, look, await surveyed(look));
    const { work } = plan.survey;
    if (work) await carryOut(plan, work.timers, (run) => setAutomaticRenewal(run, work));
    return { plan: plan.survey.plan, approvedBy: plan.approvedBy, skipped: skippedHosts() };
  });
}
