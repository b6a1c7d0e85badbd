import type { Facts } from '../facts.ts';
import { someOf } from '../some-of.ts';
import type { HostSpec } from '../spec.ts';

/** A Deployment or a DaemonSet in kube-system. */
export interface SystemWorkload {
  name: string;
  wanted: number;
  available: number;
}

export interface ClusterHealth {
  /** Of the kubelets, the oldest first. */
  versions: string[];
  nodes: { ready: number; all: number };
  etcd: { healthy: number; all: number };
  /** Empty when it is healthy. */
  troubles: string[];
  /** The operation that holds its lease. */
  inFlight?: { operation: string; workflowId: string };
}

/** What `inspectFleet` finds. */
export interface FleetReport {
  clusters: ({ name: string; wave: string } & (ClusterHealth | { error: string }))[];
}

function naming(label: string, items: { name: string }[]): string[] {
  const names = items.map(({ name }) => name);
  return names.length > 0 ? [`${label}: ${someOf(names, 3)}.`] : [];
}

export function healthOf(hosts: HostSpec[], facts: Facts, workloads: SystemWorkload[]): ClusterHealth {
  const nodes = facts.cluster?.nodes ?? [];
  const members = (facts.etcd ?? []).map((member) => ({ ...member, name: member.name || member.id }));
  const silent = hosts.filter(({ name }) => facts.hosts.get(name)?.state === 'unreachable');
  const notReady = nodes.filter(({ ready }) => !ready);
  const unhealthy = members.filter(({ healthy }) => !healthy);
  const short = workloads.filter(({ wanted, available }) => available < wanted);
  const versions = [...new Set(nodes.map(({ kubelet }) => kubelet.replace(/^v/, '')))];
  return {
    versions: versions.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })),
    nodes: { ready: nodes.length - notReady.length, all: nodes.length },
    etcd: { healthy: members.length - unhealthy.length, all: members.length },
    troubles: [
      ...naming('Unreachable', silent),
      ...(facts.cluster === undefined ? ['The API does not answer.'] : []),
      ...(members.length === 0 ? ['etcd does not answer.'] : naming('Unhealthy etcd members', unhealthy)),
      ...naming('Not Ready', notReady),
      ...naming('Short of pods in kube-system', short),
    ],
  };
}
