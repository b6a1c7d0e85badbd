import { z } from 'zod';
import * as is from './kinds.ts';
import { optional, passed, setting, type Variable } from './variable.ts';

const words = is.listOf(is.matching('a word', /^[\w./=-]+$/));

const portRange = is.parsedBy('a range of ports such as 30000-32767', (text) => {
  const [, first, sign, second] = /^(\d+)([-+])(\d+)$/.exec(text) ?? [];
  const last = Number(second) + (sign === '+' ? Number(first) : 0);
  return Number(first) <= last && last <= 65535 ? text : undefined;
});

const flagValue = is.opaque(
  'a value or a list of them',
  z.union([is.lineOrEmpty.schema, z.array(is.lineOrEmpty.schema)]),
);
export const flags = is.mapOf(is.flagName, flagValue);

export const volumes = is.listOf({
  ...is.record({
    name: is.matching('a lower-case name', /^[a-z\d]([a-z\d-]*[a-z\d])?$/).schema,
    hostPath: is.path.schema,
    mountPath: is.path.schema,
    readOnly: is.boolean.schema.optional(),
    writable: is.boolean.schema.optional(),
    pathType: is
      .oneOf('DirectoryOrCreate', 'Directory', 'FileOrCreate', 'File', 'Socket', 'CharDevice', 'BlockDevice')
      .schema.optional(),
  }),
  opaque: false,
});

const api = <T>(kind: is.Kind<T>, flag: string, when?: string): Variable<T | undefined> =>
  passed(kind, { apiServer: flag }, { when });
const manager = <T>(kind: is.Kind<T>, flag: string): Variable<T | undefined> =>
  passed(kind, { controllerManager: flag });
const everywhere = (flag: string): Variable['sets'] => ({ apiServer: flag, controllerManager: flag, scheduler: flag });

export const CONTROL_PLANE = {
  kube_feature_gates: setting(is.featureGates, [], 'For every component that has no list of its own.'),
  kube_apiserver_feature_gates: setting(is.featureGates, [], 'For the API server.'),
  kube_controller_feature_gates: setting(is.featureGates, [], 'For the controller manager.'),
  kube_scheduler_feature_gates: setting(is.featureGates, [], 'For the scheduler.'),
  kube_kubeadm_apiserver_extra_args: setting(flags, {}, 'More flags for the API server.'),
  kube_kubeadm_controller_extra_args: setting(flags, {}, 'More flags for the controller manager.'),
  kube_kubeadm_scheduler_extra_args: setting(flags, {}, 'More flags for the scheduler.'),
  apiserver_extra_volumes: setting(volumes, [], "Host paths for the API server's pod."),
  controller_manager_extra_volumes: setting(volumes, [], "Host paths for the controller manager's pod."),
  scheduler_extra_volumes: setting(volumes, [], "Host paths for the scheduler's pod."),
  ssl_ca_dirs: optional(is.listOf(is.path), "CA folders for the API server. By default, its OS family's.", {
    kubeadm: [],
  }),
  kube_profiling: passed(is.boolean, everywhere('profiling'), { kubespray: false }),
  tls_min_version: passed(is.oneOf('VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'), {
    ...everywhere('tls-min-version'),
    kubelet: 'tlsMinVersion',
  }),
  tls_cipher_suites: passed(words, { ...everywhere('tls-cipher-suites'), kubelet: 'tlsCipherSuites' }),
  kube_apiserver_node_port_range: api(portRange, 'service-node-port-range'),
  kube_apiserver_request_timeout: api(is.duration, 'request-timeout'),
  kube_apiserver_etcd_compaction_interval: api(is.duration, 'etcd-compaction-interval'),
  kube_apiserver_service_account_lookup: api(is.boolean, 'service-account-lookup'),
  kube_apiserver_storage_backend: api(is.oneOf('etcd3'), 'storage-backend'),
  kube_apiserver_pod_eviction_not_ready_timeout_seconds: api(is.count, 'default-not-ready-toleration-seconds'),
  kube_apiserver_pod_eviction_unreachable_timeout_seconds: api(is.count, 'default-unreachable-toleration-seconds'),
  kube_api_aggregator_routing: api(is.boolean, 'enable-aggregator-routing'),
  kube_api_runtime_config: api(words, 'runtime-config'),
  event_ttl_duration: api(is.duration, 'event-ttl'),
  kubelet_preferred_address_types: passed(
    is.listOf(is.oneOf('InternalDNS', 'InternalIP', 'Hostname', 'ExternalDNS', 'ExternalIP')),
    { apiServer: 'kubelet-preferred-address-types' },
    { kubespray: 'InternalDNS,InternalIP,Hostname,ExternalDNS,ExternalIP' },
  ),
  kube_apiserver_tracing: setting(is.boolean, false, "Exports the API server's traces."),
  kube_apiserver_tracing_endpoint: setting(is.line, '[::]:4317', 'Where to.'),
  kube_apiserver_tracing_sampling_rate_per_million: setting(is.integer(0, 1e6), 100, 'How many.'),
  kube_controller_manager_bind_address: passed(is.address, { controllerManager: 'bind-address' }, { kubespray: '::' }),
  kube_controller_node_monitor_grace_period: passed(
    is.duration,
    { controllerManager: 'node-monitor-grace-period' },
    { kubespray: '40s' },
  ),
  kube_controller_node_monitor_period: manager(is.duration, 'node-monitor-period'),
  kube_controller_terminated_pod_gc_threshold: manager(is.integer(-1), 'terminated-pod-gc-threshold'),
  kube_controller_manager_leader_elect_lease_duration: manager(is.duration, 'leader-elect-lease-duration'),
  kube_controller_manager_leader_elect_renew_deadline: manager(is.duration, 'leader-elect-renew-deadline'),
  kube_scheduler_bind_address: passed(is.address, { scheduler: 'bind-address' }, { kubespray: '::' }),
  kube_scheduler_leader_elect_lease_duration: optional(
    is.duration,
    'KubeSchedulerConfiguration: `leaderElection.leaseDuration`.',
  ),
  kube_scheduler_leader_elect_renew_deadline: optional(
    is.duration,
    'KubeSchedulerConfiguration: `leaderElection.renewDeadline`.',
  ),
  kube_scheduler_leader_elect_extra_opts: setting(
    is.object,
    {},
    'KubeSchedulerConfiguration: more of `leaderElection`.',
  ),
  kube_scheduler_client_conn_extra_opts: setting(is.object, {}, 'KubeSchedulerConfiguration: `clientConnection`.'),
  kube_scheduler_extenders: setting(is.listOf(is.object), [], 'KubeSchedulerConfiguration: `extenders`.'),
  kube_scheduler_profiles: setting(is.listOf(is.object), [], 'KubeSchedulerConfiguration: `profiles`.'),
  kube_scheduler_config_extra_opts: setting(is.object, {}, 'KubeSchedulerConfiguration: any other field.'),
};

const base64 = is.kind(
  'base64 text',
  z
    .string()
    .transform((text) => text.replace(/\s/g, ''))
    .pipe(z.base64().min(1)),
);
const configVersion = is.oneOf('v1alpha1', 'v1beta1', 'v1');

export const ACCESS = {
  kube_api_anonymous_auth: setting(
    is.boolean,
    true,
    'When false, only the health checks and `cluster-info` stay open, since probes and joining nodes need them.',
  ),
  remove_anonymous_access: setting(
    is.boolean,
    false,
    'Closes `cluster-info` to anonymous requests. Keelson joins nodes without it.',
  ),
  kube_oidc_auth: setting(is.boolean, false, 'Accepts OpenID Connect tokens.'),
  kube_oidc_url: api(is.url, 'oidc-issuer-url', 'kube_oidc_auth'),
  kube_oidc_client_id: api(is.line, 'oidc-client-id', 'kube_oidc_auth'),
  kube_oidc_ca_file: api(is.path, 'oidc-ca-file', 'kube_oidc_auth'),
  kube_oidc_ca_cert: optional(base64, "The issuer's CA, which Keelson writes to `kube_oidc_ca_file`."),
  kube_oidc_username_claim: api(is.line, 'oidc-username-claim', 'kube_oidc_auth'),
  kube_oidc_username_prefix: api(is.line, 'oidc-username-prefix', 'kube_oidc_auth'),
  kube_oidc_groups_claim: api(is.line, 'oidc-groups-claim', 'kube_oidc_auth'),
  kube_oidc_groups_prefix: api(is.line, 'oidc-groups-prefix', 'kube_oidc_auth'),
  kube_apiserver_use_authentication_config_file: setting(is.boolean, false, 'Uses an AuthenticationConfiguration.'),
  kube_apiserver_authentication_config_api_version: setting(configVersion, 'v1beta1', 'Its version.'),
  kube_apiserver_authentication_config_jwt: setting(is.listOf(is.object), [], 'Its `jwt`.'),
  kube_apiserver_authentication_config_anonymous: optional(
    is.record({
      enabled: is.boolean.schema,
      conditions: is.listOf(is.record({ path: is.line.schema })).schema.default([]),
    }),
    'Its `anonymous`.',
  ),
  kube_webhook_token_auth: setting(is.boolean, false, 'Asks a webhook about tokens.'),
  kube_webhook_token_auth_url: optional(is.url, 'Its address.'),
  kube_webhook_token_auth_url_skip_tls_verify: setting(is.boolean, false, 'Trusts any certificate of it.'),
  kube_webhook_token_auth_ca_data: optional(base64, 'Its CA.'),
  authorization_modes: setting(
    is.listOf(is.oneOf('Node', 'RBAC', 'Webhook', 'ABAC', 'AlwaysAllow', 'AlwaysDeny')),
    ['Node', 'RBAC'],
    'API server: `--authorization-mode`.',
  ),
  kube_webhook_authorization: setting(is.boolean, false, 'Asks a webhook about requests.'),
  kube_webhook_authorization_url: optional(is.url, 'Its address.'),
  kube_webhook_authorization_url_skip_tls_verify: setting(is.boolean, false, 'Trusts any certificate of it.'),
  kube_apiserver_use_authorization_config_file: setting(is.boolean, false, 'Uses an AuthorizationConfiguration.'),
  kube_apiserver_authorization_config_api_version: setting(configVersion, 'v1beta1', 'Its version.'),
  kube_apiserver_authorization_config_authorizers: setting(
    is.listOf(is.object),
    [
      { type: 'Node', name: 'node' },
      { type: 'RBAC', name: 'rbac' },
    ],
    'Its `authorizers`.',
  ),
};

const level = is.oneOf('privileged', 'baseline', 'restricted');
const levelVersion = optional(
  is.matching('latest or a version such as v1.33', /^(latest|v1\.\d+)$/),
  "Its version. By default, `kube_version`'s.",
);
const rateLimit = is.record({
  type: is.oneOf('Server', 'Namespace', 'User', 'SourceAndObject').schema,
  qps: is.integer(1).schema,
  burst: is.integer(1).schema,
  cache_size: is.count.schema.optional(),
});

export const ADMISSION = {
  kube_apiserver_enable_admission_plugins: setting(words, [], 'Admission plugins to turn on.'),
  kube_apiserver_disable_admission_plugins: api(words, 'disable-admission-plugins'),
  kube_apiserver_admission_control_config_file: setting(is.boolean, false, 'Configures those that are on, as below.'),

  kube_apiserver_admission_event_rate_limits: setting(is.mapOf(is.line, rateLimit), {}, "EventRateLimit's limits."),
  kube_apiserver_admission_plugins_podnodeselector_default_node_selector: setting(
    is.lineOrEmpty,
    '',
    "PodNodeSelector's default.",
  ),
  kube_resource_quota_limited_resources: setting(is.listOf(is.object), [], "ResourceQuota's `limitedResources`."),
  kube_pod_security_use_default: setting(is.boolean, false, 'Gives PodSecurity the defaults below.'),
  kube_pod_security_default_enforce: setting(level, 'baseline', 'The level that is enforced.'),
  kube_pod_security_default_enforce_version: levelVersion,
  kube_pod_security_default_audit: setting(level, 'restricted', 'The level that is audited.'),
  kube_pod_security_default_audit_version: levelVersion,
  kube_pod_security_default_warn: setting(level, 'restricted', 'The level that is warned about.'),
  kube_pod_security_default_warn_version: levelVersion,
  kube_pod_security_exemptions_usernames: setting(is.listOf(is.line), [], 'Exempt users.'),
  kube_pod_security_exemptions_runtime_class_names: setting(words, [], 'Exempt runtime classes.'),
  kube_pod_security_exemptions_namespaces: setting(words, ['kube-system'], 'Exempt namespaces.'),
};

export const AUDIT = {
  kubernetes_audit: setting(is.boolean, false, 'Writes an audit log.'),
  audit_log_path: setting(
    is.kind(`${is.path.expects}, or -`, z.union([z.literal('-'), is.path.schema])),
    '/var/log/audit/kube-apiserver-audit.log',
    "The log, as the API server's pod sees it.",
  ),
  audit_log_hostpath: setting(is.path, '/var/log/kubernetes/audit', 'Its folder on the host.'),
  audit_log_mountpath: optional(is.path, "Where that is mounted. By default, at the log's folder."),
  audit_log_maxage: setting(is.count, 30, 'Days to keep.'),
  audit_log_maxbackups: setting(is.count, 10, 'Files to keep.'),
  audit_log_maxsize: setting(is.count, 100, 'Megabytes in a file.'),
  audit_policy_file: setting(
    is.path,
    '/etc/kubernetes/audit-policy/apiserver-audit-policy.yaml',
    'Where the policy is written.',
  ),
  audit_policy_custom_rules: optional(
    is.kind('a list of rules, or YAML text of one', z.union([z.string().min(1), z.array(is.object.schema)])),
    'Replaces the default rules.',
  ),
  kubernetes_audit_webhook: setting(is.boolean, false, 'Sends audit events to a webhook.'),
  audit_webhook_server_url: optional(is.url, 'Its address.'),
  audit_webhook_server_extra_args: setting(is.object, {}, "More fields for its kubeconfig's `cluster`."),
  audit_webhook_config_file: setting(
    is.path,
    '/etc/kubernetes/audit-policy/apiserver-audit-webhook-config.yaml',
    'Where that is written.',
  ),
  audit_webhook_mode: setting(is.oneOf('batch', 'blocking', 'blocking-strict'), 'batch', 'How events are sent.'),
  audit_webhook_batch_max_size: setting(is.integer(1), 100, 'Events in a batch.'),
  audit_webhook_batch_max_wait: setting(is.duration, '1s', 'The longest wait for a batch to fill.'),
};
