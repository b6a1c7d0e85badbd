import { createHash } from 'node:crypto';
import type { Change } from '../cluster/plan.ts';
import { describeProblem } from '../cluster/problem.ts';
import type { ClusterReport } from '../cluster/report.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { readSource } from './backup/source.ts';
import { setSchedule, type ScheduleOutcome } from './schedules.ts';
import type { Secrets } from './secrets.ts';
import type { Attempt } from './session.ts';
import { slackSettings } from './slack/settings.ts';

export interface Drift extends Pick<ClusterReport, 'clusterId' | 'inFlight' | 'nearestExpiry' | 'lastBackup'> {
  /** What `apply` would change. */
  drift: Change[];
  /** What kept a part of the cluster from being compared. */
  obstacles: string[];
  /** Changes when the findings do. It is empty when there are none. */
  fingerprint: string;
}

export function driftIn(report: ClusterReport): Drift {
  const { clusterId, inFlight, nearestExpiry, lastBackup, hosts, apiAnswers, problems } = report;
  const silent = hosts.filter(({ state }) => state === 'unreachable').map(({ name }) => name);
  // A plan takes a host that does not answer for one that has yet to join.
  const drift = report.drift.filter(({ host }) => !silent.includes(host));
  const errors = problems.filter(({ severity, host = '' }) => severity === 'error' && !silent.includes(host));
  const obstacles = [
    ...silent.map((name) => `${name} does not answer.`),
    ...(apiAnswers ? [] : ['The API does not answer.']),
    ...errors.map(describeProblem),
  ];
  const findings = JSON.stringify([drift, obstacles]);
  const fingerprint = drift.length + obstacles.length > 0 ? createHash('sha256').update(findings).digest('hex') : '';
  return { clusterId, inFlight, nearestExpiry, lastBackup, drift, obstacles, fingerprint };
}

/** Ends the schedule if `calendar` is null. */
export async function scheduleDrift(
  attempt: Attempt,
  secrets: Secrets,
  origin: InventoryRequest,
  calendar: string | null,
): Promise<ScheduleOutcome> {
  const { clusterId } = (await readSource(attempt, secrets)).session;
  return setSchedule({ clusterId, kind: 'drift', calendar, origin }, () => {
    const message = 'The worker has no Slack settings, so the reports will only keep its metrics fresh.';
    return slackSettings(process.env) === undefined ? [{ severity: 'warning', message }] : [];
  });
}
