import semver from 'semver';
import type { JsonObject } from '../../cluster/json.ts';
import { isNode } from '../../cluster/scope.ts';
import { at } from '../../cluster/settings.ts';
import { sealsIn } from '../../cluster/sealed.ts';
import type { Spec } from '../../cluster/spec.ts';
import { standsAside } from '../addons/networks/cilium-values.ts';
import { checkWireguardKernels } from '../addons/networks/rules.ts';
import { overlap, parseRange } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import { subnetsOf } from '../spec/network.ts';
import type { Name } from '../variables/table.ts';
import { checkVersion, type Severity } from './addon-rules.ts';
import { assertion } from './members.ts';

function checkIpsec(scope: Scope, severity: Severity): void {
  const [old, type] = [scope.get('cilium_ipsec_enabled'), scope.get('cilium_encryption_type')];
  if (old && type !== 'ipsec') {
    const message = 'cilium_ipsec_enabled is true, and cilium_encryption_type is wireguard.';
    scope.report(severity, 'cilium_ipsec_enabled', message, 'Remove one of them.');
  }
  const asking = old ? 'cilium_ipsec_enabled' : 'cilium_encryption_enabled';
  if (!scope.get(asking) || type !== 'ipsec') return;
  const key = scope.peek('cilium_ipsec_key');
  if (key === undefined) {
    // With another tunnel Kubespray lets it pass, and the user may have made the Secret.
    const message = `${asking} asks for IPsec, and cilium_ipsec_key is not set.`;
    const weight = scope.get('cilium_tunnel_mode') === 'vxlan' ? severity : 'warning';
    scope.report(weight, asking, message, 'Set the key, or cilium_encryption_type: wireguard.');
  } else if (sealsIn(key).size === 0 && !/^[A-Za-z\d+/\s]+={0,2}\s*$/.test(key)) {
    scope.lacks(
      'cilium_ipsec_key',
      'cilium_ipsec_key is not in base64.',
      "Pass the key's whole line through base64 -w0.",
    );
  }
}

/** From 1.5 on, the standard channel does not serve the TLSRoute without which older operators crash. */
function checkGatewayApi(scope: Scope, severity: Severity): void {
  const version = semver.coerce(scope.get('cilium_version'));
  if (!version || semver.gte(version, '1.20.0')) return;
  if (!scope.get('cilium_gateway_api_enabled') || !scope.get('gateway_api_enabled')) return;
  if (scope.get('gateway_api_channel') === 'experimental' || scope.get('gateway_api_experimental_channel')) return;
  const definitions = semver.coerce(scope.get('gateway_api_version'));
  if (definitions && semver.lt(definitions, '1.5.0')) return;
  scope.report(
    severity,
    ['gateway_api_version', 'cilium_gateway_api_enabled'],
    `Cilium ${version.version} does not work with the standard channel of Gateway API 1.5 or later.`,
    'Set gateway_api_version: 1.4.1, or gateway_api_channel: experimental.',
  );
}

export function checkCilium(scope: Scope, severity: Severity): void {
  checkVersion(scope, severity, 'cilium_version', '1.15.0');
  checkIpsec(scope, severity);
  checkGatewayApi(scope, severity);
  if (scope.get('cilium_install_extra_flags') !== undefined) {
    scope.lacks(
      'cilium_install_extra_flags',
      'cilium_install_extra_flags is for the cilium command, and Keelson installs with Helm.',
      'Put values in cilium_extra_values, and a mirror of the chart in keelson_cilium_chart_repository.',
    );
  }
  if (scope.get('cilium_bpf_map_dynamic_size_ratio') === 0) {
    const message = 'cilium_bpf_map_dynamic_size_ratio is 0, which the chart takes for its default of 0.0025.';
    const remedy = 'For maps of a fixed size, set bpf.ctTcpMax and its siblings in cilium_extra_values.';
    scope.report('warning', 'cilium_bpf_map_dynamic_size_ratio', message, remedy);
  }
  if (scope.get('cilium_hubble_tls_generate') === false && scope.get('cilium_enable_hubble')) {
    const message = 'cilium_hubble_tls_generate is false, and the chart makes certificates for Hubble all the same.';
    const remedy = 'Remove it, or set hubble.tls in cilium_extra_values.';
    scope.report('warning', 'cilium_hubble_tls_generate', message, remedy);
  }
  if (scope.get('cilium_enable_hubble_metrics') === (scope.get('cilium_hubble_metrics').length === 0)) {
    const message = 'cilium_enable_hubble_metrics has no effect: Hubble serves what cilium_hubble_metrics lists.';
    scope.report('warning', 'cilium_enable_hubble_metrics', message, 'Remove it, and set that list.');
  }
}

/** Whether it holds, the variable to blame, the fault and the remedy. */
type Rule = [boolean, Name, string, string];

/** A value of the chart, or the key of `extraConfig` that overrides it, as text. */
type Lookup = (path: string, configKey?: string) => string;

/** With these the chart does not render, or the agents do not start. */
function fatal(value: Lookup, spec: Spec, scope: Scope): Rule[] {
  const on = (path: string, configKey?: string): boolean => value(path, configKey) === 'true';
  const tunnels = value('routingMode', 'routing-mode') !== 'native';
  const replaces = on('kubeProxyReplacement', 'kube-proxy-replacement');
  const masqueradeAgent = on('ipMasqAgent.enabled');
  return [
    ...(['4', '6'] as const).map((family): Rule => {
      const name = family === '4' ? 'cilium_native_routing_cidr' : 'cilium_native_routing_cidr_ipv6';
      const masquerades = on(`ipv${family}.enabled`) && on(`enableIPv${family}Masquerade`) && !masqueradeAgent;
      const known = value(`ipv${family}NativeRoutingCIDR`) !== '' || on('nativeRoutingCIDRFromClusterPool');
      return [
        value('routingMode') === 'native' && masquerades && !known && !/^(eni|alibabacloud)$/.test(value('ipam.mode')),
        'cilium_tunnel_mode',
        `Cilium routes natively, and ${name} is not set.`,
        'Set it to the range that pods reach without masquerading.',
      ];
    }),
    [
      tunnels && on('autoDirectNodeRoutes'),
      'cilium_auto_direct_node_routes',
      'cilium_auto_direct_node_routes does not work with a tunnel.',
      'Set cilium_tunnel_mode: disabled.',
    ],
    [
      tunnels &&
        replaces &&
        value('loadBalancer.mode') !== 'snat' &&
        value('tunnelProtocol') === 'vxlan' &&
        value('loadBalancer.dsrDispatch') === '',
      'cilium_loadbalancer_mode',
      `cilium_loadbalancer_mode ${value('loadBalancer.mode')} does not work over VXLAN.`,
      'Set cilium_tunnel_mode to geneve or disabled.',
    ],
    [
      masqueradeAgent && !on('bpf.masquerade', 'enable-bpf-masquerade'),
      'cilium_enable_bpf_masquerade',
      "Cilium's ip-masq-agent needs cilium_enable_bpf_masquerade.",
      'Turn that on.',
    ],
    [
      on('hubble.ui.enabled') && !on('hubble.relay.enabled') && !on('hubble.ui.standalone.enabled'),
      'cilium_enable_hubble_ui',
      "cilium_enable_hubble_ui needs Hubble's relay.",
      'Set cilium_enable_hubble and cilium_hubble_install to true.',
    ],
    [
      value('cluster.id') !== '0' && value('cluster.name') === 'default',
      'cilium_cluster_id',
      'cilium_cluster_id is set, and cilium_cluster_name is still default.',
      'Give the cluster a name of its own.',
    ],
    [
      on('cni.exclusive', 'cni-exclusive') && !on('cni.customConf') && scope.get('kube_network_plugin_multus'),
      'cilium_cni_exclusive',
      "With cilium_cni_exclusive, Cilium would set Multus's configuration aside.",
      'Set it to false.',
    ],
    [
      !replaces && scope.get('cilium_kube_proxy_replacement') && spec.cluster.kubeProxy === undefined,
      'cilium_extra_values',
      'cilium_kube_proxy_replacement removes kube-proxy, and other settings turn the replacement off.',
      'Decide it in cilium_kube_proxy_replacement alone.',
    ],
  ];
}

function checkPools(scope: Scope, spec: Spec, value: Lookup): void {
  const { pods, services } = subnetsOf(scope);
  for (const [family, name] of [
    ['4', 'cilium_pool_cidr'],
    ['6', 'cilium_pool_cidr_ipv6'],
  ] as const) {
    if (value(`ipv${family}.enabled`) !== 'true' || value('ipam.mode') !== 'cluster-pool') continue;
    const pools = value(`ipam.operator.clusterPoolIPv${family}PodCIDRList`)
      .split(',')
      .flatMap((text) => parseRange(text) ?? []);
    const size = Number(value(`ipam.operator.clusterPoolIPv${family}MaskSize`));
    for (const pool of pools) {
      if (standsAside(scope) && pods.some((range) => overlap(range, pool))) {
        const message = `Beside another network, Cilium would take over the routes to ${pool.text}.`;
        const remedy = `Set ${name} to an unused range, or chain Cilium by cni.chainingMode in cilium_extra_values.`;
        scope.lacks([name, 'cilium_deploy_additionally'], message, remedy);
      }
      if (scope.has(name) && services.some((range) => overlap(range, pool))) {
        scope.refuse(name, `${name} (${pool.text}) overlaps the range of Services.`, 'Pick another range.');
      }
    }
    // The cluster's own range is checked with the other ranges.
    const mask = family === '4' ? 'cilium_pool_mask_size' : 'cilium_pool_mask_size_ipv6';
    const shares = pools.reduce((sum, { prefix }) => sum + Math.floor(2 ** (size - prefix)), 0);
    const nodes = spec.hosts.filter(isNode).length;
    if ((scope.has(name) || scope.has(mask)) && shares < nodes) {
      const message = `Cilium's pool has room for ${shares} nodes with a /${size} each, and there are ${nodes}.`;
      scope.refuse([name, mask], message, `Widen ${name}, or raise ${mask}.`);
    }
  }
}

/** `values` are all that the chart gets from the inventory, the extra ones included. */
export function checkCiliumValues(scope: Scope, spec: Spec, values: JsonObject): void {
  const value: Lookup = (path, configKey = '') =>
    String(at(values, 'extraConfig', configKey) ?? at(values, ...path.split('.')) ?? '');
  for (const [broken, name, message, remedy] of fatal(value, spec, scope)) {
    if (broken) scope.report(assertion(spec), [name, 'cilium_extra_values'], message, remedy);
  }
  checkPools(scope, spec, value);
  if (standsAside(scope) && value('ipam.mode') === 'kubernetes') {
    const message = "Beside another network, Cilium cannot use the nodes' own ranges.";
    scope.lacks(
      ['cilium_ipam_mode', 'cilium_extra_values'],
      message,
      'Use cluster-pool, with a cilium_pool_cidr of its own.',
    );
  }
  if (
    value('identityAllocationMode') === 'kvstore' &&
    value('etcd.enabled') !== 'true' &&
    value('', 'kvstore') === ''
  ) {
    scope.lacks(
      ['cilium_identity_allocation_mode', 'cilium_extra_values'],
      'cilium_identity_allocation_mode is kvstore, and Cilium is given no etcd.',
      'Set etcd.enabled and etcd.endpoints in cilium_extra_values, or use crd.',
    );
  }
  const replaces =
    value('kubeProxyReplacement', 'kube-proxy-replacement') === 'true' || value('nodePort.enabled') === 'true';
  for (const name of ['cilium_l2announcements', 'cilium_gateway_api_enabled'] as const) {
    if (replaces || !scope.get(name)) continue;
    scope.report('warning', name, `${name} does nothing without cilium_kube_proxy_replacement.`, 'Turn that on.');
  }
  const wireguard = value('encryption.enabled') === 'true' && value('encryption.type') === 'wireguard';
  if (wireguard && !scope.get('cilium_wireguard_userspace_fallback')) {
    checkWireguardKernels(scope, spec, 'cilium_encryption_type');
  }
}
