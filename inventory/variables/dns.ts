import { z } from 'zod';
import type { DnsSettings } from '../../cluster/spec.ts';
import { familyOf, parseEndpoint } from '../addresses.ts';
import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

/** A Corefile has no quoting, so what could open or close a block is refused. */
const corefileText = is.kind(
  'text without braces or #',
  is.lineOrEmpty.schema.refine((text) => !/[{}#]/.test(text)),
);
const nameserver = is.parsedBy('an IP address, with or without a port', (text) => {
  const server = text.replace(/^(tls|dns):\/\//, '');
  return (familyOf(server) ?? familyOf(parseEndpoint(server)?.host ?? '')) ? text : undefined;
});

export function zones(cacheSeconds: number): is.Kind<DnsSettings['externalZones']> {
  const zone = is.record({
    zones: is.listOf(is.matching('a zone', /^[\w.:/-]+$/)).schema,
    nameservers: is.listOf(nameserver).schema,
    cache: is.count.schema.default(cacheSeconds),
    rewrite: z.array(is.matching('one rewrite rule', /^[^{}#]*(\{\d+\}[^{}#]*)*$/).schema).default([]),
  });
  const schema = zone.schema.transform(({ cache, ...rest }) => ({ ...rest, cacheSeconds: cache }));
  return is.listOf(is.kind(zone.expects, schema));
}

export const passage = is.kind('lines of a Corefile', z.string());
const words = is.parsedBy('zones, with spaces between', (text) => text.split(/\s+/));

export const DNS = {
  dns_mode: setting(
    is.oneOf('coredns', 'coredns_dual', 'manual', 'none'),
    'coredns',
    'Who answers pods. `coredns_dual` runs two CoreDNS, each with a Service.',
  ),
  deploy_coredns: setting(is.boolean, true, 'Whether Keelson runs CoreDNS.'),
  manual_dns_server: optional(is.listOf(is.address), 'The servers of `dns_mode: manual`.'),
  skydns_server: optional(
    is.address,
    "CoreDNS's address. By default the third for Services, or with ansible-kubeadm the tenth.",
  ),
  skydns_server_secondary: optional(is.address, "The second CoreDNS's. By default, the next one in the range."),
  dns_min_replicas: optional(is.integer(1), "CoreDNS's replicas. By default 2, or 1 on a single node."),
  coredns_replicas: optional(is.integer(1), 'The same, and it wins while the autoscaler is off.'),
  upstream_dns_servers: setting(
    is.listOf(nameserver),
    [],
    "Where CoreDNS forwards to. By default, the node's resolvers.",
  ),
  dns_upstream_forward_extra_opts: setting(is.mapOf(is.word, corefileText), {}, 'Options of its `forward` plugin.'),
  coredns_external_zones: setting(zones(5), [], 'Zones that other servers answer for.'),
  dns_etchosts: optional(is.text, 'Names that CoreDNS answers itself, in the format of `/etc/hosts`.'),
  dns_extra_tolerations: setting(is.listOf(is.object), [], 'More tolerations for CoreDNS.'),
  coredns_deployment_nodeselector: setting(is.nodeSelector, 'kubernetes.io/os: linux', 'Where it runs.'),
  dns_cpu_requests: setting(is.quantity, '100m', 'The CPU that it requests.'),
  dns_cpu_limit: optional(is.quantity, 'Its CPU limit.'),
  dns_memory_requests: setting(is.quantity, '70Mi', 'The memory that it requests.'),
  dns_memory_limit: setting(is.quantity, '300Mi', 'Its memory limit.', { kubeadm: '170Mi' }),
  coredns_affinity: optional(is.object, "In place of Keelson's, which keeps the replicas on different nodes."),
  coredns_pod_disruption_budget_max_unavailable: optional(
    is.parsedBy('a count or a percentage', (text) => (/^[1-9]\d*%?$/.test(text) ? Number(text) || text : undefined)),
    'How many replicas a drain may take. By default, one.',
  ),
  coredns_additional_configs: optional(passage, 'More plugins for its main block.'),
  coredns_additional_error_config: optional(passage, 'Options of its `errors` plugin.'),
  coredns_rewrite_block: optional(passage, 'Its `rewrite` rules.'),
  coredns_default_zone_cache_block: optional(passage, 'In place of `cache 30`.'),
  coredns_kubernetes_extra_domains: optional(words, 'More zones for its `kubernetes` plugin.'),
  coredns_kubernetes_extra_opts: optional(is.listOf(is.line), 'More options for that plugin.'),
  enable_coredns_reverse_dns_lookups: setting(is.boolean, true, "Whether it names pods' and Services' addresses."),
  enable_coredns_k8s_endpoint_pod_names: setting(is.boolean, false, 'Names endpoints after their pods.'),
  enable_coredns_k8s_external: setting(is.boolean, false, "Names Services' external addresses."),
  coredns_k8s_external_zone: setting(is.matching('a zone', /^[\w.-]+$/), 'k8s_external.local', 'In this zone.'),
  old_dns_domains: setting(is.listOf(is.hostName), [], 'Earlier domains of the cluster, which are still answered.'),
};

export const RESOLVER = {
  resolvconf_mode: setting(
    is.oneOf('host_resolvconf', 'docker_dns', 'none'),
    'host_resolvconf',
    "`host_resolvconf` puts cluster DNS first in the host's resolver. The others leave it alone.",
    { kubeadm: 'none' },
  ),
  nameservers: setting(is.listOf(is.address), [], "Servers after cluster DNS, and before the host's own."),
  cloud_resolver: setting(is.listOf(is.address), [], 'More of those.'),
  disable_host_nameservers: setting(is.boolean, false, "Leaves the host's own servers out."),
  searchdomains: setting(is.listOf(is.matching('a domain', /^\w[\w.-]*$/)), [], 'More domains to search.'),
  remove_default_searchdomains: setting(is.boolean, false, "Leaves the cluster's out, if there are others."),
  ndots: setting(is.integer(0, 15), 2, 'A name with fewer dots is searched for first.'),
  dns_timeout: setting(is.integer(1, 30), 2, 'The seconds that each server has to answer.'),
  dns_attempts: setting(is.integer(1, 5), 2, 'How often each is asked.'),
  systemd_resolved_disable_stub_listener: setting(is.boolean, false, 'Keeps systemd-resolved off port 53.'),
};
