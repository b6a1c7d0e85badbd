import type { Change } from './plan.ts';
import type { Problem } from './problem.ts';

/** What `inspectCluster` finds. */
export interface ClusterReport {
  /** Absent when no host that answers belongs to a cluster. */
  clusterId?: string;
  apiAnswers: boolean;
  hosts: HostReport[];
  etcd: { name: string; healthy: boolean; learner: boolean; leader: boolean; version?: string }[];
  /** What `apply` would change. */
  drift: Change[];
  /** The operation that holds the cluster's lease. */
  inFlight?: { operation: string; workflowId: string; since: string };
  problems: Problem[];
}

export interface HostReport {
  name: string;
  roles: string[];
  state: 'unreachable' | 'blank' | 'joining' | 'member' | 'foreign';
  /** What its Node says, if it has one. */
  node?: { ready: boolean; cordoned: boolean; kubelet: string; runtime: string };
}
