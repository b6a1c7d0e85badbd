import type { EtcdMemberSettings, EtcdMetricsService, EtcdSettings } from '../../cluster/spec.ts';
import { hostAndPort } from '../addresses.ts';
import type { HostScope, Scope } from '../scope.ts';
import { lifted } from './cluster-config.ts';
import type { Node } from './host.ts';
import { filteredAddress } from './node-addresses.ts';
import { passedFlags } from './passed.ts';

const KUBEADM_METRICS_PORT = 2381;

function metricsUrls(scope: HostScope, node: Node): Record<string, string> {
  const port = scope.get('etcd_metrics_port');
  const filtered = filteredAddress(scope, 'etcd_metrics_bind_cidr', 'kube_control_plane_cidr');
  const address = filtered ?? (port === undefined ? undefined : node.addresses[0]);
  if (address === undefined) return {};
  // kubeadm probes the first of these.
  const urls = [...new Set(['127.0.0.1', address])].map(
    (one) => `http://${hostAndPort(one, port ?? KUBEADM_METRICS_PORT)}`,
  );
  return { 'listen-metrics-urls': urls.join(',') };
}

export function metricsServiceOf(scope: Scope, nodes: Node[]): EtcdMetricsService | undefined {
  const labels = scope.get('etcd_metrics_service_labels');
  if (labels === undefined) return undefined;
  const port = scope.get('etcd_metrics_port');
  if (port === undefined) {
    const message = 'etcd_metrics_service_labels has no effect without etcd_metrics_port, in Kubespray either.';
    scope.report('warning', 'etcd_metrics_service_labels', message, 'Set etcd_metrics_port: 2381.');
    return undefined;
  }
  const members = nodes
    .filter(({ roles }) => roles.etcd)
    .map(({ nodeName, accessAddress }) => ({ name: nodeName, address: accessAddress }));
  // Sorted, so that the inventory's order changes nothing.
  return { labels, port, members: members.sort((a, b) => (a.name < b.name ? -1 : 1)) };
}

export function etcdMemberOf(scope: HostScope, node: Node, { deployment }: EtcdSettings): EtcdMemberSettings {
  const own = Object.entries({ ...scope.get('etcd_extra_vars'), ...lifted(scope, 'etcd.local.extraArgs') }).map(
    ([name, value]): [string, string] => [
      name.startsWith('ETCD_') ? name.slice('ETCD_'.length).toLowerCase().replaceAll('_', '-') : name,
      [value].flat().join(','),
    ],
  );
  return {
    // kubeadm names a stacked member after its node, in Kubespray too.
    memberName: deployment === 'host' ? scope.get('etcd_member_name') : undefined,
    flags: { ...metricsUrls(scope, node), ...passedFlags(scope, 'etcd'), ...Object.fromEntries(own) },
  };
}
