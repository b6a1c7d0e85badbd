/** The runbook behind `fleet upgrade`. */
import { condition } from '@temporalio/workflow';
import type { FleetCluster } from '../../cluster/fleet/fleet.ts';
import { activities } from '../activities.ts';
import { requestOf } from '../input.ts';
import {
  approval,
  operate,
  showPlan,
  skippedHosts,
  step,
  unlessSkipped,
  waitSeconds,
  type OperationInput,
  type OperationResult,
} from '../operation/index.ts';
import { allowsAuto, openWaits, operation } from '../operation/state.ts';
import { workerPolicy } from '../operation/worker.ts';
import { atVersion } from '../version.ts';
import { delegate, listenToClusters } from './delegate.ts';
import type { Mandate } from './mandate.ts';
import { changesAnything, planFleet, type PlannedCluster, type PlannedWave } from './plan.ts';
import { atMost, atSite, READERS } from './sites.ts';

export interface FleetInput extends OperationInput {
  /** Over the fleet file's and the inventories' versions. */
  to?: string | null;
}

const MOST_CHECKS_IN_A_SOAK = 4;
const SHORTEST_GAP_SECONDS = 60;

/** Clusters whose health is not known yet. None may start meanwhile, since one of these may halt the fleet. */
let inDoubt = 0;

/** Gives whether it was healthy without a person's help. */
async function checkHealth(cluster: FleetCluster): Promise<boolean> {
  if (operation.skipped.has(cluster.name)) return true;
  let looks = 0;
  const look = (): Promise<void> => (looks++, atSite(cluster, activities.requireHealth));
  inDoubt++;
  await unlessSkipped(step(cluster.name, 'check health', look, { skippable: true })).finally(() => inDoubt--);
  return looks === 1 || operation.skipped.has(cluster.name);
}

/** Begins anew after any trouble, so that the clusters have been healthy for the whole time. */
async function soak(wave: PlannedWave): Promise<void> {
  const checks = Math.min(MOST_CHECKS_IN_A_SOAK, Math.ceil(wave.soakSeconds / SHORTEST_GAP_SECONDS));
  const gap = Math.ceil(wave.soakSeconds / checks);
  for (let passed = 0; passed < checks;) {
    const due = Date.now() + gap * 1000;
    await waitSeconds(undefined, `soak ${wave.name} (${passed + 1} of ${checks})`, gap);
    passed = Date.now() < due ? checks : passed + 1;
    await atMost(READERS, wave.clusters, async (cluster) => (await checkHealth(cluster)) || (passed = 0));
  }
}

async function basisOf({ autoApprove }: FleetInput): Promise<Mandate['basis']> {
  const policy = await workerPolicy();
  if (autoApprove === true && allowsAuto(policy)) return 'advance';
  return policy.approvers.length > 0 ? 'proved' : 'open';
}

export function upgradeFleet(input: FleetInput): Promise<OperationResult> {
  return operate(input, async () => {
    listenToClusters();
    const request = requestOf(input);
    const fleet = await step(undefined, 'read the fleet', () => activities.readFleet(request));
    for (const cluster of fleet.waves.flatMap(({ clusters }) => clusters)) {
      cluster.request = atVersion(cluster.request, input.to ?? cluster.to);
    }
    const { waves, plan } = await planFleet(fleet);
    showPlan(plan);
    if (plan.changes.length === 0) return { plan, approvedBy: [], skipped: skippedHosts() };
    const { approvedBy } = await approval(plan, { auto: input.autoApprove === true, by: input.by });
    const basis = await basisOf(input);

    const leftBehind: string[] = [];
    const upgrade = async (cluster: PlannedCluster): Promise<void> => {
      const mandate = { planHash: cluster.plan.hash, approvedBy, basis };
      const run = (): Promise<OperationResult> => delegate(cluster, input, mandate);
      const result = await unlessSkipped(step(cluster.name, 'upgrade', run, { skippable: true }));
      leftBehind.push(...(result?.skipped ?? []).map((host) => `${cluster.name}/${host}`));
      // What a person skipped inside an upgrade that then finished was a host or a step, and not the cluster.
      if (result) operation.skipped.delete(cluster.name);
    };
    for (const wave of waves) {
      await atMost(wave.parallel, wave.clusters, async (cluster) => {
        await condition(() => operation.stopping || (inDoubt === 0 && openWaits().length === 0));
        if (changesAnything(cluster)) await upgrade(cluster);
        await checkHealth(cluster);
      });
      await soak(wave);
    }
    return { plan, approvedBy, skipped: [...skippedHosts(), ...leftBehind] };
  });
}
