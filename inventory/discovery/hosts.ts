/** A cluster's hosts, from what its API and its API server's flags say. */
import type { DiscoveredHost } from '../../cluster/discovery.ts';
import type { LiveNode } from '../../cluster/facts.ts';
import { familyOf, isHostName } from '../addresses.ts';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';

export interface Sighting {
  nodes: (LiveNode & { externalAddress?: string })[];
  /** Where the members of an etcd that runs as a service listen. Empty if the control planes run it as pods. */
  etcdAddresses: string[];
  /** The node that was asked, and what the user called it. */
  asked: { nodeName?: string; as: string };
}

/** The others are reached as the first was: by name, by an outer address, or by the cluster's own. */
function loginOf(node: Sighting['nodes'][number], { nodes, asked }: Sighting): string | undefined {
  if (asked.as === asked.nodeName) return undefined;
  if (node.name === asked.nodeName) return asked.as;
  const outside = nodes.some(({ externalAddress }) => externalAddress === asked.as);
  // A kubelet reports its own addresses, and can report any text.
  return [outside ? node.externalAddress : undefined, ...node.addresses].find((one) => one && familyOf(one));
}

export function hostsOf(sighting: Sighting): DiscoveredHost[] {
  const { nodes, etcdAddresses } = sighting;
  const members = nodes.map((node): DiscoveredHost => {
    const controlPlane = CONTROL_PLANE in node.labels;
    const reserved = node.taints.some(({ key, effect }) => key === CONTROL_PLANE && effect === 'NoSchedule');
    const listed = [node.name, ...node.addresses].some((one) => etcdAddresses.includes(one));
    return {
      name: node.name,
      roles: {
        controlPlane,
        worker: !controlPlane || !reserved,
        etcd: etcdAddresses.length > 0 ? listed : controlPlane,
      },
      login: loginOf(node, sighting),
      addresses: ['ipv4', 'ipv6'].flatMap((family) => node.addresses.find((one) => familyOf(one) === family) ?? []),
    };
  });
  const apart = etcdAddresses
    .filter((address) => familyOf(address) ?? isHostName(address))
    .filter((address) => !nodes.some((node) => node.name === address || node.addresses.includes(address)))
    .map((address): DiscoveredHost => ({
      name: `etcd-${address.replace(/[.:]+/g, '-')}`,
      roles: { controlPlane: false, worker: false, etcd: true },
      login: address,
      addresses: familyOf(address) ? [address] : [],
    }));
  return [...members, ...apart];
}
