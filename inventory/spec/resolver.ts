import type { ResolverSettings } from '../../cluster/spec.ts';
import { familyOf } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import type { Surroundings } from './host.ts';

/** `docker_dns` changes only Docker's containers, so with containerd it changes nothing. */
export function resolverOf(scope: Scope, around: Surroundings): ResolverSettings | undefined {
  if (scope.get('resolvconf_mode') !== 'host_resolvconf' || around.scope.get('dns_mode') === 'none') return undefined;
  const { upstreams } = around.cluster.dns;
  const searchDomains = scope.get('searchdomains');
  const settings: ResolverSettings = {
    nameservers: [...scope.get('nameservers'), ...scope.get('cloud_resolver')],
    keepsOwnServers: !scope.get('disable_host_nameservers'),
    lastResort: upstreams.filter((server) => familyOf(server)),
    searchDomains,
    clusterSearch: !scope.get('remove_default_searchdomains') || searchDomains.length === 0,
    ndots: scope.get('ndots'),
    timeoutSeconds: scope.get('dns_timeout'),
    attempts: scope.get('dns_attempts'),
    stubListener: !scope.get('systemd_resolved_disable_stub_listener'),
  };
  if (!settings.keepsOwnServers && settings.nameservers.length + settings.lastResort.length === 0) {
    const message = 'disable_host_nameservers is true, so the host could resolve nothing while cluster DNS is down.';
    scope.refuse('disable_host_nameservers', message, 'Set nameservers or upstream_dns_servers.');
  }
  return settings;
}
