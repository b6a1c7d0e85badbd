import { z } from 'zod';
import * as is from './kinds.ts';
import { optional, passed, setting, type Variable } from './variable.ts';

const LABEL_VALUE = '([A-Za-z\\d]([\\w.-]{0,61}[A-Za-z\\d])?)';
const LABEL_KEY = `([a-z\\d]([a-z\\d.-]{0,251}[a-z\\d])?/)?${LABEL_VALUE}`;

const labelValue = is.opaque(
  'a label value',
  // Kubespray formats a boolean as Python does, and selectors are written to match that.
  z.preprocess(
    (value) => (typeof value === 'boolean' ? (value ? 'True' : 'False') : (value ?? '')),
    is.lineOrEmpty.schema.refine((value) => new RegExp(`^${LABEL_VALUE}?$`).test(value), 'it is not a label value'),
  ),
);
export const labels = is.mapOf(is.matching('a label', new RegExp(`^${LABEL_KEY}$`)), labelValue);
const taint = is.matching(
  'key=value:Effect or key:Effect',
  new RegExp(`^${LABEL_KEY}(=${LABEL_VALUE}?)?:(NoSchedule|PreferNoSchedule|NoExecute)$`),
);
const sysctl = is.record({ name: is.matching('a sysctl', /^\w[\w./-]*$/).schema, value: is.line.schema });
const proxyUrl = { ...is.matching('a URL', /^[^\s"'\\]+$/), opaque: true };
const names = is.listOf(is.matching('a name, an address or a range', /^[\w.:/*[\]-]+$/));

export const HOSTS = {
  node_labels: setting(labels, {}, "The Node's labels."),
  node_taints: setting(is.listOf(taint), [], "The Node's taints."),
  additional_sysctl: setting(is.listOf(sysctl), [], 'More kernel settings.'),
  sysctl_minimum_values: setting(is.mapOf(is.word, is.count), {}, 'Kernel settings that are raised, never lowered.'),
  sysctl_file_path: setting(is.path, '/etc/sysctl.d/99-sysctl.conf', 'Where they are kept.'),
  http_proxy: optional(proxyUrl, 'For downloads and the runtime.'),
  https_proxy: optional(proxyUrl, 'For downloads and the runtime.'),
  no_proxy: optional(names, "What is reached directly. By default, the cluster's own hosts, names and ranges."),
  additional_no_proxy: setting(names, [], 'Added to that default.'),
  additional_no_proxy_list: setting(names, [], 'The same.'),
  no_proxy_exclude_workers: setting(
    is.boolean,
    false,
    'Leaves workers out of it, so that adding one restarts no runtime.',
  ),
};

const field = <T>(kind: is.Kind<T>, name: string, kubespray?: string | boolean): Variable<T | undefined> =>
  passed(kind, { kubelet: name }, { kubespray });
const customFlags = is.listOf({ ...is.matching('a flag', /^-/), opaque: true });
const onControlPlanes = optional(is.quantity, 'The old way to reserve this on control planes alone.');
const percentage = is.integer(0, 100);
const slice = is.matching('a systemd slice', /^[\w-]+\.slice$/);
const spaced = <T>(item: is.Kind<T>): is.Kind<T[]> => ({
  ...is.listOf(item),
  schema: z.preprocess(
    // Kubespray spells an empty list of these as a pair of quotes.
    (value) => (typeof value === 'string' ? value.replace(/^""$/, '').replace(/\s+/g, ',') : value),
    is.listOf(item).schema,
  ),
});

export const KUBELET = {
  kubelet_config: setting(
    is.object,
    {},
    "Merged over the KubeletConfiguration. With ansible-kubeadm, the control planes' holds for nodes that have none.",
    { perHost: true },
  ),
  kubelet_config_extra_args: setting(is.object, {}, 'The same, below `kubelet_config`.'),
  kubelet_custom_flags: setting(customFlags, [], 'More arguments.'),
  kubelet_node_config_extra_args: setting(
    is.object,
    {},
    'The old way to set `kubelet_config_extra_args` for workers alone.',
  ),
  kubelet_node_custom_flags: setting(customFlags, [], 'The old way to set `kubelet_custom_flags` for workers alone.'),
  kubelet_feature_gates: setting(is.featureGates, [], 'In place of `kube_feature_gates`.'),
  kube_log_level: setting(is.integer(0, 10), 2, "The kubelet's verbosity.", { kubeadm: 0 }),
  kubelet_bind_address: field(is.address, 'address'),
  kubelet_max_pods: field(is.integer(1), 'maxPods'),
  kubelet_pod_pids_limit: field(is.integer(-1), 'podPidsLimit'),
  kube_read_only_port: field(is.integer(0, 65535), 'readOnlyPort'),
  kubelet_healthz_port: field(is.port, 'healthzPort'),
  kubelet_healthz_bind_address: field(is.address, 'healthzBindAddress'),
  kubelet_authentication_token_webhook: field(is.boolean, 'authentication.webhook.enabled'),
  kubelet_authorization_mode_webhook: setting(is.boolean, true, 'Asks the API server who may call the kubelet.'),
  kubelet_rotate_certificates: field(is.boolean, 'rotateCertificates'),
  kubelet_rotate_server_certificates: field(is.boolean, 'serverTLSBootstrap'),
  kubelet_protect_kernel_defaults: field(is.boolean, 'protectKernelDefaults', true),
  kubelet_seccomp_default: field(is.boolean, 'seccompDefault'),
  kubelet_systemd_hardening: setting(is.boolean, false, 'Lets only `kubelet_secure_addresses` reach the kubelet.'),
  kubelet_secure_addresses: optional(
    spaced(
      is.kind(
        'an address, a range, localhost or link-local',
        z.union([is.address.schema, is.range.schema, is.oneOf('localhost', 'link-local', 'multicast', 'any').schema]),
      ),
    ),
    'By default the pods, the nodes, and local addresses.',
  ),
  kubelet_status_update_frequency: field(is.duration, 'nodeStatusUpdateFrequency'),
  kubelet_streaming_connection_idle_timeout: field(is.duration, 'streamingConnectionIdleTimeout'),
  kubelet_event_record_qps: field(is.count, 'eventRecordQPS'),
  kubelet_make_iptables_util_chains: field(is.boolean, 'makeIPTablesUtilChains'),
  kubelet_shutdown_grace_period: field(is.duration, 'shutdownGracePeriod', '60s'),
  kubelet_shutdown_grace_period_critical_pods: field(is.duration, 'shutdownGracePeriodCriticalPods', '20s'),
  kubelet_logfiles_max_nr: field(is.integer(2), 'containerLogMaxFiles'),
  kubelet_logfiles_max_size: field(is.quantity, 'containerLogMaxSize'),
  kubelet_image_gc_high_threshold: field(percentage, 'imageGCHighThresholdPercent'),
  kubelet_image_gc_low_threshold: field(percentage, 'imageGCLowThresholdPercent'),
  kubelet_max_parallel_image_pulls: field(is.integer(1), 'maxParallelImagePulls'),
  kubelet_cpu_manager_policy: field(is.oneOf('none', 'static'), 'cpuManagerPolicy'),
  kubelet_cpu_manager_policy_options: field(is.mapOf(is.word, is.line), 'cpuManagerPolicyOptions'),
  kubelet_topology_manager_policy: field(
    is.oneOf('none', 'best-effort', 'restricted', 'single-numa-node'),
    'topologyManagerPolicy',
  ),
  kubelet_topology_manager_scope: field(is.oneOf('container', 'pod'), 'topologyManagerScope'),
  kubelet_flexvolumes_plugins_dir: passed(is.path, {
    kubelet: 'volumePluginDir',
    controllerManager: 'flex-volume-plugin-dir',
  }),
  kube_resolv_conf: field(is.path, 'resolvConf'),
  kubelet_fail_cgroup_v1: field(is.boolean, 'failCgroupV1'),
  kubelet_fail_swap_on: field(is.boolean, 'failSwapOn'),
  kubelet_swap_behavior: setting(
    is.oneOf('LimitedSwap', 'NoSwap'),
    'LimitedSwap',
    'Whether pods swap, where swap stays on.',
    { kubeadm: 'NoSwap' },
  ),
  kubelet_tracing: setting(is.boolean, false, "Exports the kubelet's traces."),
  kubelet_tracing_endpoint: setting(is.line, '[::]:4317', 'Where to.'),
  kubelet_tracing_sampling_rate_per_million: setting(is.integer(0, 1e6), 100, 'How many.'),
  eviction_hard: field(
    is.mapOf(is.word, is.matching('a quantity or a percentage', /^[\d.]+(%|[a-zA-Z]{0,2})$/)),
    'evictionHard',
  ),
  kubelet_enforce_node_allocatable: field(
    spaced(
      is.matching(
        'pods, kube-reserved, system-reserved or none',
        /^(pods|none|(kube|system)-reserved(-compressible)?)$/,
      ),
    ),
    'enforceNodeAllocatable',
  ),
  kube_cpu_reserved: field(is.quantity, 'kubeReserved.cpu', '100m'),
  kube_memory_reserved: field(is.quantity, 'kubeReserved.memory', '256Mi'),
  kube_ephemeral_storage_reserved: field(is.quantity, 'kubeReserved.ephemeral-storage', '500Mi'),
  kube_pid_reserved: field(is.quantity, 'kubeReserved.pid', '1000'),
  system_cpu_reserved: field(is.quantity, 'systemReserved.cpu', '500m'),
  system_memory_reserved: field(is.quantity, 'systemReserved.memory', '512Mi'),
  system_ephemeral_storage_reserved: field(is.quantity, 'systemReserved.ephemeral-storage', '500Mi'),
  system_pid_reserved: field(is.quantity, 'systemReserved.pid', '1000'),
  kube_master_cpu_reserved: onControlPlanes,
  kube_master_memory_reserved: onControlPlanes,
  kube_master_ephemeral_storage_reserved: onControlPlanes,
  kube_master_pid_reserved: onControlPlanes,
  system_master_cpu_reserved: onControlPlanes,
  system_master_memory_reserved: onControlPlanes,
  system_master_ephemeral_storage_reserved: onControlPlanes,
  system_master_pid_reserved: onControlPlanes,
  kube_reserved: setting(is.boolean, false, 'Runs the kubelet and the runtime in a slice of their own.'),
  kube_reserved_cgroups_for_service_slice: setting(slice, 'kube.slice', 'Their slice.'),
  kube_reserved_cgroups: setting(is.path, '/{{ kube_reserved_cgroups_for_service_slice }}', 'Their cgroup.'),
  system_reserved: setting(is.boolean, false, "Names the cgroup of the system's daemons to the kubelet."),
  system_reserved_cgroups_for_service_slice: setting(slice, 'system.slice', 'Their slice.'),
  system_reserved_cgroups: setting(is.path, '/{{ system_reserved_cgroups_for_service_slice }}', 'Their cgroup.'),
  kubelet_kubelet_cgroups: field(is.path, 'kubeletCgroups'),
  kubelet_runtime_cgroups: optional(is.path, 'Kubelet: `--runtime-cgroups`.'),
};
