/** Facts never leave these activities: a history holds the spec and the plan, which have no secrets. */
import { reached } from '../../cluster/facts.ts';
import { pin, unpin, type PinnedSpec } from '../../cluster/pinned.ts';
import type { Change, Plan } from '../../cluster/plan.ts';
import { planCluster, planHash, type Planned, type PlanOptions } from '../../cluster/planner/plan.ts';
import { turnsOf } from '../../cluster/planner/rollout.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import type { Work } from '../../cluster/work.ts';
import { readRecords } from '../addons/objects.ts';
import { Api } from '../api/kubectl.ts';
import { readWorkloads } from '../api/workloads.ts';
import { withSupply } from '../bundle/survey.ts';
import { hideInProblem } from '../define.ts';
import { readMembers } from '../etcd/members.ts';
import { conflictWith } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { withAddons } from './addons.ts';
import { gather, observeAll, orNothing, readingSession, readInventory, type Reading } from './gather.ts';

export interface SurveyOptions extends PlanOptions {
  /** Hosts that a person chose to go on without. */
  without?: string[];
}

export interface Survey<W extends Work = Work> {
  spec: PinnedSpec;
  verdict: Planned['verdict'];
  plan: Plan;
  work: W;
  /** Names the operation that holds the hosts, if another does. */
  conflict?: string;
  /** The highest on any host. If a lease gets the next one, nobody has changed the cluster since. */
  epoch: number;
}

/** Temporal ends a workflow whose history passes 50 MB, and takes no payload over 2 MB. */
const LIMITS = { nodes: 500, turns: 400 };

function checkSize({ nodes, joins, stages }: Work): void {
  const turns = joins.length + turnsOf(stages).length;
  if (nodes.length > LIMITS.nodes)
    throw new Refused(`Keelson takes up to ${LIMITS.nodes} nodes, and this cluster has ${nodes.length}.`);
  if (turns > LIMITS.turns) {
    throw new Refused(
      `One operation takes up to ${LIMITS.turns} joins and node upgrades, and this has ${turns}. Split it with --limit.`,
    );
  }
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

async function planFor(
  attempt: Attempt,
  secrets: Secrets,
  reading: Omit<Reading, 'unbuilt'>,
  options: SurveyOptions,
): Promise<Survey> {
  const { sealed, spec, hosts } = reading;
  const without = new Set(options.without);
  for (const host of [...sealed.hosts, ...spec.hosts]) host.selected &&= !without.has(host.name);
  const session = readingSession(attempt, spec, hosts);
  const [facts, records] = await Promise.all([gather(session, hosts, false), orNothing(readRecords(new Api(session)))]);
  let planned = planCluster(spec, facts, options);
  checkSize(planned.work);
  // What only an upgrade or a new etcd member needs takes seconds to ask, which other plans should not pay.
  const { stages, joins, etcdHosts } = planned.work;
  if ((stages.length > 0 || joins.some((name) => etcdHosts.includes(name))) && facts.cluster) {
    const [etcd, workloads] = await Promise.all([
      orNothing(readMembers(session)),
      stages.length > 0 ? readWorkloads(session, new Api(session)) : undefined,
    ]);
    planned = planCluster(spec, { ...facts, etcd, workloads }, options);
  }
  const planning = { session, secrets, spec, facts, records };
  planned = await withAddons(planning, planned, options);
  return surveyOf(reading, await withSupply(planning, sealed, planned, options), secrets);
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
    plan: { ...planned.plan, hash: planHash(sealed, changes), changes, problems },
    work: planned.work,
    epoch: [...hosts.values()].reduce((highest, one) => Math.max(highest, reached(one)?.lease.epoch ?? 0), 0),
    conflict: await conflictWith([...hosts.values()].map((one) => reached(one)?.lease.holder)),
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
  const sealed = unpin(pinned);
  const spec = await secrets.unseal(sealed);
  return planFor(attempt, secrets, { sealed, spec, hosts: await observeAll(attempt, spec), problems: [] }, options);
}
