/** Where etcd is on a host, and where it listens. As a service it has Kubespray's paths and ports. */
import { kubesprayOf } from './adoption/kubespray/remembered.ts';
import { hostPort } from './endpoints.ts';
import { KUBERNETES } from './layout.ts';
import type { Peer } from './scope.ts';
import type { ClusterSpec, HostSpec } from './spec.ts';

/** One etcd cluster. Every host with the etcd role is a member of each. */
export interface EtcdStore {
  /** Also names its unit and its environment file. */
  name: 'etcd' | 'etcd-events';
  clientPort: number;
  peerPort: number;
  dataDir: string;
}

export interface KeyPair {
  certificate: string;
  key: string;
}

export const ETCD_PKI = '/etc/ssl/etcd/ssl';

export const EVENTS_STORE: EtcdStore = {
  name: 'etcd-events',
  clientPort: 2383,
  peerPort: 2382,
  dataDir: '/var/lib/etcd-events',
};

export function mainStore(cluster: ClusterSpec): EtcdStore {
  return { name: 'etcd', clientPort: 2379, peerPort: 2380, dataDir: cluster.etcd.dataDir };
}

export function storesOf(cluster: ClusterSpec): EtcdStore[] {
  return [mainStore(cluster), ...(cluster.etcd.eventsCluster ? [EVENTS_STORE] : [])];
}

export function runsEtcdService(cluster: ClusterSpec, host: Peer): boolean {
  return cluster.etcd.deployment === 'host' && host.roles.etcd;
}

export function servicePair(name: string): KeyPair {
  return { certificate: `${ETCD_PKI}/${name}.pem`, key: `${ETCD_PKI}/${name}-key.pem` };
}

export function kubeadmPair(name: string): KeyPair {
  return { certificate: `${KUBERNETES.pki}/${name}.crt`, key: `${KUBERNETES.pki}/${name}.key` };
}

/** Links to each control plane's own `node-HOST` pair, so that kubeadm's shared configuration names no host. */
export const API_SERVER_PAIR = servicePair('node');

export function etcdAuthority(cluster: ClusterSpec): KeyPair {
  return cluster.etcd.deployment === 'host' ? servicePair('ca') : kubeadmPair('etcd/ca');
}

export function memberName(host: HostSpec, store?: EtcdStore): string {
  const name = host.settings.etcd?.memberName ?? kubesprayOf(host)?.etcdMember ?? host.nodeName;
  return `${name}${store?.name === 'etcd-events' ? '-events' : ''}`;
}

export function peerUrl(cluster: ClusterSpec, host: HostSpec, store = mainStore(cluster)): string {
  const advertised = host.settings.controlPlane?.advertiseAddress ?? host.addresses[0] ?? host.accessAddress;
  return `https://${hostPort(cluster.etcd.deployment === 'host' ? host.accessAddress : advertised, store.peerPort)}`;
}

/** Of a member that runs as a service. */
export function clientUrl(host: Pick<Peer, 'accessAddress'>, store: EtcdStore): string {
  return `https://${hostPort(host.accessAddress, store.clientPort)}`;
}

export function loopbackUrl(host: Peer, store: EtcdStore): string {
  return `https://${hostPort(host.addresses[0]?.includes(':') ? '::1' : '127.0.0.1', store.clientPort)}`;
}

/** Sorted, so that the inventory's order restarts no API server. */
export function clientUrls(etcdHosts: Peer[], store: EtcdStore): string[] {
  return etcdHosts.map((host) => clientUrl(host, store)).sort();
}
