import type { AdoptionWork } from '../../cluster/adoption/plan.ts';
import { Refused } from '../../cluster/problem.ts';
import { NO_WORK } from '../../cluster/work.ts';
import { runningRelease } from '../../cluster/planner/versions.ts';
import { asActivity, scoped } from '../define.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import type { Shells } from '../ssh/shell.ts';
import { isPinned, originOf, readInventory, readPinned, type SurveySource } from '../survey/gather.ts';
import { surveyOf, type Survey } from '../survey/survey.ts';
import { passOnLegacy } from './legacy.ts';
import { adoptHost, adoptObjects } from './record.ts';
import { awaitsAdoption, planAdoptionOf } from './survey.ts';

async function surveyAdoption(attempt: Attempt, secrets: Secrets, source: SurveySource): Promise<Survey<AdoptionWork>> {
  const pinned = isPinned(source);
  const first = await (pinned ? readPinned(attempt, secrets, source) : readInventory(attempt, secrets, true));
  if (awaitsAdoption(first)) {
    const { reading, planned } = await planAdoptionOf(attempt, secrets, first, { pinned });
    return surveyOf(reading, planned, secrets);
  }
  const selected = first.spec.hosts.filter((host) => host.selected);
  const faults = selected.flatMap(({ name: host }) => {
    const seen = first.hosts.get(host);
    if (seen?.state === 'unreachable') return [{ host, message: seen.reason }];
    return seen?.state === 'foreign'
      ? [{ host, message: 'It belongs to a cluster of which the inventory has no control plane that answers.' }]
      : [];
  });
  if (faults.length > 0) throw new Refused(faults.map((fault) => ({ severity: 'error', ...fault })));
  if (![...first.hosts.values()].some(({ state }) => state === 'member'))
    throw new Refused('There is no cluster on these hosts to adopt. Use `keelson apply` to install one.');
  const work = { ...NO_WORK, release: runningRelease(first.spec.cluster, []), releases: {} };
  return surveyOf(first, { verdict: 'ready', plan: { changes: [], problems: [] }, work }, secrets);
}

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
export function adoptionActivities(shells: Shells) {
  return {
    surveyAdoption: (source: SurveySource) =>
      asActivity(shells, originOf(source), (attempt, secrets) => surveyAdoption(attempt, secrets, source)),
    ...scoped(shells, { adoptObjects, adoptHost, passOnLegacy }),
  };
}
