import { Refused } from '../problem.ts';
import type { ClusterSpec, DnsSettings } from '../spec.ts';

export const COREDNS_CONFIG_DIR = '/etc/coredns';

const REVERSE_ZONES = ['in-addr.arpa', 'ip6.arpa'];

type ExternalZone = DnsSettings['externalZones'][number];

function refuse(what: string, text: string): never {
  throw new Refused(`CoreDNS cannot take ${JSON.stringify(text)} as ${what}. Correct it in the inventory.`);
}

/** A zone, a server or an option. At the start of a line, `import` would read another file. */
function name(text: string, what: string): string {
  return /^[\w.:/[\]%-]+$/.test(text) && text !== 'import' ? text : refuse(what, text);
}

/**
 * The rest of a line. A rewrite rule needs `{1}` and backslashes, but nothing may open or close a block, start a
 * comment or a quotation, or read the environment.
 */
function words(text: string, what: string): string {
  const line = text.trim();
  return /(?!\t)[\p{Cc}\p{Zl}\p{Zp}"#]|\{[$%]|(^|\s)[{}](\s|$)/u.test(line) ? refuse(what, text) : line;
}

function block(heading: string, lines: string[]): string[] {
  return [`${heading} {`, ...lines.map((line) => `    ${line}`), '}'];
}

function hosts(dns: DnsSettings): string[] {
  return dns.hosts ? block(`hosts ${COREDNS_CONFIG_DIR}/hosts`, ['fallthrough']) : [];
}

function forwardTo(servers: string[]): string {
  return `forward . ${servers.map((server) => name(server, 'a name server')).join(' ')}`;
}

/** The user's own lines. They may hold blocks, and must leave the one around them as it is. */
function passage(text: string | undefined, what: string): string[] {
  const lines = (text ?? '').split('\n').map((line) => line.trimEnd());
  let depth = 0;
  for (const token of lines.flatMap((line) => line.match(/"(?:[^"\\]|\\.)*"|#.*|\S+/g) ?? [])) {
    if (token === '{') depth++;
    if ((token === '}' && --depth < 0) || /^"(?:[^"\\]|\\.)*$/.test(token)) refuse(what, text ?? '');
  }
  return depth === 0 ? lines.filter(Boolean) : refuse(what, text ?? '');
}

function withOptions(heading: string, options: string[]): string[] {
  return options.length > 0 ? block(heading, options) : [heading];
}

function errors(dns: DnsSettings): string[] {
  return withOptions('errors', passage(dns.corefile?.errors, 'options of errors'));
}

function forwardUpstream(dns: DnsSettings, defaults: Record<string, string>): string[] {
  const options = Object.entries({ ...defaults, ...dns.forwardOptions }).map(([option, value]) =>
    `${name(option, 'an option of forward')} ${words(value, `the value of ${option}`)}`.trimEnd(),
  );
  return withOptions(forwardTo(dns.upstreams.length > 0 ? dns.upstreams : ['/etc/resolv.conf']), options);
}

/** `listening` are the lines that say where the block serves. */
function externalZone(dns: DnsSettings, zone: ExternalZone, listening: string[]): string[] {
  if (zone.zones.length === 0 || zone.nameservers.length === 0) {
    throw new Refused('An external DNS zone needs both zones and nameservers. Add them.');
  }
  return block(zone.zones.map((text) => name(text, 'a zone')).join(' '), [
    ...errors(dns),
    ...zone.rewrite.map((rule) => `rewrite ${words(rule, 'a rewrite rule')}`),
    ...hosts(dns),
    ...listening,
    forwardTo(zone.nameservers),
    // CoreDNS refuses to cache for no time.
    ...(zone.cacheSeconds > 0 ? [`cache ${zone.cacheSeconds}`] : []),
    'loadbalance',
  ]);
}

function kubernetes({ dns, dnsDomain }: ClusterSpec): string[] {
  const { extraDomains = [], kubernetesOptions = [], reverseLookups = true, endpointPodNames } = dns.corefile ?? {};
  const zones = [dnsDomain, ...extraDomains, ...(reverseLookups ? REVERSE_ZONES : [])];
  return block(`kubernetes ${zones.map((zone) => name(zone, "the cluster's domain")).join(' ')}`, [
    'pods insecure',
    ...(endpointPodNames ? ['endpoint_pod_names'] : []),
    ...(reverseLookups ? [`fallthrough ${REVERSE_ZONES.join(' ')}`] : []),
    ...kubernetesOptions.map((option) => words(option, 'an option of kubernetes')),
  ]);
}

export function corefile(cluster: ClusterSpec): string {
  const { dns, dnsDomain } = cluster;
  const { plugins, rewrites, cache = 'cache 30', externalZone: zone } = dns.corefile ?? {};
  const metrics = 'prometheus :9153';
  const main = block('.:53', [
    ...passage(plugins, 'more plugins'),
    ...errors(dns),
    // It goes on answering while nodes learn that the pod is leaving.
    ...block('health', ['lameduck 5s']),
    'ready',
    ...passage(rewrites, 'rewrite rules'),
    ...(dns.oldDomains ?? []).map((old) => `rewrite name suffix ${name(old, 'a domain')} ${dnsDomain} answer auto`),
    ...hosts(dns),
    ...kubernetes(cluster),
    ...(zone ? [`k8s_external ${name(zone, 'a zone')}`] : []),
    metrics,
    ...forwardUpstream(dns, { max_concurrent: '1000' }),
    ...passage(cache, 'the cache block'),
    'loop',
    'reload',
    'loadbalance',
  ]);
  return [...main, ...dns.externalZones.flatMap((one) => externalZone(dns, one, [metrics])), ''].join('\n');
}

export interface CacheSettings {
  address: string;
  /** Cluster DNS. */
  forwardTo: string[];
  externalZones: ExternalZone[];
  plugins?: string;
  /** Each as `address:port`. */
  metrics: string;
  health: string;
}

/** For NodeLocal DNSCache. Over TCP, a lost packet or a stale conntrack entry does not cost a query. */
export function cacheCorefile(cluster: ClusterSpec, cache: CacheSettings): string {
  const dns = { ...cluster.dns, corefile: undefined };
  const listening = [`bind ${cache.address}`, `prometheus ${cache.metrics}`];
  const toCluster = ['errors', 'loop', ...listening, ...block(forwardTo(cache.forwardTo), ['force_tcp'])];
  const domains = [cluster.dnsDomain, ...(dns.oldDomains ?? [])].map((domain) => `${name(domain, 'a domain')}:53`);
  return [
    ...block(domains.join(' '), [
      ...toCluster,
      ...block('cache', ['success 9984 30', 'denial 9984 5']),
      ...hosts(dns),
      `health ${cache.health}`,
      'reload',
    ]),
    ...REVERSE_ZONES.flatMap((zone) => block(`${zone}:53`, [...toCluster, 'cache 30'])),
    ...block('.:53', [
      ...passage(cache.plugins, 'more plugins'),
      ...['errors', 'loop', 'cache 30', ...listening],
      ...hosts(dns),
      ...forwardUpstream(dns, {}),
    ]),
    ...cache.externalZones.flatMap((zone) => externalZone(dns, zone, listening)),
    '',
  ].join('\n');
}
