import { proxyActivities, workflowInfo } from '@temporalio/workflow';
import type { OperationActivities } from '../activities/approval/index.ts';
import type { Drift } from '../activities/drift.ts';
import type { ScheduleOutcome } from '../activities/schedules.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { briefly } from './activities.ts';
import { clusterIn } from './display/summaries.ts';
import { errand } from './errands.ts';
import { requestOf } from './input.ts';
import { causeOf, refuse } from './operation/index.ts';
import { driftNotice } from './operation/notices.ts';
import { workerPolicy } from './operation/worker.ts';

export interface DriftReport extends Drift {
  /** Whether this run posted to Slack. */
  posted: boolean;
  /** The findings that Slack last heard of. A schedule hands it to its next run. */
  told: string;
}

const { postToSlack } = proxyActivities<OperationActivities>({
  startToCloseTimeout: '20s',
  retry: { maximumAttempts: 6, initialInterval: '2s' },
});

/** Nobody watches a schedule, so a look that fails is itself something to report. */
function unseen(error: unknown): Drift {
  return { drift: [], obstacles: [causeOf(error)], fingerprint: 'unseen' };
}

/** Compares the cluster with its inventory. Slack hears of each finding once, and of its end. */
export async function reportDrift(input: InventoryRequest & { scheduled?: boolean }): Promise<DriftReport> {
  const request = requestOf(input);
  const look = briefly.lookForDrift(request);
  const found = await (input.scheduled ? look.catch(unseen) : errand(look));
  const told = (workflowInfo().lastResult as DriftReport | undefined)?.told ?? '';
  // Halfway through an operation, a cluster is meant to differ.
  const news = found.inFlight === undefined && found.fingerprint !== told;
  if (!news || !(await errand(workerPolicy())).slack) return { ...found, posted: false, told };
  await errand(postToSlack(driftNotice(clusterIn(request) ?? '', found), {}));
  return { ...found, posted: true, told: found.fingerprint };
}

export async function scheduleDriftReports(
  input: InventoryRequest & { calendar: string | null },
): Promise<ScheduleOutcome> {
  const request = requestOf(input);
  if (typeof input.calendar !== 'string' && input.calendar !== null) {
    refuse('`calendar` must be a systemd calendar expression such as "hourly", or null to end the schedule.');
  }
  return errand(briefly.scheduleDrift(request, input.calendar));
}
