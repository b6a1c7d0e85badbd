import type { ClusterSpec, Spec } from '../../cluster/spec.ts';
import { aCluster, aHost, type Overrides } from './specs.ts';

/** node1 is a control plane and node2 a worker. etcd runs as a service, on hosts of its own. */
export function withEtcdOn(numbers: number[], etcd: Overrides<ClusterSpec['etcd']> = {}): Spec {
  return {
    cluster: aCluster({ etcd: { deployment: 'host', ...etcd } }),
    hosts: [
      aHost('node1', { roles: { controlPlane: true, worker: false, etcd: false } }),
      aHost('node2'),
      ...numbers.map((n) => aHost(`node${n}`, { roles: { controlPlane: false, worker: false, etcd: true } })),
    ],
  };
}
