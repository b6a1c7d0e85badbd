import { merge, type JsonObject } from '../../cluster/json.ts';
import type { KubeletSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { duration, secondsIn } from '../variables/kinds.ts';
import { checkKubeletFields } from './component-fields.ts';
import type { NodeRoles, Surroundings } from './host.ts';
import { featureGatesOf, passedFields, present, withoutHeader } from './passed.ts';
import { patchKubelet, type Patch } from './patches.ts';

/** Kubespray leaves its flags to be split into words, so one entry can hold `--flag value`, or several flags. */
function argumentsIn(entry: string): string[] {
  return entry
    .split(/\s+(?=--)/)
    .map((flag) => flag.replace(/^(-[\w-]+)\s+/, '$1=').replace(/^([^=]+=)(["'])(.*)\2$/, '$1$3'));
}

function reservedCgroups(scope: Scope): JsonObject {
  return present({
    kubeReservedCgroup: scope.get('kube_reserved') ? scope.get('kube_reserved_cgroups') : undefined,
    systemReservedCgroup: scope.get('system_reserved') ? scope.get('system_reserved_cgroups') : undefined,
  });
}

function controlPlaneReservations(scope: Scope): JsonObject {
  const of = (owner: 'kube' | 'system'): JsonObject =>
    present({
      cpu: scope.get(`${owner}_master_cpu_reserved`),
      memory: scope.get(`${owner}_master_memory_reserved`),
      'ephemeral-storage': scope.get(`${owner}_master_ephemeral_storage_reserved`),
      pid: scope.get(`${owner}_master_pid_reserved`),
    });
  return present({ kubeReserved: of('kube'), systemReserved: of('system') });
}

function configOf(scope: Scope, cluster: Scope, roles: NodeRoles): JsonObject {
  const passed = passedFields(scope, 'kubelet');
  // Samples spell out this default, and Keelson waives it where a host still has cgroup v1.
  if (passed.failCgroupV1 === true) delete passed.failCgroupV1;
  // ansible-kubeadm reads it on a control plane, and kubeadm hands it to every node.
  const inherits = !scope.has('kubelet_config') && scope.source.dialect === 'ansible-kubeadm';
  const tracing = scope.get('kubelet_tracing') && {
    endpoint: scope.get('kubelet_tracing_endpoint'),
    samplingRatePerMillion: scope.get('kubelet_tracing_sampling_rate_per_million'),
  };
  return merge(
    passed,
    roles.controlPlane ? controlPlaneReservations(scope) : {},
    reservedCgroups(scope),
    present({
      featureGates: featureGatesOf(scope, 'kubelet_feature_gates'),
      authorization: scope.get('kubelet_authorization_mode_webhook') ? undefined : { mode: 'AlwaysAllow' },
      memorySwap: passed.failSwapOn === false ? { swapBehavior: scope.get('kubelet_swap_behavior') } : undefined,
      serializeImagePulls: Number(passed.maxParallelImagePulls) > 1 ? false : undefined,
      tracing: tracing || undefined,
    }),
    withoutHeader(scope.get('kubelet_config_extra_args')),
    roles.worker ? withoutHeader(scope.get('kubelet_node_config_extra_args')) : {},
    withoutHeader((inherits ? cluster : scope).get('kubelet_config')),
  );
}

/** What the kubelet would refuse to start with. */
function check(scope: Scope, config: JsonObject): void {
  const enforced = Array.isArray(config.enforceNodeAllocatable) ? config.enforceNodeAllocatable : [];
  for (const owner of ['kube', 'system'] as const) {
    if (!enforced.some((one) => String(one).startsWith(`${owner}-reserved`)) || config[`${owner}ReservedCgroup`])
      continue;
    const message = `kubelet_enforce_node_allocatable has ${owner}-reserved, and no cgroup is named for it.`;
    scope.refuse(['kubelet_enforce_node_allocatable', 'kubelet_config'], message, `Set ${owner}_reserved: true.`);
  }
  const { shutdownGracePeriod: whole = '0', shutdownGracePeriodCriticalPods: critical = '0' } = config;
  // Text from a vault is sealed by now.
  const readable = [whole, critical].every((time) => duration.schema.safeParse(time).success);
  if (readable && secondsIn(String(critical)) > secondsIn(String(whole))) {
    scope.refuse(
      [
        'kubelet_shutdown_grace_period',
        'kubelet_shutdown_grace_period_critical_pods',
        'kubelet_config_extra_args',
        'kubelet_config',
      ],
      `The kubelet's time for critical pods at shutdown (${String(critical)}) is more than its time for all pods (${String(whole)}).`,
      'Lower kubelet_shutdown_grace_period_critical_pods.',
    );
  }
  const { imageGCLowThresholdPercent: low = 80, imageGCHighThresholdPercent: high = 85 } = config;
  if (Number(low) >= Number(high)) {
    scope.refuse(
      [
        'kubelet_image_gc_high_threshold',
        'kubelet_image_gc_low_threshold',
        'kubelet_config_extra_args',
        'kubelet_config',
      ],
      `The kubelet's low threshold for collecting images (${Number(low)}) is not below its high one (${Number(high)}).`,
      'Lower kubelet_image_gc_low_threshold.',
    );
  }
}

export function kubeletOf(scope: Scope, around: Surroundings, roles: NodeRoles, patches: Patch[]): KubeletSettings {
  const config = patchKubelet(scope, configOf(scope, around.scope, roles), patches);
  check(scope, config);
  checkKubeletFields(scope, config, around.cluster.versions.kubernetes);
  const [verbosity, runtimeCgroups] = [scope.get('kube_log_level'), scope.get('kubelet_runtime_cgroups')];
  const allowed = (): string[] =>
    scope.get('kubelet_secure_addresses') ?? [
      'localhost',
      'link-local',
      ...around.cluster.network.podSubnets,
      ...around.nodes.flatMap(({ addresses }) => addresses),
    ];
  return {
    config,
    args: [
      ...(verbosity > 0 ? [`--v=${verbosity}`] : []),
      ...(around.scope.get('cloud_provider') ? ['--cloud-provider=external'] : []),
      ...(runtimeCgroups ? [`--runtime-cgroups=${runtimeCgroups}`] : []),
      ...[
        ...scope.get('kubelet_custom_flags'),
        ...(roles.worker ? scope.get('kubelet_node_custom_flags') : []),
      ].flatMap(argumentsIn),
    ],
    bindsNodeAddress: scope.source.dialect === 'kubespray' && config.address === undefined,
    slice: scope.get('kube_reserved') ? scope.get('kube_reserved_cgroups_for_service_slice') : undefined,
    allowedAddresses: scope.get('kubelet_systemd_hardening') ? allowed() : undefined,
  };
}
