import type { ToolName } from './addons/tools.ts';
import type { AdoptionRecord } from './adoption/record.ts';
import type { ScheduleFacts } from './certificates/automatic.ts';
import type { JsonObject } from './json.ts';
import type { StaticPod } from './layout.ts';
import type { Machine } from './machine.ts';
import type { Applied } from './settings.ts';
import type { Program } from './spec.ts';

/** The version of everything that Keelson stores on hosts and in the cluster. */
export const RECORD_FORMAT = 1;

/** Written before kubeadm first runs on a host. */
export interface HostRecord {
  format: number;
  clusterId: string;
  state: 'initialising' | 'joining' | 'member';
  /** The settings that cannot change on a live host, by the name that a refusal uses. */
  fixed: JsonObject;
  /** When the cluster was last restored, as far as this host took part or joined afterwards. */
  restored?: string;
}

export interface LeaseHolder {
  operation: string;
  workflowId: string;
  runId: string;
  since: string;
}

/** A host's lease. The epoch outlives its holders. */
export interface LeaseRecord {
  epoch: number;
  holder?: LeaseHolder;
}

export interface AppliedFile {
  /** As Keelson last wrote it. */
  applied: string;
  /** Owner and group are each `name:number`. */
  live?: { content: string; mode: string; owner: string; group: string };
}

/** What is seen on a host that answers. */
export interface Observation {
  machine: Machine;
  machineId: string;
  /** The least and the most that its clock can be ahead of the worker's, in seconds. */
  clockAhead: [number, number];
  missingTools: string[];
  listeningPorts: number[];
  swapOn: boolean;
  /** Keelson's line in `/etc/hosts`, or nothing. */
  hostsEntry: string;
  /** A key that the kernel lacks is absent. */
  sysctls: Record<string, { value: string; writable: boolean }>;
  activeUnits: string[];
  lease: LeaseRecord;
  /** Versions that Keelson installed. `replaced` marks a program that someone has changed since. */
  programs: Partial<Record<Program | ToolName, { version: string; replaced: boolean }>>;
  /** By component, then by path. */
  files: Record<string, Record<string, AppliedFile>>;
  settings: Record<string, Applied>;
  owed: string[];
  kubeletConfig: JsonObject;
  /** The `host:port` that the kubelet talks to. */
  kubeletEndpoint?: string;
  manifests: Partial<Record<StaticPod, JsonObject>>;
  /** In the API server's serving certificate. */
  certificateNames: string[];
  encryptionConfig?: JsonObject;
  /** On every host of a cluster that Keelson did not build. */
  adoption?: AdoptionRecord;
  /** The arguments of the running kubelet, on those hosts alone. */
  kubeletCommand?: string[];
}

export type ReachedHost = Observation &
  (
    | { state: 'blank' }
    /** It holds parts of a cluster that Keelson has no record of. */
    | { state: 'foreign'; evidence: string }
    | { state: 'joining'; record: HostRecord }
    | { state: 'member'; record: HostRecord }
  );

export type HostFacts =
  | ReachedHost
  /** `lasting` if it would be no use to ask again, as with a key that is refused. */
  | { state: 'unreachable'; reason: string; lasting?: boolean };

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface LiveNode {
  name: string;
  resourceVersion: string;
  ready: boolean;
  /** What the kubelet says, when it is not ready. */
  complaint: string;
  cordoned: boolean;
  kubelet: string;
  runtime: string;
  addresses: string[];
  podRanges: string[];
  labels: Record<string, string>;
  annotations: Record<string, string>;
  taints: Taint[];
}

export interface EtcdMember {
  /** In hexadecimal, as etcdctl takes it. */
  id: string;
  /** Empty until the member has started. */
  name: string;
  peerUrls: string[];
  clientUrls: string[];
  learner: boolean;
  healthy: boolean;
  leader: boolean;
  version?: string;
}

/** A kubelet's request for a serving certificate, which nobody has answered. */
export interface ServingRequest {
  name: string;
  /** The node that the API server authenticated as its sender. */
  node: string;
  pem: string;
  usages: string[];
}

/** What the API says. */
export interface LiveCluster {
  nodes: LiveNode[];
  servingRequests: ServingRequest[];
  /** The objects that Keelson keeps, by `Kind/name`. */
  objects: Record<string, JsonObject>;
  /** What Keelson last applied to them. */
  settings: Record<string, Applied>;
}

export interface DisruptionBudget {
  namespace: string;
  name: string;
  selector?: JsonObject;
  expectedPods: number;
  desiredHealthy: number;
  disruptionsAllowed: number;
}

export interface LivePod {
  namespace: string;
  name: string;
  node: string;
  labels: Record<string, string>;
  /** False for what a drain leaves alone: static, DaemonSet and finished pods. */
  evictable: boolean;
  terminating: boolean;
}

/** Read only before an upgrade. */
export interface Workloads {
  /** The control planes whose API servers say that they are ready. */
  readyServers: string[];
  budgets: DisruptionBudget[];
  /** Only those in namespaces where a budget allows no eviction now. */
  pods: LivePod[];
  /** What clients have asked for since the API servers started. */
  deprecatedApis: { api: string; removedIn: string }[];
}

export interface Facts {
  hosts: ReadonlyMap<string, HostFacts>;
  /** Absent when no API server answers. */
  cluster?: LiveCluster;
  /** Absent when no member answers. */
  etcd?: EtcdMember[];
  workloads?: Workloads;
  renewalSchedule?: ScheduleFacts;
}

export function reached(facts: HostFacts | undefined): ReachedHost | undefined {
  return facts?.state === 'unreachable' ? undefined : facts;
}

export function recordOf(facts: HostFacts | undefined): HostRecord | undefined {
  return facts?.state === 'joining' || facts?.state === 'member' ? facts.record : undefined;
}

/** By the first host that has a record. The planner is what refuses hosts that disagree. */
export function recordedClusterId(hosts: Facts['hosts']): string | undefined {
  return [...hosts.values()].map((seen) => recordOf(seen)?.clusterId).find(Boolean);
}
