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
  nearestExpiry?: { host: string; path: string; expires: string };
  lastBackup?: LastBackup;
  /** Those on the Temporal server that was asked. */
  schedules: { kind: string; calendar: string; paused: boolean; nextRuns: string[] }[];
  problems: Problem[];
}

export interface HostReport {
  name: string;
  roles: string[];
  state: 'unreachable' | 'blank' | 'joining' | 'member' | 'foreign';
  /** What its Node says, if it has one. */
  node?: { ready: boolean; cordoned: boolean; kubelet: string; runtime: string };
}

export interface LastBackup {
  location: string;
  takenAt: string;
  bytes: number;
}

export interface PastOperation {
  operation: string;
  workflowId: string;
  planHash: string;
  approvedBy: string[];
  outcome: string;
  started: string;
  ended: string;
}

/** What `inspectCluster` finds with `view: 'history'`. */
export interface History {
  /** The oldest first. */
  operations: PastOperation[];
  problems: Problem[];
}
