import { turnOn, type AddonReader } from '../turn-on.ts';

export const secondCorednsOf: AddonReader = (_scope, { cluster: { dns } }) =>
  dns.deploy && dns.secondaryAddress !== undefined
    ? turnOn('coredns-secondary', undefined, { address: dns.secondaryAddress })
    : [];

export const autoscalerOf: AddonReader = (scope, { cluster: { dns } }) => {
  if (!dns.autoscaled) return [];
  const [nodesPerReplica, coresPerReplica] = [scope.get('dns_nodes_per_replica'), scope.get('dns_cores_per_replica')];
  if (nodesPerReplica + coresPerReplica === 0) {
    const message = 'dns_nodes_per_replica and dns_cores_per_replica are both 0.';
    scope.refuse('dns_nodes_per_replica', message, 'Raise one, or set enable_dns_autoscaler: false.');
  }
  if ((scope.given('coredns_replicas') ?? dns.minReplicas) > Math.max(2, dns.minReplicas)) {
    const message = 'coredns_replicas has no effect while the autoscaler is on, in Kubespray either.';
    scope.report('warning', 'coredns_replicas', message, 'Set dns_min_replicas in its place.');
  }
  return turnOn('dns-autoscaler', scope.get('dnsautoscaler_version'), {
    image: { repository: scope.get('dnsautoscaler_image_repo'), tag: scope.get('dnsautoscaler_image_tag') },
    nodesPerReplica,
    coresPerReplica,
    preventSinglePointFailure: scope.get('dns_prevent_single_point_failure') ?? dns.minReplicas > 1,
    requests: { cpu: scope.get('dns_autoscaler_cpu_requests'), memory: scope.get('dns_autoscaler_memory_requests') },
    nodeSelector: scope.get('dns_autoscaler_deployment_nodeselector'),
    tolerations: scope.get('dns_autoscaler_extra_tolerations'),
    affinity: scope.get('dns_autoscaler_affinity'),
  });
};
