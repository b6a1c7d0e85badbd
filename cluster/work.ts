import type { AddonWork } from './addons/plan.ts';
import type { Peer } from './scope.ts';
import type { AutomaticWork } from './certificates/automatic.ts';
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
  /** When the cluster was last restored, if ever. */
  restored?: string;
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
  /** Joining hosts that had been removed. */
  readmit?: string[];
  /** Control planes that have no turn in a stage, and whose API servers must learn of etcd's members. */
  repoint?: string[];
  /** Members that an earlier operation left cordoned. */
  uncordon: string[];
  /** Hosts that pull images before the first stage. */
  pull: string[];
  /** Hosts whose operating system needs packages or settings, before anything is downloaded. */
  provision?: string[];
  /** Members that get images from the worker before anything changes: the add-ons', and those of these releases. */
  preload?: { hosts: string[]; releases: Release[] };
  stages: Stage[];
  /** Whether the objects in the API need a change of their own. */
  configure: boolean;
  /** Whether etcd is saved before the first stage. */
  snapshot: boolean;
  /** Present when the renewal schedule or its timers have to change. */
  renewal?: AutomaticWork;
  /** Present when a network, a DNS component or an add-on changes. */
  addons?: AddonWork;
  /** In an adopted cluster: for each joining node, the members whose kept settings it gets. */
  siblings?: Record<string, string[]>;
  /** Hosts whose tools change. */
  tools?: string[];
}

/** For operations that join and roll nothing. */
export const NO_WORK: Omit<Work, 'release'> = {
  controlPlanes: [],
  etcdHosts: [],
  nodes: [],
  joins: [],
  attending: [],
  refresh: [],
  uncordon: [],
  pull: [],
  stages: [],
  configure: false,
  snapshot: false,
};

/** A host that leaves, which may be dead or gone from the inventory. Its addresses are its etcd member's. */
export interface Departure extends Omit<Peer, 'login'> {
  /** Absent when it has no Node. */
  kubelet?: 'running' | 'stopped' | 'unknown';
  reset: boolean;
}

/** Its lists name the hosts that stay. */
export interface RemovalWork extends Work {
  departures: Departure[];
  /** Control planes whose kubelets use the API server of one that leaves. */
  reconnect?: string[];
}

/** It resets the hosts that attend. */
export interface ResetWork extends Work {
  deleteData: boolean;
  /** They would go on to run against whatever cluster the inventory holds next. */
  endSchedules: boolean;
}
