import { Refused } from '../problem.ts';
import type { ClusterSpec, DnsSettings } from '../spec.ts';

export const COREDNS_CONFIG_DIR = '/etc/coredns';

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

function externalZone(dns: DnsSettings, zone: DnsSettings['externalZones'][number]): string[] {
  if (zone.zones.length === 0 || zone.nameservers.length === 0) {
    throw new Refused('An external DNS zone needs both zones and nameservers. Add them to coredns_external_zones.');
  }
  return block(zone.zones.map((text) => name(text, 'a zone')).join(' '), [
    'errors',
    ...zone.rewrite.map((rule) => `rewrite ${words(rule, 'a rewrite rule')}`),
    ...hosts(dns),
    'prometheus :9153',
    forwardTo(zone.nameservers),
    // CoreDNS refuses to cache for no time.
    ...(zone.cacheSeconds > 0 ? [`cache ${zone.cacheSeconds}`] : []),
    'loadbalance',
  ]);
}

export function corefile({ dns, dnsDomain }: ClusterSpec): string {
  const forwardOptions = Object.entries({ max_concurrent: '1000', ...dns.forwardOptions }).map(([option, value]) =>
    `${name(option, 'an option of forward')} ${words(value, `the value of ${option}`)}`.trimEnd(),
  );
  const main = block('.:53', [
    'errors',
    // It goes on answering while nodes learn that the pod is leaving.
    ...block('health', ['lameduck 5s']),
    'ready',
    ...hosts(dns),
    ...block(`kubernetes ${name(dnsDomain, "the cluster's domain")} in-addr.arpa ip6.arpa`, [
      'pods insecure',
      'fallthrough in-addr.arpa ip6.arpa',
    ]),
    'prometheus :9153',
    ...block(forwardTo(dns.upstreams.length > 0 ? dns.upstreams : ['/etc/resolv.conf']), forwardOptions),
    'cache 30',
    'loop',
    'reload',
    'loadbalance',
  ]);
  return [...main, ...dns.externalZones.flatMap((zone) => externalZone(dns, zone)), ''].join('\n');
}
