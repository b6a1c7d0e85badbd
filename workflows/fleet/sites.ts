/** Work on one cluster of a fleet goes to the workers that can reach it. */
import type { ActivityFunctionWithOptions, ActivityOptions } from '@temporalio/workflow';
import type { FleetCluster } from '../../cluster/fleet/fleet.ts';
import type { InventoryRequest } from '../../cluster/request.ts';

/** So that a site with no worker is reported, and not waited for in silence. */
const PATIENCE = '3m';

export function atSite<Args extends unknown[], Result>(
  { request, queue }: FleetCluster,
  activity: ActivityFunctionWithOptions<(request: InventoryRequest, ...args: Args) => Promise<Result>>,
  ...args: Args
): Promise<Result> {
  const options: ActivityOptions = queue === undefined ? {} : { taskQueue: queue, scheduleToStartTimeout: PATIENCE };
  return activity.executeWithOptions(options, [request, ...args]);
}

/** Keeps up to `most` actions going. After a failure it starts no more, and throws once the others have ended. */
export async function atMost<T>(most: number, items: T[], action: (item: T) => Promise<unknown>): Promise<void> {
  const waiting = [...items];
  const failures: unknown[] = [];
  const lane = async (): Promise<void> => {
    while (failures.length === 0 && waiting.length > 0) {
      await action(waiting.shift() as T).catch((error: unknown) => failures.push(error));
    }
  };
  await Promise.all(items.slice(0, most).map(lane));
  if (failures.length > 0) throw failures[0];
}

/** How many clusters are read at once. */
export const READERS = 10;
