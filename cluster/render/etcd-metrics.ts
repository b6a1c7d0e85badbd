import type { JsonObject } from '../json.ts';
import type { EtcdMetricsService } from '../spec.ts';

const NAMED = { name: 'etcd-metrics', namespace: 'kube-system' };

/** Under Kubespray's names, which people's scrape settings select. The Prometheus operator reads Endpoints by default. */
export function etcdMetricsObjects({ labels, port, members }: EtcdMetricsService): JsonObject[] {
  const ports = [{ name: 'http-metrics', port, protocol: 'TCP' }];
  const addresses = members.map(({ name, address }) => ({ ip: address, targetRef: { kind: 'Node', name } }));
  return [
    { apiVersion: 'v1', kind: 'Service', metadata: { ...NAMED, labels }, spec: { ports } },
    {
      apiVersion: 'v1',
      kind: 'Endpoints',
      metadata: { ...NAMED, labels: { 'k8s-app': 'etcd' } },
      subsets: [{ addresses, ports }],
    },
  ];
}
