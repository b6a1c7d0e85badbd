import type { CorefileSettings, DnsSettings } from '../../cluster/spec.ts';
import { addressAt, contains, numberOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { lifted } from './cluster-config.ts';
import { skips, type Subnet, type Subnets } from './network.ts';
import { present } from './passed.ts';

function dnsAddressOf(scope: Scope, services: Subnet[]): string {
  const [primary] = services as [Subnet];
  const usual = addressAt(primary, scope.source.dialect === 'kubespray' ? 3 : 10);
  if (scope.get('dns_mode') === 'manual') {
    scope.needs('dns_mode', 'manual_dns_server');
    return scope.get('manual_dns_server')?.[0] ?? usual;
  }
  // The sample derives it from kube_service_addresses, which says nothing once cluster_config has the last word.
  const derived = scope.source.definitions.mentions(scope.hostFor('skydns_server'), 'skydns_server');
  const followsRange = derived.some((name) => name.startsWith('kube_service_'));
  const address = scope.get('skydns_server') ?? usual;
  if (contains(primary, address) && numberOf(address) <= primary.first + 1n) {
    const message = `skydns_server is ${address}, and the first two addresses of ${primary.label} are taken.`;
    scope.refuse('skydns_server', message, `Pick a later one, such as ${usual}.`);
    return usual;
  }
  if (services.some((range) => contains(range, address))) return address;
  if (!followsRange) {
    const message = `skydns_server is ${address}, outside ${primary.label} (${primary.text}).`;
    scope.refuse('skydns_server', message, 'Pick an address in that range, or remove the variable.');
  }
  return usual;
}

function nameserversOf(scope: Scope): string[] | undefined {
  const mode = scope.get('dns_mode');
  if (mode === 'none') return [];
  return mode === 'manual' ? scope.get('manual_dns_server') : undefined;
}

function corefileOf(scope: Scope): CorefileSettings {
  return {
    plugins: scope.get('coredns_additional_configs'),
    errors: scope.get('coredns_additional_error_config'),
    rewrites: scope.get('coredns_rewrite_block'),
    cache: scope.get('coredns_default_zone_cache_block'),
    extraDomains: scope.get('coredns_kubernetes_extra_domains'),
    kubernetesOptions: scope.get('coredns_kubernetes_extra_opts'),
    reverseLookups: scope.get('enable_coredns_reverse_dns_lookups'),
    endpointPodNames: scope.get('enable_coredns_k8s_endpoint_pod_names'),
    externalZone: scope.get('enable_coredns_k8s_external') ? scope.get('coredns_k8s_external_zone') : undefined,
  };
}

export function dnsOf(scope: Scope, { services }: Subnets, nodes: number): DnsSettings {
  // Kubespray always skips kubeadm's CoreDNS, to deploy its own.
  const skipped = scope.source.dialect === 'ansible-kubeadm' && skips(scope, 'coredns');
  const wanted = scope.get('dns_mode').startsWith('coredns') && scope.get('deploy_coredns');
  return {
    deploy: wanted && !skipped && !lifted(scope, 'dns.disabled'),
    serviceAddress: dnsAddressOf(scope, services),
    nameservers: nameserversOf(scope),
    minReplicas: scope.get('coredns_replicas') ?? scope.get('dns_min_replicas') ?? (nodes > 1 ? 2 : 1),
    upstreams: scope.get('upstream_dns_servers'),
    forwardOptions: scope.get('dns_upstream_forward_extra_opts'),
    externalZones: scope.get('coredns_external_zones'),
    hosts: scope.get('dns_etchosts'),
    tolerations: scope.get('dns_extra_tolerations'),
    nodeSelector: scope.get('coredns_deployment_nodeselector'),
    resources: {
      requests: { cpu: scope.get('dns_cpu_requests'), memory: scope.get('dns_memory_requests') },
      limits: present({ cpu: scope.get('dns_cpu_limit'), memory: scope.get('dns_memory_limit') }),
    },
    affinity: scope.get('coredns_affinity'),
    maxUnavailable: scope.get('coredns_pod_disruption_budget_max_unavailable'),
    oldDomains: scope.get('old_dns_domains'),
    corefile: corefileOf(scope),
  };
}
