import type { Image } from '../../../cluster/addons/patch.ts';
import { isObject, merge, type Json, type JsonObject } from '../../../cluster/json.ts';
import { seal } from '../../../cluster/sealed.ts';
import { at } from '../../../cluster/settings.ts';
import { checkCiliumValues } from '../../checks/cilium.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { ciliumValues } from './cilium-values.ts';
import { warnOfUnread } from './rules.ts';

const BGP_KINDS = [
  ['cilium_bgp_peer_configs', 'CiliumBGPPeerConfig'],
  ['cilium_bgp_advertisements', 'CiliumBGPAdvertisement'],
  ['cilium_bgp_node_config_overrides', 'CiliumBGPNodeConfigOverride'],
  ['cilium_bgp_cluster_configs', 'CiliumBGPClusterConfig'],
  ['cilium_bgp_peering_policies', 'CiliumBGPPeeringPolicy'],
] as const;

function poolsOf(scope: Scope): JsonObject[] {
  return scope.get('cilium_loadbalancer_ip_pools').map(({ name, cidrs = [], ranges = [] }) => {
    const blocks = [...cidrs.map((cidr) => ({ cidr })), ...ranges.map(({ start, stop = start }) => ({ start, stop }))];
    if (blocks.length === 0) {
      const message = `The pool ${name} of cilium_loadbalancer_ip_pools has no addresses.`;
      scope.refuse('cilium_loadbalancer_ip_pools', message, 'Give it cidrs or ranges.');
    }
    return { kind: 'CiliumLoadBalancerIPPool', metadata: { name }, spec: { blocks } };
  });
}

function bgpResourcesOf(scope: Scope, speaksBgp: boolean): JsonObject[] {
  return BGP_KINDS.flatMap(([variable, kind]) => {
    const entries = scope.get(variable);
    if (speaksBgp || entries.length === 0) {
      return entries.map(({ name, labels, spec }) => ({ kind, metadata: { name, ...(labels && { labels }) }, spec }));
    }
    // Cilium's operator makes these kinds only while BGP is on.
    const message = `${variable} has no effect while cilium_enable_bgp_control_plane is false.`;
    scope.report('warning', variable, message, 'Turn that on.');
    return [];
  });
}

/** The chart takes private keys as `key` below a `tls`. Elsewhere that word is a label's or a taint's. */
function extraValuesOf(scope: Scope): JsonObject {
  const variable = 'cilium_extra_values';
  const sealed = (value: Json, path: (string | number)[]): Json => {
    if (Array.isArray(value)) return value.map((item, index) => sealed(item, [...path, index]));
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, sealed(inner, [...path, key])]));
    }
    const isSecret = path.at(-1) === 'clientSecret' || (path.at(-1) === 'key' && path.includes('tls'));
    return isSecret && typeof value === 'string' && value !== ''
      ? seal({ host: scope.hostFor(variable), variable, path })
      : value;
  };
  return sealed(scope.get(variable), []) as JsonObject;
}

type Component = '' | `_${'operator' | 'envoy' | 'certgen' | `hubble_${'relay' | 'ui' | 'ui_backend'}`}`;

function imageOf(scope: Scope, component: Component): Image {
  return { repository: scope.get(`cilium${component}_image_repo`), tag: scope.get(`cilium${component}_image_tag`) };
}

export const ciliumOf: AddonReader = (scope, spec) => {
  if (scope.get('kube_network_plugin') !== 'cilium' && !scope.get('cilium_deploy_additionally')) return [];
  warnOfUnread(scope, /^(cilium|upgrade_post_cilium_)/);
  const version = scope.get('cilium_version');
  const values = ciliumValues(scope, spec.cluster.dnsDomain);
  const all = merge(values, scope.peek('cilium_extra_values'));
  checkCiliumValues(scope, spec, all);
  const encryption = at(all, 'encryption', 'enabled') === true ? (at(all, 'encryption', 'type') ?? 'ipsec') : undefined;
  const ipsecKey = scope.get('cilium_ipsec_key');
  return turnOn('cilium', version, {
    source: scope.get('keelson_cilium_chart_repository'),
    values,
    extraValues: extraValuesOf(scope),
    exportFiles: {
      fileMaxBackups: scope.get('cilium_hubble_export_file_max_backups'),
      fileMaxSizeMb: scope.get('cilium_hubble_export_file_max_size_mb'),
    },
    wireguardInUserspace: scope.get('cilium_wireguard_userspace_fallback') && encryption === 'wireguard',
    images: {
      agent: imageOf(scope, ''),
      operator: imageOf(scope, '_operator'),
      envoy: imageOf(scope, '_envoy'),
      relay: imageOf(scope, '_hubble_relay'),
      ui: imageOf(scope, '_hubble_ui'),
      uiBackend: imageOf(scope, '_hubble_ui_backend'),
      certgen: imageOf(scope, '_certgen'),
    },
    ipsecKey: encryption === 'ipsec' ? ipsecKey : undefined,
    resources: [...poolsOf(scope), ...bgpResourcesOf(scope, at(all, 'bgpControlPlane', 'enabled') === true)],
  });
};
