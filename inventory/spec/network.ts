import { merge, type JsonObject } from '../../cluster/json.ts';
import { at } from '../../cluster/settings.ts';
import type { Flags, HostSpec, NetworkSettings } from '../../cluster/spec.ts';
import { parseRange, type Family, type Range } from '../addresses.ts';
import type { Scope } from '../scope.ts';
import type { Name } from '../variables/table.ts';
import { lifted } from './cluster-config.ts';
import { checkKubeProxyFields } from './component-fields.ts';
import { featureGatesOf, passedFields, present, withoutHeader } from './passed.ts';

/** A range, and what to call it in a message. */
export interface Subnet extends Range {
  variable: Name;
  label: string;
}

export interface Subnets {
  pods: Subnet[];
  services: Subnet[];
  /** The primary one first. */
  families: Family[];
}

const NAMES = {
  ipv4: { pods: 'kube_pods_subnet', services: 'kube_service_addresses', nodePrefix: 'kube_network_node_prefix' },
  ipv6: {
    pods: 'kube_pods_subnet_ipv6',
    services: 'kube_service_addresses_ipv6',
    nodePrefix: 'kube_network_node_prefix_ipv6',
  },
} as const;

export function subnet(text: string, variable: Name, label: string = variable): Subnet {
  return { ...(parseRange(text) as Range), variable, label };
}

export function subnetsOf(scope: Scope): Subnets {
  const stacks = (['ipv4', 'ipv6'] as const).filter((family) => scope.get(`${family}_stack`));
  if (stacks.length === 0) {
    scope.refuse('ipv4_stack', 'ipv4_stack and ipv6_stack are both false.', 'Turn one of them on.');
    stacks.push('ipv4');
  }
  const inConfig = (field: 'networking.podSubnet' | 'networking.serviceSubnet'): Subnet[] | undefined =>
    lifted(scope, field)?.map((text) => subnet(text, 'cluster_config', `cluster_config.${field}`));
  const named = (use: 'pods' | 'services', families: Family[]): Subnet[] =>
    families.map((family) => subnet(scope.get(NAMES[family][use]), NAMES[family][use]));

  const configured = inConfig('networking.serviceSubnet');
  const services = configured?.length ? configured : named('services', stacks);
  const families = services.map(({ family }) => family);
  const { dialect, implied } = scope.source;
  // Unless it is told of a range for pods, kubeadm leaves their addresses to the network plugin.
  const leftToPlugin =
    (implied
      ? !families.some((family) => NAMES[family].pods in implied)
      : dialect === 'ansible-kubeadm' && ['cni', 'none'].includes(scope.get('kube_network_plugin'))) &&
    !families.some((family) => scope.has(NAMES[family].pods));
  return {
    services,
    families,
    pods: inConfig('networking.podSubnet') ?? (leftToPlugin ? [] : named('pods', families)),
  };
}

export function networkOf(scope: Scope, { pods, services }: Subnets): NetworkSettings {
  const plugin = scope.get('kube_network_plugin');
  return {
    plugin: plugin === 'none' || plugin === 'cloud' || plugin === 'kube-ovn' ? 'cni' : plugin,
    podSubnets: pods.map(({ text }) => text),
    serviceSubnets: services.map(({ text }) => text),
  };
}

export function nodePrefixName(family: Family): (typeof NAMES)[Family]['nodePrefix'] {
  return NAMES[family].nodePrefix;
}

/** These hand out blocks of their own, and Kubespray then has the controller manager hand out none. */
export function pluginAllocates(scope: Scope): boolean {
  const plugin = scope.get('kube_network_plugin');
  if (plugin === 'calico') return !scope.get('calico_ipam_host_local');
  if (plugin !== 'cilium') return false;
  const overridden =
    scope.peek('cilium_config_extra_vars').ipam ?? at(scope.peek('cilium_extra_values'), 'ipam', 'mode');
  return (overridden ?? scope.get('cilium_ipam_mode')) === 'cluster-pool';
}

/** `own` are the user's flags, since the controller manager refuses the old flag beside the new ones. */
export function nodeRangeFlags(scope: Scope, { pods }: Subnets, own: Flags): Flags {
  const { dialect, implied } = scope.source;
  const allocates =
    scope.given('kube_controller_manager_allocate_node_cidrs') ?? (implied !== undefined || !pluginAllocates(scope));
  if (!allocates) return { 'allocate-node-cidrs': 'false' };
  if ('node-cidr-mask-size' in own) return {};
  const sized = pods.filter(({ family }) => (dialect === 'kubespray' && !implied) || scope.has(nodePrefixName(family)));
  return Object.fromEntries(
    sized.map(({ family }) => [`node-cidr-mask-size-${family}`, `${scope.get(nodePrefixName(family))}`]),
  );
}

export function nodePortRangeOf(hosts: HostSpec[]): string | undefined {
  const flags = hosts.find(({ roles }) => roles.controlPlane)?.settings.controlPlane?.apiServer.flags;
  const [, first, sign, second] = /^(\d+)([-+])(\d+)$/.exec(String(flags?.['service-node-port-range'])) ?? [];
  return first && `${first}-${sign === '+' ? Number(first) + Number(second) : second}`;
}

export function skippedPhases(scope: Scope): string[] {
  return [...new Set([...scope.get('kubeadm_init_phases_skip'), ...scope.get('kubeadm_init_phases_skip_default')])];
}

export function skips(scope: Scope, addon: string): boolean {
  return skippedPhases(scope).some((phase) => ['addon', 'addon/all', `addon/${addon}`].includes(phase));
}

/** The switches with which a network serves Services itself. */
const SERVICE_PROXIES = new Map<string, Name>([
  ['calico', 'calico_bpf_enabled'],
  ['cilium', 'cilium_kube_proxy_replacement'],
  ['kube-router', 'kube_router_run_service_proxy'],
]);

export function kubeProxyOf(scope: Scope): JsonObject | undefined {
  if (scope.get('kube_proxy_remove') || skips(scope, 'kube-proxy') || lifted(scope, 'proxy.disabled')) return undefined;
  const replacement = SERVICE_PROXIES.get(scope.get('kube_network_plugin'));
  if (replacement !== undefined && scope.get(replacement) === true) return undefined;
  const own = withoutHeader(scope.get('kubeproxy_config'));
  checkKubeProxyFields(scope, own);
  const mode = scope.peek('kubeproxy_config').mode || scope.get('kube_proxy_mode');
  if (typeof mode !== 'string' || !['iptables', 'ipvs', 'nftables'].includes(mode)) {
    scope.refuse('kubeproxy_config', 'kubeproxy_config.mode is unknown.', 'Make it iptables, ipvs or nftables.');
  }
  const periods = present({
    syncPeriod: scope.get('kube_proxy_sync_period'),
    minSyncPeriod: scope.get('kube_proxy_min_sync_period'),
  });
  const masquerade = present({
    masqueradeAll: scope.get('kube_proxy_masquerade_all'),
    masqueradeBit: scope.get('kube_proxy_masquerade_bit'),
  });
  return merge(
    passedFields(scope, 'kubeProxy'),
    // IPVS mode takes its masquerading from the section of iptables.
    present({ [mode === 'nftables' ? 'nftables' : 'iptables']: { ...periods, ...masquerade } }),
    present({
      ipvs: mode === 'ipvs' ? periods : undefined,
      featureGates: featureGatesOf(scope, 'kube_proxy_feature_gates'),
    }),
    own,
    { mode },
  );
}
