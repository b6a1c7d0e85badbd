/** etcd runs as kubeadm's static pods or as a systemd service. Whoever goes through this need not know which. */
import { etcdAuthority, memberName, peerUrl, storesOf } from '../../cluster/etcd-layout.ts';
import type { EtcdStore, KeyPair } from '../../cluster/etcd-layout.ts';
import type { Peer } from '../../cluster/scope.ts';
import type { ClusterSpec, EtcdSettings, HostSpec } from '../../cluster/spec.ts';
import type { NodeSession } from '../session.ts';
import { service } from './service.ts';
import { stacked } from './stacked.ts';

/** What differs between the two. Each step is about the session's host, in every store, and is safe to repeat. */
export interface EtcdMembers {
  /** What etcd's CA has signed on this host: the member's own, and the API server's as a client. */
  certificates(host: Peer): KeyPair[];
  /** Returns once its ports are closed. Check the quorum first. */
  stop(session: NodeSession): Promise<void>;
  /** Does not wait, since a member may need others to be started before it can answer. */
  start(session: NodeSession): Promise<void>;
  /** Ends the restart that `stop` left owed. */
  waitUntilHealthy(session: NodeSession): Promise<void>;
  /** Sees the new process healthy. An API server that has no other member restarts with it. Check the quorum first. */
  restart(session: NodeSession): Promise<void>;
  /** Signs `certificates(host)` anew, with the first certificate in the CA's file. It restarts nothing. */
  reissueCertificates(session: NodeSession): Promise<void>;
}

export interface EtcdDeployment extends EtcdMembers {
  kind: EtcdSettings['deployment'];
  /** Each with its data folder and ports: the main one, then the one for events if there is one. */
  stores: EtcdStore[];
  /** The key is on every etcd host. The certificate is also on every control plane. */
  authority: KeyPair;
  /** In the main store, unless another is given. */
  memberName(host: HostSpec, store?: EtcdStore): string;
  peerUrl(host: HostSpec, store?: EtcdStore): string;
}

export function etcdDeployment(cluster: ClusterSpec): EtcdDeployment {
  const kind = cluster.etcd.deployment;
  return {
    ...{ stacked, host: service }[kind],
    kind,
    stores: storesOf(cluster),
    authority: etcdAuthority(cluster),
    memberName,
    peerUrl: (host, store) => peerUrl(cluster, host, store),
  };
}
