/** Facts never leave these activities: a history holds the spec and the plan, which have no secrets. */
import { folded } from '../../cluster/folded-changes.ts';
import { pin, type PinnedSpec } from '../../cluster/pinned.ts';
import type { Change, Plan } from '../../cluster/plan.ts';
import { planHash, type Planned, type PlanOptions } from '../../cluster/planner/plan.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import type { Work } from '../../cluster/work.ts';
import { readRecords } from '../addons/objects.ts';
import { awaitsAdoption, planAdoptionOf } from '../adoption/survey.ts';
import { Api } from '../api/kubectl.ts';
import { withSupply } from '../bundle/survey.ts';
import { hideInProblem } from '../define.ts';
import { leaseStanding, type LeaseStanding } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { gather, orNothing, readingSession, readInventory, readPinned, type Reading } from './gather.ts';
import { planWith } from './plan.ts';

export interface SurveyOptions extends PlanOptions {
  /** Hosts that a person chose to go on without. */
  without?: string[];
  /** The plan is only to be shown, so it may begin with an adoption. */
  preview?: boolean;
}

export interface Survey<W extends Work = Work> extends LeaseStanding {
  spec: PinnedSpec;
  verdict: Planned['verdict'];
  plan: Plan;
  work: W;
}

/** The first of each diff is kept, since it is mostly the same on every host and a payload has a limit. */
export function forTheHistory(changes: Change[], secrets: Secrets): Change[] {
  const shown = new Map<string, string>();
  return changes.map((change) => {
    if (change.diff === undefined) return change;
    const first = shown.get(change.diff);
    if (first === undefined) shown.set(change.diff, change.host);
    return {
      ...change,
      diff: first !== undefined && change.diff.length > 400 ? `@@ as on ${first}` : secrets.hide(change.diff),
    };
  });
}

const NOT_ADOPTED: Problem = {
  severity: 'error',
  message: 'These hosts belong to a cluster that Keelson did not build, and not all are adopted.',
  remedy: 'See what that takes with `keelson plan`, then run `keelson adopt`.',
};

async function planFor(
  attempt: Attempt,
  secrets: Secrets,
  reading: Omit<Reading, 'unbuilt'>,
  options: SurveyOptions,
): Promise<Survey> {
  if (awaitsAdoption(reading)) {
    if (!options.preview) throw new Refused([NOT_ADOPTED]);
    const adoption = await planAdoptionOf(attempt, secrets, reading, { preview: true });
    return surveyOf(adoption.reading, adoption.planned, secrets);
  }
  const { sealed, spec, hosts } = reading;
  const without = new Set(options.without);
  for (const host of [...sealed.hosts, ...spec.hosts]) host.selected &&= !without.has(host.name);
  const session = readingSession(attempt, spec, hosts);
  const api = new Api(session);
  const [facts, records] = await Promise.all([gather(session, hosts, false, api), orNothing(readRecords(api))]);
  const planned = await planWith(session, secrets, spec, facts, options, records);
  return surveyOf(
    reading,
    await withSupply({ session, secrets, spec, facts, records }, sealed, planned, options),
    secrets,
  );
}

export async function surveyOf<W extends Work>(
  reading: Pick<Reading, 'sealed' | 'hosts' | 'problems'>,
  planned: Planned<W>,
  secrets: Secrets,
): Promise<Survey<W>> {
  const { sealed, hosts } = reading;
  const changes = forTheHistory(planned.plan.changes, secrets);
  const problems: Problem[] = [...reading.problems, ...planned.plan.problems].map((one) => hideInProblem(one, secrets));
  return {
    spec: pin(sealed),
    verdict: planned.verdict,
    plan: { ...planned.plan, hash: planHash(sealed, changes), changes: folded(changes), problems },
    work: planned.work,
    ...(await leaseStanding(hosts)),
  };
}

/** Reads the inventory and the hosts, and plans. */
export async function survey(attempt: Attempt, secrets: Secrets, options: SurveyOptions): Promise<Survey> {
  return planFor(attempt, secrets, await readInventory(attempt, secrets, true), options);
}

/** Plans again for a spec that is already pinned, so that an edit to the inventory in the meantime changes nothing. */
export async function surveyAgain(
  attempt: Attempt,
  secrets: Secrets,
  pinned: PinnedSpec,
  options: SurveyOptions,
): Promise<Survey> {
  return planFor(attempt, secrets, await readPinned(attempt, secrets, pinned), options);
}
