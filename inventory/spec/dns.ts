import type { CorefileSettings, DnsSettings } from '../../cluster/spec.ts';
import { addressAt, contains, familyOf, numberOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { lifted } from './cluster-config.ts';
import { skips, type Subnet, type Subnets } from './network.ts';
import { present } from './passed.ts';

function serviceAddressOf(scope: Scope, name: 'skydns_server' | 'skydns_server_secondary', services: Subnet[]): string {
  const [primary] = services as [Subnet];
  const usual = addressAt(
    primary,
    (scope.source.dialect === 'kubespray' ? 3 : 10) + (name === 'skydns_server' ? 0 : 1),
  );
  // The sample derives it from kube_service_addresses, which says nothing once cluster_config has the last word.
  const derived = scope.source.definitions.mentions(scope.hostFor(name), name);
  const followsRange = derived.some((one) => one.startsWith('kube_service_'));
  const address = scope.get(name) ?? usual;
  if (contains(primary, address) && numberOf(address) <= primary.first + 1n) {
    const message = `${name} is ${address}, and the first two addresses of ${primary.label} are taken.`;
    scope.refuse(name, message, `Pick a later one, such as ${usual}.`);
    return usual;
  }
  if (services.some((range) => contains(range, address))) return address;
  if (!followsRange && scope.has(name)) {
    const message = `${name} is ${address}, outside ${primary.label} (${primary.text}).`;
    scope.refuse(name, message, 'Pick an address in that range, or remove the variable.');
  }
  return usual;
}

function primaryAddressOf(scope: Scope, services: Subnet[]): string {
  if (scope.get('dns_mode') !== 'manual') return serviceAddressOf(scope, 'skydns_server', services);
  scope.needs('dns_mode', 'manual_dns_server');
  return scope.get('manual_dns_server')?.[0] ?? addressAt(services[0] as Subnet, 3);
}

function secondaryAddressOf(scope: Scope, services: Subnet[], primary: string): string | undefined {
  if (scope.get('dns_mode') !== 'coredns_dual') return undefined;
  const address = serviceAddressOf(scope, 'skydns_server_secondary', services);
  if (address === primary) {
    const message = `Both CoreDNS would have the address ${address}.`;
    scope.refuse(['skydns_server_secondary', 'skydns_server'], message, 'Give skydns_server_secondary another.');
  }
  return address;
}

function cacheAddressOf(scope: Scope, { pods, services }: Subnets): string | undefined {
  if (!scope.get('enable_nodelocaldns')) return undefined;
  if (scope.get('dns_mode') === 'none') {
    const message = 'dns_mode is none, so NodeLocal DNSCache has nothing to ask, and does not run.';
    scope.report('warning', ['enable_nodelocaldns', 'dns_mode'], message, 'Set enable_nodelocaldns: false.');
    return undefined;
  }
  const address = scope.get('nodelocaldns_ip');
  const range = [...pods, ...services].find((one) => contains(one, address));
  if (range) {
    const message = `nodelocaldns_ip is ${address}, inside ${range.label} (${range.text}), where something else may get it.`;
    scope.report('warning', 'nodelocaldns_ip', message, 'Pick an address that nothing uses, such as 169.254.25.10.');
  }
  if (!services.some(({ family }) => family === familyOf(address))) {
    const message = `nodelocaldns_ip is ${address}, and pods have no address of that family.`;
    scope.refuse(
      ['nodelocaldns_ip', 'enable_nodelocaldns', 'ipv4_stack'],
      message,
      'Set nodelocaldns_ip to one of theirs.',
    );
  }
  return address;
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

export function dnsOf(scope: Scope, subnets: Subnets, nodes: number): DnsSettings {
  // Kubespray always skips kubeadm's CoreDNS, to deploy its own.
  const skipped = scope.source.dialect === 'ansible-kubeadm' && skips(scope, 'coredns');
  const wanted = scope.get('dns_mode').startsWith('coredns') && scope.get('deploy_coredns');
  const deploy = wanted && !skipped && !lifted(scope, 'dns.disabled');
  const autoscaled = deploy && scope.get('enable_dns_autoscaler');
  const serviceAddress = primaryAddressOf(scope, subnets.services);
  return {
    deploy,
    serviceAddress,
    secondaryAddress: secondaryAddressOf(scope, subnets.services, serviceAddress),
    nameservers: nameserversOf(scope),
    cacheAddress: cacheAddressOf(scope, subnets),
    minReplicas:
      (autoscaled ? undefined : scope.get('coredns_replicas')) ?? scope.get('dns_min_replicas') ?? (nodes > 1 ? 2 : 1),
    autoscaled,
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
