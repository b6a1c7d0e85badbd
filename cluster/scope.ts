import type { ClusterSpec, HostSpec, Release } from './spec.ts';

/** Another host, as far as one needs to know it. */
export type Peer = Omit<HostSpec, 'settings' | 'selected'>;

/** An operation's right to change hosts. */
export interface Lease {
  epoch: number;
  runId: string;
}

/** The part of a spec that an activity gets, so that its input does not grow with the cluster. */
export interface Scope {
  cluster: ClusterSpec;
  /** Those that are in the cluster, or will be by the end of the operation. */
  controlPlanes: Peer[];
  etcdHosts: Peer[];
  clusterId: string;
  /** When the cluster was last restored, if ever. */
  restored?: string;
  /** Without it, an activity can only read. */
  lease?: Lease;
}

/** All that decides what one host should look like. */
export interface NodeScope extends Scope {
  host: HostSpec;
  release: Release;
}

/** For work in the API on a Node, whose host need not answer or be in the inventory. */
export interface NamedScope extends Scope {
  host: Pick<Peer, 'name' | 'nodeName' | 'roles'>;
}

export function isNode({ roles }: Pick<Peer, 'roles'>): boolean {
  return roles.controlPlane || roles.worker;
}
