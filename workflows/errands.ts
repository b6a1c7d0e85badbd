/** Workflows that answer and end. */
import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.ts';
import type { BrokenLease } from '../activities/survey/inspect.ts';
import type { Checkup } from '../cluster/check.ts';
import type { Discovery } from '../cluster/discovery.ts';
import type { Plan } from '../cluster/plan.ts';
import type { ClusterReport, History } from '../cluster/report.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import type { HostOutput, OutputQuery } from '../cluster/step-output.ts';
import { briefly } from './activities.ts';
import { requestOf } from './input.ts';
import { causeOf, fail, failureType, problemsOf, refuse } from './operation/index.ts';

const { checkWorker } = proxyActivities<Activities>({ startToCloseTimeout: '30s', retry: { maximumAttempts: 2 } });

/** Fails as an operation does, with the cause and not with "Activity task failed". */
export function errand<T>(answer: Promise<T>): Promise<T> {
  return answer.catch((error: unknown) =>
    failureType(error) === 'Refused' ? refuse(problemsOf(error)) : fail(causeOf(error)),
  );
}

export async function planCluster(input: InventoryRequest): Promise<Plan> {
  const { plan, conflict } = await errand(briefly.survey(requestOf(input), { goal: 'apply', preview: true }));
  return conflict === undefined
    ? plan
    : { ...plan, problems: [...plan.problems, { severity: 'warning', message: conflict }] };
}

type View = { view?: 'history' | 'access' | 'worker' | 'inventory' } | ({ view: 'logs' } & OutputQuery);

export async function inspectCluster(
  input: InventoryRequest & View,
): Promise<ClusterReport | History | HostOutput | Checkup | Discovery> {
  const request = requestOf(input);
  if (input.view === 'history') return errand(briefly.readHistory(request));
  if (input.view === 'access') return errand(briefly.checkAccess(request));
  if (input.view === 'worker') return errand(checkWorker());
  if (input.view === 'inventory') return errand(briefly.discover(request));
  if (input.view !== 'logs') return errand(briefly.inspect(request));
  if (typeof input.host !== 'string') refuse('The view "logs" needs a `host`.');
  return errand(briefly.readOutput(request, { host: input.host, step: input.step ?? undefined, all: input.all }));
}

export async function exportKubeconfig(input: InventoryRequest & { recipient: string }): Promise<{ sealed: string }> {
  return { sealed: await errand(briefly.sealKubeconfig(requestOf(input), input.recipient)) };
}

export async function unlockCluster(
  input: InventoryRequest & { force?: boolean },
): Promise<{ released: BrokenLease[] }> {
  return { released: await errand(briefly.breakLeases(requestOf(input), input.force === true)) };
}
