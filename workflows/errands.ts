/** Workflows that answer and end. */
import type { BrokenLease } from '../activities/survey/inspect.ts';
import type { Plan } from '../cluster/plan.ts';
import type { ClusterReport, History } from '../cluster/report.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { briefly } from './activities.ts';
import { requestOf } from './input.ts';
import { causeOf, fail, failureType, problemsOf, refuse } from './operation/index.ts';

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

export async function inspectCluster(input: InventoryRequest & { view?: 'history' }): Promise<ClusterReport | History> {
  if (input?.view === 'history') return errand(briefly.readHistory(requestOf(input)));
  return errand(briefly.inspect(requestOf(input)));
}

export async function exportKubeconfig(input: InventoryRequest & { recipient: string }): Promise<{ sealed: string }> {
  return { sealed: await errand(briefly.sealKubeconfig(requestOf(input), input.recipient)) };
}

export async function unlockCluster(
  input: InventoryRequest & { force?: boolean },
): Promise<{ released: BrokenLease[] }> {
  return { released: await errand(briefly.breakLeases(requestOf(input), input.force === true)) };
}
