import type { EtcdMemberSettings, EtcdMetricsService, EtcdSettings } from '../../cluster/spec.ts';
import { hostAndPort } from '../addresses.ts';
import type { HostScope, Scope } from '../scope.ts';
import { lifted } from './cluster-config.ts';
import type { Node } from './host.ts';
import { filteredAddress } from './node-addresses.ts';
import { passedFlags } from './passed.ts';

const KUBEADM_METRICS_PORT = 2381;

/** Keelson finds a member, and tells whether a host holds data, by what it gave these. */
const OWN_FLAGS: Record<string, string> = {
  name: 'Use etcd_member_name.',
  'data-dir': 'Use etcd_data_dir.',
  'wal-dir': 'Mount the disk at etcd_data_dir.',
  'initial-advertise-peer-urls': 'Use access_ip.',
  'initial-cluster': 'Remove it.',
  'initial-cluster-state': 'Remove it.',
  'force-new-cluster': 'Use `keelson restore`.',
};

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

/** etcd does not start otherwise. */
function checkTimers(scope: HostScope, flags: Record<string, string>): void {
  const [heartbeat, election] = [Number(flags['heartbeat-interval'] ?? 100), Number(flags['election-timeout'] ?? 1000)];
  if (!(5 * heartbeat > election)) return;
  scope.refuse(
    ['etcd_heartbeat_interval', 'etcd_election_timeout', 'etcd_extra_vars', 'cluster_config'],
    `etcd's election timeout (${election}) is less than five times its heartbeat interval (${heartbeat}).`,
    `Set etcd_election_timeout to ${5 * heartbeat} or more.`,
  );
}

export function etcdMemberOf(scope: HostScope, node: Node, { deployment }: EtcdSettings): EtcdMemberSettings {
  const own = Object.entries({ ...scope.get('etcd_extra_vars'), ...lifted(scope, 'etcd.local.extraArgs') }).map(
    ([name, value]): [string, string] => [
      name.startsWith('ETCD_') ? name.slice('ETCD_'.length).toLowerCase().replaceAll('_', '-') : name,
      [value].flat().join(','),
    ],
  );
  for (const [flag] of own) {
    const message = `etcd's flag ${flag} decides who a member is or where its data is, and is Keelson's to set.`;
    if (Object.hasOwn(OWN_FLAGS, flag))
      scope.refuse(['etcd_extra_vars', 'cluster_config'], message, OWN_FLAGS[flag] as string);
  }
  const flags = { ...metricsUrls(scope, node), ...passedFlags(scope, 'etcd'), ...Object.fromEntries(own) };
  checkTimers(scope, flags);
  return {
    // kubeadm names a stacked member after its node, in Kubespray too.
    memberName: deployment === 'host' ? scope.get('etcd_member_name') : undefined,
    flags,
  };
}
