import type { Flags, Spec } from '../../cluster/spec.ts';
import { contains, overlap } from '../addresses.ts';
import { HostScope, type Scope } from '../scope.ts';
import { nodePrefixName, type Subnet, type Subnets } from '../spec/network.ts';
import { assertion } from './members.ts';

// The limits of kubeadm and the controller manager.
const MOST_SERVICES = 1n << 20n;
const FEWEST_SERVICES = 16n;
const MOST_NODE_BITS = 16;
const DEFAULT_MAX_PODS = 110;

const named = ({ label, text }: Subnet): string => `${label} (${text})`;

function checkShape(scope: Scope, { pods, services }: Subnets): void {
  for (const service of services) {
    for (const pod of pods.filter((pod) => overlap(pod, service))) {
      scope.refuse(
        [pod.variable, service.variable],
        `${named(pod)} overlaps ${named(service)}.`,
        'Give pods and Services separate ranges.',
      );
    }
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

function checkRoom(scope: Scope, spec: Spec, pod: Subnet, flags: Flags): void {
  const prefixName = nodePrefixName(pod.family);
  const prefix = Number(
    flags['node-cidr-mask-size'] ?? flags[`node-cidr-mask-size-${pod.family}`] ?? scope.get(prefixName),
  );
  if (!Number.isInteger(prefix)) return;
  const nodes = spec.hosts.filter(({ roles }) => roles.controlPlane || roles.worker);
  const plugin = scope.get('kube_network_plugin');
  const shares = prefix < pod.prefix ? 0 : 2 ** (prefix - pod.prefix);
  // Calico hands out blocks of its own.
  if (shares === 0 || (shares < nodes.length && plugin !== 'calico')) {
    const message = `${named(pod)} has room for ${shares} nodes with ${prefixName} ${prefix}, and there are ${nodes.length}.`;
    scope.refuse([pod.variable, prefixName], message, `Widen the range, or raise ${prefixName}.`);
  }
  if (prefix - pod.prefix > MOST_NODE_BITS) {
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
  checkShape(scope, subnets);
  const flags =
    spec.hosts.find(({ roles }) => roles.controlPlane)?.settings.controlPlane?.controllerManager.flags ?? {};
  if (flags['allocate-node-cidrs'] !== 'false') {
    for (const pod of subnets.pods) checkRoom(scope, spec, pod, flags);
  } else if (spec.cluster.network.plugin === 'routed') {
    const message = 'The routed network needs a share of the range for each node, and allocating them is off.';
    scope.refuse(['kube_controller_manager_allocate_node_cidrs', 'kube_network_plugin'], message, 'Turn it on.');
  }
  const taken = spec.hosts.flatMap(({ name, login }) => {
    const known = addresses.get(name) ?? [];
    return (known.length > 0 ? known : [login.address]).map((address) => ({ name, address, known: known.length > 0 }));
  });
  for (const range of [...subnets.pods, ...subnets.services]) {
    const inside = taken.find(({ address }) => contains(range, address));
    if (!inside) continue;
    scope.reader.findings.add({
      severity: inside.known ? assertion(spec) : 'warning',
      message: `${named(range)} holds ${inside.address}, the address of ${inside.name}.`,
      remedy: "Pick a range outside the hosts' network.",
      ...(scope.origin(range.variable) ?? scope.source.inventory.hostOrigin(inside.name)),
    });
  }
}
