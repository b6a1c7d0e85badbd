import type { FleetReport } from '../../cluster/fleet/health.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { briefly } from '../activities.ts';
import { errand } from '../errands.ts';
import { requestOf } from '../input.ts';
import { causeOf } from '../operation/index.ts';
import { atMost, atSite, READERS } from './sites.ts';

/** A cluster that cannot be read gets a line that says why. */
export async function inspectFleet(input: InventoryRequest): Promise<FleetReport> {
  const { waves } = await errand(briefly.readFleet(requestOf(input)));
  const all = waves.flatMap((wave) => wave.clusters.map((cluster) => ({ cluster, wave: wave.name })));
  const clusters: FleetReport['clusters'] = [];
  await atMost(READERS, [...all.entries()], async ([index, { cluster, wave }]) => {
    const found = await atSite(cluster, briefly.readHealth).catch((error: unknown) => ({ error: causeOf(error) }));
    clusters[index] = { name: cluster.name, wave, ...found };
  });
  return { clusters };
}
