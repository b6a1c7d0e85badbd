/** From a fleet file to one plan. Nothing here changes a host. */
import type { Fleet, FleetCluster, Wave } from '../../cluster/fleet/fleet.ts';
import type { Change, Plan } from '../../cluster/plan.ts';
import type { Problem } from '../../cluster/problem.ts';
import { activities } from '../activities.ts';
import { describeProblem, refuse, step, unlessSkipped } from '../operation/index.ts';
import { atMost, atSite, READERS } from './sites.ts';

export interface PlannedCluster extends FleetCluster {
  plan: Plan;
}

export interface PlannedWave extends Wave {
  clusters: PlannedCluster[];
}

async function planOf(cluster: FleetCluster): Promise<Plan> {
  const { verdict, plan, conflict } = await atSite(cluster, activities.previewUpgrade, cluster.name);
  const errors: Problem[] = plan.problems.filter(({ severity }) => severity === 'error');
  if (verdict === 'refused') refuse(errors);
  if (verdict === 'ready' && conflict === undefined) return plan;
  throw new Error(`${conflict ?? errors.map(describeProblem).join('\n')}\nNothing has been changed.`);
}

export function changesAnything({ plan }: PlannedCluster): boolean {
  return plan.changes.length > 0;
}

/** The first cluster that changes is the canary: it goes alone, and soaks, whatever its wave allows. */
function withCanary(waves: PlannedWave[]): PlannedWave[] {
  const canary = waves.flatMap(({ clusters }) => clusters).find(changesAnything);
  return waves.flatMap((wave) => {
    if (canary === undefined || !wave.clusters.includes(canary)) return wave;
    const cut = wave.clusters.indexOf(canary) + 1;
    const first = { ...wave, parallel: 1, clusters: wave.clusters.slice(0, cut) };
    if (cut === wave.clusters.length) return first;
    return [
      { ...first, name: `${wave.name}, canary` },
      { ...wave, clusters: wave.clusters.slice(cut) },
    ];
  });
}

function duration(seconds: number): string {
  const [unit, size] = Object.entries({ d: 86_400, h: 3600, m: 60 }).find(([, each]) => seconds % each === 0) ?? [
    's',
    1,
  ];
  return `${seconds / size}${unit}`;
}

function describe({ name, parallel, soakSeconds, clusters }: PlannedWave): Change {
  const names = clusters.filter(changesAnything).map((cluster) => cluster.name);
  const pace = names.length > 1 ? `, ${Math.min(parallel, names.length)} at a time` : '';
  const soak = soakSeconds > 0 ? `, then a soak of ${duration(soakSeconds)}` : '';
  return { host: 'fleet', action: `wave ${name}`, reason: `${names.join(', ')}${pace}${soak}` };
}

/** Clusters of a fleet are much alike, and a payload has a limit. */
function withoutRepeatedDiffs(changes: Change[]): Change[] {
  const shown = new Map<string | undefined, string>();
  return changes.map((change) => {
    const first = shown.get(change.diff);
    if (first === undefined) shown.set(change.diff, change.host);
    return change.diff === undefined || first === undefined ? change : { ...change, diff: `@@ as on ${first}` };
  });
}

/** A cluster that a person skips is left out. */
export async function planFleet(fleet: Fleet): Promise<{ waves: PlannedWave[]; plan: Plan }> {
  const plans = new Map<FleetCluster, Plan | undefined>();
  const all = fleet.waves.flatMap(({ clusters }) => clusters);
  await atMost(READERS, all, async (cluster) =>
    plans.set(cluster, await unlessSkipped(step(cluster.name, 'plan', () => planOf(cluster), { skippable: true }))),
  );
  const split = withCanary(
    fleet.waves.map((wave) => ({
      ...wave,
      clusters: wave.clusters.flatMap((cluster) => {
        const plan = plans.get(cluster);
        return plan ? { ...cluster, plan } : [];
      }),
    })),
  );
  // A soak guards what comes after it, so the last wave that changes has none, and nothing follows that wave.
  const last = split.findLastIndex(({ clusters }) => clusters.some(changesAnything));
  const waves = split.slice(0, last + 1).map((wave, index) => {
    return index < last && wave.clusters.some(changesAnything) ? wave : { ...wave, soakSeconds: 0 };
  });
  const hash = await step(undefined, 'join the plans', () =>
    activities.hashFleetPlan(
      waves.map(({ parallel, soakSeconds, clusters }) => ({
        parallel,
        soakSeconds,
        plans: clusters.map(({ name, plan }) => [name, plan.hash]),
      })),
    ),
  );
  const own = all.flatMap((cluster) => plans.get(cluster) ?? []);
  const order = waves.filter(({ clusters }) => clusters.some(changesAnything)).map(describe);
  const changes = [...order, ...withoutRepeatedDiffs(own.flatMap((plan) => plan.changes))];
  return { waves, plan: { hash, changes, problems: own.flatMap((plan) => plan.problems) } };
}
