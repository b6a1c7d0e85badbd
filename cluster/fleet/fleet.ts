import type { InventoryRequest } from '../request.ts';

/** Clusters in the order of their upgrade. */
export interface Fleet {
  waves: Wave[];
}

export interface Wave {
  name: string;
  /** How many of its clusters may be upgraded at once. */
  parallel: number;
  /** How long its clusters must stay healthy before the next wave. */
  soakSeconds: number;
  clusters: FleetCluster[];
}

export interface FleetCluster {
  name: string;
  request: InventoryRequest;
  /** Without it, the inventory's version. */
  to?: string;
  /** The task queue of the workers that can reach it. Without it, the fleet's own. */
  queue?: string;
}
