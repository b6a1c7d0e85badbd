import type { PinnedImage } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import type { Spec } from '../../../cluster/spec.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { versionOf, withoutEffect } from './choices.ts';

function imageOf(scope: Scope, part: 'controller' | 'cainjector' | 'webhook' | 'acmesolver'): PinnedImage {
  return {
    repository: scope.get(`cert_manager_${part}_image_repo`),
    tag: scope.get(`cert_manager_${part}_image_tag`),
    digest: part === 'acmesolver' ? undefined : scope.get(`cert_manager_${part}_digest_checksum`),
  };
}

/** Its pods reach the API at a Service's address, which must not go through the proxy. */
function proxyOf(scope: Scope, { hosts, cluster }: Spec): Record<string, string | undefined> {
  const general = hosts.find(({ roles }) => roles.controlPlane)?.settings.proxy ?? {};
  const HTTP_PROXY = (scope.get('cert_manager_http_proxy') ?? general.http_proxy) || undefined;
  const HTTPS_PROXY = (scope.get('cert_manager_https_proxy') ?? general.https_proxy) || undefined;
  if (HTTP_PROXY === undefined && HTTPS_PROXY === undefined) return {};
  const inCluster = [...cluster.network.serviceSubnets, 'svc', `svc.${cluster.dnsDomain}`];
  const direct = scope.get('cert_manager_no_proxy') ?? [general.no_proxy ?? scope.get('no_proxy') ?? []].flat();
  const entries = [...direct.flatMap((entry) => entry.split(',')), ...inCluster];
  return { HTTP_PROXY, HTTPS_PROXY, NO_PROXY: [...new Set(entries)].join(',') };
}

function unlessEmpty(map: JsonObject): JsonObject | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

export const certManagerOf: AddonReader = (scope, spec) => {
  if (!scope.get('cert_manager_enabled')) return [];
  const version = versionOf(scope, 'cert_manager_version', 'cert_manager_controller_image_tag');
  const [dnsPolicy, dnsConfig] = [scope.get('cert_manager_dns_policy'), scope.get('cert_manager_dns_config')];
  if (dnsPolicy === 'None' && dnsConfig.nameservers === undefined) {
    const message = 'cert_manager_dns_policy is None, and cert_manager_dns_config has no nameservers.';
    scope.refuse('cert_manager_dns_policy', message, 'List them there.');
  }
  withoutEffect(scope, ['cert_manager_user'], 'on its pods');
  return turnOn('cert-manager', version, {
    namespace: scope.get('cert_manager_namespace'),
    leaderElectionNamespace: scope.get('cert_manager_leader_election_namespace'),
    images: {
      controller: imageOf(scope, 'controller'),
      cainjector: imageOf(scope, 'cainjector'),
      webhook: imageOf(scope, 'webhook'),
      acmesolver: imageOf(scope, 'acmesolver'),
    },
    nodeSelector: scope.get('cert_manager_nodeselector'),
    tolerations: scope.get('cert_manager_tolerations'),
    affinity: unlessEmpty(scope.get('cert_manager_affinity')),
    proxy: proxyOf(scope, spec),
    dnsPolicy,
    dnsConfig: unlessEmpty(dnsConfig),
    extraArgs: scope.get('cert_manager_controller_extra_args'),
    trustedCa: scope.get('cert_manager_trusted_internal_ca'),
  });
};
