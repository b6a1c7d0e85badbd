import type { Release } from './spec.ts';

/** One host's turn in a rollout. */
export interface NodeWork {
  host: string;
  release: Release;
  /** Present when its Kubernetes version changes. The first control plane to get a version upgrades the cluster. */
  upgrade?: 'cluster' | 'node';
  drain: boolean;
  /** Whether an API server or an etcd member stops on the way. */
  interrupts: boolean;
  updateSystem: boolean;
}

/** One pass over the hosts, in batches. An upgrade through several minors has a stage for each. */
export interface Stage {
  release: Release;
  /** With the hosts that only run etcd. */
  controlPlanes: NodeWork[][];
  workers: NodeWork[][];
}

/** A plan, in the form that a runbook follows. It names hosts as the inventory does. */
export interface Work {
  /** Absent until a cluster exists. */
  clusterId?: string;
  /** Those that are in the cluster, or will be by the end. */
  controlPlanes: string[];
  etcdHosts: string[];
  nodes: string[];
  /** What the cluster runs before any stage, and so what joining hosts get. */
  release: Release;
  /** The control plane that begins a new cluster. */
  init?: string;
  joins: string[];
  /** The members that answer and that `--limit` selects. */
  attending: string[];
  /** Members whose balancer, routes or labels need a touch that restarts nothing. */
  refresh: string[];
  /** Members that an earlier operation left cordoned. */
  uncordon: string[];
  /** Hosts that pull images before the first stage. */
  pull: string[];
  stages: Stage[];
  /** Whether the objects in the API need a change of their own. */
  configure: boolean;
  /** Whether etcd is saved before the first stage. */
  snapshot: boolean;
}
