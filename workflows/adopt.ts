/** The runbook of `adopt`. */
import { uuid4 } from '@temporalio/workflow';
import type { AdoptionWork } from '../cluster/adoption/plan.ts';
import { activities } from './activities.ts';
import { approvedSurvey } from './approved-plan.ts';
import { requestOf } from './input.ts';
import { FRESH_MS, whileLeased } from './lease.ts';
import { operate, refuse, skippedHosts, step, type OperationInput, type OperationResult } from './operation/index.ts';
import { Run } from './run.ts';
import { stepOnEach } from './slices/steps.ts';

const { surveyAdoption, adoptObjects } = activities;

async function adopt(
  run: Run,
  { attending, configure, release, releases, nodes, controlPlanes }: AdoptionWork,
): Promise<void> {
  if (configure) {
    const shared = { ...run.scope, release, nodes: nodes.map((name) => run.host(name)) };
    await step(undefined, "adopt the cluster's own objects", () => adoptObjects(shared));
  }
  const adoptEach = (names: string[], skippable: boolean): Promise<void> =>
    stepOnEach(run, names, {
      label: 'adopt the host',
      activity: 'adoptHost',
      release: (name) => releases[name],
      skippable,
    });
  // The others reach the API through these.
  const first = attending.filter((name) => controlPlanes.includes(name));
  await adoptEach(first, false);
  await adoptEach(
    attending.filter((name) => !first.includes(name)),
    true,
  );
}

export function adoptCluster(input: OperationInput): Promise<OperationResult> {
  return operate(input, async () => {
    const request = requestOf(input);
    const { survey, approvedBy } = await approvedSurvey(input, {
      first: () => surveyAdoption(request),
      again: ({ spec }) => surveyAdoption(spec),
    });
    const { spec, plan, work, epoch } = survey;
    if (plan.changes.length > 0) {
      const planned = Date.now();
      const run = new Run(spec, work, work.clusterId ?? uuid4());
      await whileLeased(run, { hosts: work.attending, planHash: plan.hash, approvedBy }, async () => {
        if (run.lease?.epoch !== epoch + 1 || Date.now() - planned > FRESH_MS) {
          const now = await step(undefined, 'read the hosts again', () => surveyAdoption(spec));
          if (now.plan.hash !== plan.hash || now.verdict !== 'ready')
            refuse('The cluster has changed since this was planned. Run it again.');
        }
        await adopt(run, work);
      });
    }
    return { plan, approvedBy, skipped: skippedHosts() };
  });
}
