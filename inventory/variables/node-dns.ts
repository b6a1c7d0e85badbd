import { passage, zones } from './dns.ts';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const perReplica = is.parsedBy('a number from 0', (text) => (/^\d+(\.\d+)?$/.test(text) ? Number(text) : undefined));

export const NODE_DNS = {
  enable_nodelocaldns: setting(is.boolean, true, 'NodeLocal DNSCache.', { kubeadm: false }),
  nodelocaldns_version: optional(is.version, 'Its version.'),
  nodelocaldns_image_repo: setting(is.imageName, '{{ kube_image_repo }}/dns/k8s-dns-node-cache', 'Its image.'),
  nodelocaldns_image_tag: optional(is.imageTag, 'Its tag.'),
  nodelocaldns_ip: setting(is.address, '169.254.25.10', 'Where it listens on every node, and pods ask.'),
  nodelocaldns_health_port: setting(is.port, 9254, 'For its probes.'),
  nodelocaldns_prometheus_port: setting(is.port, 9253, 'For its metrics.'),
  nodelocaldns_bind_metrics_host_ip: setting(is.boolean, false, "Serves them at the node's address alone."),
  nodelocaldns_external_zones: setting(zones(30), [], 'Zones that it asks other servers for.'),
  nodelocaldns_additional_configs: optional(passage, 'More plugins for names outside the cluster.'),
  nodelocaldns_cpu_requests: setting(is.quantity, '100m', 'The CPU that it requests.'),
  nodelocaldns_memory_requests: setting(is.quantity, '70Mi', 'The memory that it requests.'),
  nodelocaldns_memory_limit: setting(is.quantity, '200Mi', 'Its memory limit.'),
  nodelocaldns_ds_nodeselector: setting(is.nodeSelector, 'kubernetes.io/os: linux', 'Where it runs.'),
  keelson_nodelocaldns_extra_tolerations: setting(is.listOf(is.object), [], 'More tolerations for it.'),
  enable_nodelocaldns_secondary: setting(is.boolean, false, 'A second cache on each node, at the same address.'),
  nodelocaldns_second_health_port: setting(is.port, 9256, 'For its probes.'),
  nodelocaldns_secondary_prometheus_port: setting(is.port, 9255, 'For its metrics.'),
  nodelocaldns_secondary_skew_seconds: setting(is.count, 5, 'How long it outlives the first when both are replaced.'),

  enable_dns_autoscaler: setting(is.boolean, true, "Sets CoreDNS's replicas by the cluster's size.", {
    kubeadm: false,
  }),
  dnsautoscaler_version: optional(is.version, 'Its version.'),
  dnsautoscaler_image_repo: setting(
    is.imageName,
    '{{ kube_image_repo }}/cpa/cluster-proportional-autoscaler',
    'Its image.',
  ),
  dnsautoscaler_image_tag: optional(is.imageTag, 'Its tag.'),
  dns_nodes_per_replica: setting(perReplica, 16, 'The nodes that one replica serves. With 0, they do not count.'),
  dns_cores_per_replica: setting(perReplica, 256, 'The same for cores. The one that needs more replicas wins.'),
  dns_prevent_single_point_failure: optional(
    is.boolean,
    'Two replicas from two nodes on. By default, if `dns_min_replicas` is above 1.',
  ),
  dns_autoscaler_cpu_requests: setting(is.quantity, '20m', 'The CPU that it requests.'),
  dns_autoscaler_memory_requests: setting(is.quantity, '10Mi', 'The memory that it requests.'),
  dns_autoscaler_deployment_nodeselector: setting(is.nodeSelector, 'kubernetes.io/os: linux', 'Where it runs.'),
  dns_autoscaler_extra_tolerations: setting(is.listOf(is.object), [], 'More tolerations for it.'),
  dns_autoscaler_affinity: setting(is.object, {}, 'Its affinity.'),
};
