import type { Fleet } from '../../cluster/fleet/fleet.ts';
import type { ClusterHealth } from '../../cluster/fleet/health.ts';
import { condensed, fleetHash, type WaveTerms } from '../../cluster/fleet/plan.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { readFleet } from '../../inventory/fleet/read.ts';
import { asActivity } from '../define.ts';
import type { Shells } from '../ssh/shell.ts';
import { survey, type Survey } from '../survey/survey.ts';
import { readHealth, requireHealth } from './health.ts';

/** Without the spec, which for a whole fleet would not fit one history. */
export type Preview = Pick<Survey, 'verdict' | 'plan' | 'conflict'>;

export interface FleetActivities {
  readFleet(request: InventoryRequest): Promise<Fleet>;
  previewUpgrade(request: InventoryRequest, name: string): Promise<Preview>;
  hashFleetPlan(waves: WaveTerms[]): Promise<string>;
  readHealth(request: InventoryRequest): Promise<ClusterHealth>;
  requireHealth(request: InventoryRequest): Promise<void>;
}

export function fleetActivities(shells: Shells): FleetActivities {
  return {
    readFleet: (request) =>
      asActivity(shells, request, async (_attempt, secrets) => {
        const origin = await secrets.origin();
        return origin.naming(() => readFleet(origin));
      }),
    previewUpgrade: (request, name) =>
      asActivity(shells, request, async (attempt, secrets) => {
        const { verdict, plan, conflict } = await survey(attempt, secrets, { goal: 'upgrade' });
        return { verdict, plan: condensed(name, plan), conflict };
      }),
    hashFleetPlan: async (waves) => fleetHash(waves),
    readHealth: (request) => asActivity(shells, request, readHealth),
    requireHealth: (request) => asActivity(shells, request, requireHealth),
  };
}
