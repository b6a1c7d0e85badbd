import * as is from './kinds.ts';
import { labels } from './node.ts';
import { optional, passed, setting } from './variable.ts';

export const ETCD = {
  etcd_deployment_type: setting(
    is.oneOf('host', 'kubeadm', 'docker'),
    'host',
    'A systemd service on the hosts of the group `etcd`, or static pods on the control planes.',
    { kubeadm: 'kubeadm', built: ['host', 'kubeadm'] },
  ),
  etcd_kubeadm_enabled: optional(is.boolean, 'The old way to write `etcd_deployment_type: kubeadm`.'),
  etcd_cert_alt_names: optional(is.listOf(is.certificateName), "More names for the members' certificates."),
  etcd_cert_alt_ips: optional(is.listOf(is.address), 'More addresses for them.'),
  etcd_data_dir: setting(is.path, '/var/lib/etcd', 'Where its data is.'),
  etcd_events_cluster_enabled: setting(is.boolean, false, 'Keeps events in a second cluster. Only as a service.'),
  etcd_events_cluster_setup: optional(is.boolean, 'Must agree with `etcd_events_cluster_enabled`.'),
  etcd_member_name: optional(is.matching('a name', /^\w[\w.-]*$/), "A service's member name. By default, the node's."),
  etcd_extra_vars: setting(is.mapOf(is.flagName, is.lineOrEmpty), {}, 'More flags, by their names or as `ETCD_*`.'),
  etcd_metrics_port: optional(is.port, "Serves metrics on this port, at the node's address and on loopback."),
  etcd_metrics_service_labels: optional(labels, 'With that port, makes the Service `etcd-metrics`, with these labels.'),
  etcd_listen_metrics_urls: passed(is.listOf({ ...is.url, opaque: false }), { etcd: 'listen-metrics-urls' }),
  etcd_metrics: passed(is.oneOf('basic', 'extensive'), { etcd: 'metrics' }),
  etcd_heartbeat_interval: passed(is.integer(1), { etcd: 'heartbeat-interval' }, { kubespray: 250 }),
  etcd_election_timeout: passed(is.integer(1, 50000), { etcd: 'election-timeout' }, { kubespray: 5000 }),
  etcd_snapshot_count: passed(is.integer(1), { etcd: 'snapshot-count' }, { kubespray: 100000 }),
  etcd_compaction_retention: passed(
    is.matching('hours, or a duration', /^(\d+|(\d+[hms])+)$/),
    { etcd: 'auto-compaction-retention' },
    { kubespray: 8 },
  ),
  etcd_quota_backend_bytes: passed(is.count, { etcd: 'quota-backend-bytes' }),
  etcd_max_request_bytes: passed(is.count, { etcd: 'max-request-bytes' }),
  etcd_max_snapshots: passed(is.count, { etcd: 'max-snapshots' }),
  etcd_max_wals: passed(is.count, { etcd: 'max-wals' }),
  etcd_log_level: passed(is.oneOf('debug', 'info', 'warn', 'error', 'panic', 'fatal'), { etcd: 'log-level' }),
  etcd_tls_cipher_suites: passed(is.listOf(is.matching('a cipher suite', /^\w+$/)), { etcd: 'cipher-suites' }),
};
