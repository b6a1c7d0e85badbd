import { routesOnHosts } from '../../cluster/render/routed.ts';
import type { Flags, Spec } from '../../cluster/spec.ts';
import { addressAt, contains, numberOf, overlap, parseEndpoint } from '../addresses.ts';
import type { Origin } from '../ansible/inventory.ts';
import { HostScope, type Scope } from '../scope.ts';
import { nodePrefixName, pluginAllocates, subnet, type Subnet, type Subnets } from '../spec/network.ts';
import type { Name } from '../variables/table.ts';
import { assertion } from './members.ts';

// The limits of kubeadm and the controller manager.
const MOST_SERVICES = 1n << 20n;
const FEWEST_SERVICES = 16n;
const MOST_NODE_BITS = 16;
const DEFAULT_MAX_PODS = 110;

const ENDPOINT_NAMES: Name[] = [
  'loadbalancer_apiserver',
  'kube_apiserver_endpoint',
  'control_plane_endpoint',
  'cluster_config',
];

const named = ({ label, text }: Subnet): string => `${label} (${text})`;

function checkApart(scope: Scope, pod: Subnet, services: Subnet[]): void {
  for (const service of services.filter((service) => overlap(pod, service))) {
    const message = `${named(pod)} overlaps ${named(service)}.`;
    scope.refuse([pod.variable, service.variable], message, 'Give pods and Services separate ranges.');
  }
}

function checkShape(scope: Scope, { pods, services }: Subnets): void {
  for (const pod of pods) checkApart(scope, pod, services);
  for (const service of services) {
    if (service.size > MOST_SERVICES || service.size < FEWEST_SERVICES) {
      const prefixes = service.family === 'ipv4' ? '/12 to /28' : '/108 to /124';
      const size = service.size > MOST_SERVICES ? 'large' : 'small';
      scope.refuse(service.variable, `${named(service)} is too ${size} for Services.`, `Use a range from ${prefixes}.`);
    }
  }
  const [podFamilies, serviceFamilies] = [pods, services].map((ranges) => ranges.map(({ family }) => family));
  const repeats = new Set(serviceFamilies).size < services.length;
  if (repeats || (pods.length > 0 && podFamilies?.join() !== serviceFamilies?.join())) {
    const message = `The ranges for pods and for Services do not pair up: ${[...pods, ...services].map(named).join(', ')}.`;
    scope.refuse('cluster_config', message, 'Give each one range per address family, in the same order.');
  }
}

/** Kubespray gets no Service addresses out of such a range, and Calico no pool. kubeadm rounds it down. */
function checkStart(scope: Scope, spec: Spec, range: Subnet): void {
  if (numberOf(range.text.replace(/\/.*/, '')) === range.first) return;
  scope.report(
    scope.source.dialect === 'kubespray' ? assertion(spec) : 'warning',
    range.variable,
    `${named(range)} does not start at the first address of a network.`,
    `Write ${addressAt(range, 0)}/${range.prefix}, or correct the prefix.`,
  );
}

function checkCalicoPool(scope: Scope, pod: Subnet, services: Subnet[]): void {
  const suffix = pod.family === 'ipv4' ? '' : '_ipv6';
  const [poolName, blockName] = [`calico_pool_cidr${suffix}`, `calico_pool_blocksize${suffix}`] as const;
  const own = scope.get(poolName);
  const pool = own === undefined ? pod : subnet(own, poolName);
  if (pool !== pod) checkApart(scope, pool, services);
  const block = scope.get(blockName);
  if (pool.prefix <= block) return;
  const message = `${named(pool)} is smaller than one block of ${blockName} ${block}.`;
  scope.refuse([pool.variable, blockName], message, `Widen the range, or raise ${blockName}.`);
}

function checkRoom(scope: Scope, spec: Spec, pod: Subnet, flags: Flags): void {
  const prefixName = nodePrefixName(pod.family);
  const prefix = Number(
    flags['node-cidr-mask-size'] ?? flags[`node-cidr-mask-size-${pod.family}`] ?? scope.get(prefixName),
  );
  if (!Number.isInteger(prefix)) return;
  const nodes = spec.hosts.filter(({ roles }) => roles.controlPlane || roles.worker);
  const plugin = scope.get('kube_network_plugin');
  const ownBlocks = pluginAllocates(scope);
  // A pool of Cilium's own is checked with its other settings.
  const suffix = pod.family === 'ipv4' ? '' : '_ipv6';
  const ownPool = scope.has(`cilium_pool_cidr${suffix}`) || scope.has(`cilium_pool_mask_size${suffix}`);
  if (plugin === 'cilium' && ownBlocks && ownPool) return;
  const shares = prefix < pod.prefix ? 0 : 2 ** (prefix - pod.prefix);
  if (plugin === 'calico' ? shares === 0 && !ownBlocks : shares < nodes.length) {
    const message = `${named(pod)} has room for ${shares} nodes with ${prefixName} ${prefix}, and there are ${nodes.length}.`;
    scope.refuse([pod.variable, prefixName], message, `Widen the range, or raise ${prefixName}.`);
  }
  if (prefix - pod.prefix > MOST_NODE_BITS && !ownBlocks) {
    const message = `${named(pod)} splits into more than 65,536 shares with ${prefixName} ${prefix}, which kubeadm refuses.`;
    scope.refuse([pod.variable, prefixName], message, `Narrow the range, or lower ${prefixName}.`);
  }
  if (plugin === 'calico' || plugin === 'none') return;
  const room = 2 ** ((pod.family === 'ipv4' ? 32 : 128) - prefix) - 2;
  for (const { name, settings } of nodes) {
    const maxPods = Number(settings.kubelet.config.maxPods ?? DEFAULT_MAX_PODS);
    if (maxPods <= room) continue;
    new HostScope(scope.reader, name).report(
      scope.source.dialect === 'kubespray' || plugin === 'routed' ? assertion(spec) : 'warning',
      ['kubelet_max_pods', prefixName, 'kubelet_config'],
      `kubelet_max_pods is ${maxPods}, and ${prefixName} ${prefix} gives a node ${room} addresses for pods.`,
      'Lower one of them.',
    );
  }
}

export function checkRanges(
  scope: Scope,
  spec: Spec,
  subnets: Subnets,
  addresses: ReadonlyMap<string, string[]>,
): void {
  const ranges = [...subnets.pods, ...subnets.services];
  checkShape(scope, subnets);
  for (const range of ranges) checkStart(scope, spec, range);
  if (scope.get('kube_network_plugin') === 'calico') {
    for (const pod of subnets.pods) checkCalicoPool(scope, pod, subnets.services);
  }
  const flags =
    spec.hosts.find(({ roles }) => roles.controlPlane)?.settings.controlPlane?.controllerManager.flags ?? {};
  if (flags['allocate-node-cidrs'] !== 'false' || pluginAllocates(scope)) {
    for (const pod of subnets.pods) checkRoom(scope, spec, pod, flags);
  } else if (routesOnHosts(spec.cluster) || ['flannel', 'kube-router'].includes(spec.cluster.network.plugin)) {
    const message = `The ${spec.cluster.network.plugin} network needs a share of the range for each node, and allocating them is off.`;
    scope.refuse(['kube_controller_manager_allocate_node_cidrs', 'kube_network_plugin'], message, 'Turn it on.');
  }
  const taken = spec.hosts.flatMap(({ name, login }) => {
    const known = addresses.get(name) ?? [];
    const origin = (): Origin | undefined => scope.source.inventory.hostOrigin(name);
    const certain = known.length > 0;
    return (certain ? known : [login.address]).map((address) => ({ name, address, certain, origin }));
  });
  const balancer = parseEndpoint(spec.cluster.api.externalEndpoint ?? '')?.host;
  if (balancer !== undefined) {
    const origin = (): Origin | undefined => scope.origin(ENDPOINT_NAMES);
    taken.push({ name: "the API's load balancer", address: balancer, certain: false, origin });
  }
  for (const range of ranges) {
    const inside = taken.find(({ address }) => contains(range, address));
    if (!inside) continue;
    scope.reader.findings.add({
      severity: inside.certain ? assertion(spec) : 'warning',
      message: `${named(range)} holds ${inside.address}, the address of ${inside.name}.`,
      remedy: "Pick a range outside the hosts' network.",
      ...(scope.origin(range.variable) ?? inside.origin()),
    });
  }
}
