/** Kubespray's two ways to say what MetalLB announces: `metallb_config`, and the flat variables before it. */
import { patched } from '../../../cluster/addons/patch.ts';
import {
  objectNameFor,
  type Advertisement,
  type Announcements,
  type BgpPeer,
  type Pool,
} from '../../../cluster/addons/traffic/metallb-resources.ts';
import type { Scope } from '../../scope.ts';
import type { Name, ValueOf } from '../../variables/table.ts';

/** `scope.get` for the spec, and `scope.peek` for checks. */
export type Read = <N extends Name>(name: N) => ValueOf<N>;

type Config = ValueOf<'metallb_config'>;
type GivenPool = NonNullable<Config['address_pools']>[string];
type GivenPeer = ValueOf<'metallb_peers'>[number];
export type NamedPeer = NonNullable<NonNullable<Config['layer3']>['metallb_peers']>[string];

export const FLAT_FORM = [
  'metallb_ip_range',
  'metallb_additional_address_pools',
  'metallb_peers',
  'metallb_pool_name',
  'metallb_auto_assign',
  'metallb_avoid_buggy_ips',
] as const;

const BGP_PORT = 179;

/** Kubespray has read nothing else since it has had `metallb_config`, so that wins. */
export function hasFlatForm(scope: Scope): boolean {
  const { address_pools, layer2, layer3 } = scope.peek('metallb_config');
  return [address_pools, layer2, layer3].every((part) => Object.keys(part ?? {}).length === 0);
}

export function isAggregated({ aggregation_length = 32 }: NamedPeer): boolean {
  return aggregation_length < 32;
}

function poolOf([name, given]: [string, GivenPool]): Pool {
  const { ip_range, auto_assign = true, avoid_buggy_ips = false } = given;
  return { name: objectNameFor(name), addresses: ip_range, autoAssign: auto_assign, avoidBuggyIPs: avoid_buggy_ips };
}

function peerOf({ peer_address, peer_asn, my_asn, password }: GivenPeer): BgpPeer {
  return {
    peerAddress: peer_address,
    peerASN: peer_asn,
    myASN: my_asn,
    peerPort: BGP_PORT,
    password: password || undefined,
  };
}

/** With aggregation, single addresses still go to the peers, which keep them to themselves. */
function advertisementsOf([name, peer]: [string, NamedPeer]): Advertisement[] {
  const ipAddressPools = [...new Set(peer.address_pool)];
  const external = {
    name: `${name}-external`,
    ipAddressPools,
    communities: peer.communities && [...new Set(peer.communities)],
  };
  if (!isAggregated(peer)) return [external];
  const local = { communities: ['no-advertise'], aggregationLength: 32, localPref: peer.localpref ?? 100 };
  return [
    { name: `${name}-local`, ipAddressPools, ...local },
    { ...external, aggregationLength: peer.aggregation_length },
  ];
}

function fromConfig({ address_pools = {}, layer2 = [], layer3 = {} }: Config): Announcements {
  const { defaults = {}, communities = {}, metallb_peers = {} } = layer3;
  return {
    pools: Object.entries(address_pools).map(poolOf),
    layer2: [...new Set(layer2)],
    communities,
    peers: Object.entries(metallb_peers).map(([name, peer]) => {
      const holdTime = peer.hold_time ?? defaults.hold_time;
      return {
        ...peerOf(peer),
        name,
        peerPort: peer.peer_port ?? defaults.peer_port ?? BGP_PORT,
        holdTime: holdTime === undefined ? undefined : `${holdTime}s`,
        routerID: peer.router_id,
        ebgpMultiHop: peer.multihop,
      };
    }),
    advertisements: Object.entries(metallb_peers).flatMap(advertisementsOf),
  };
}

function fromFlatForm(scope: Scope, read: Read): Announcements {
  const [name, ip_range] = [read('metallb_pool_name'), read('metallb_ip_range')];
  const main = { ip_range, auto_assign: read('metallb_auto_assign'), avoid_buggy_ips: read('metallb_avoid_buggy_ips') };
  const pools = [
    ...(ip_range.length > 0 ? [poolOf([name, main])] : []),
    ...Object.entries(read('metallb_additional_address_pools')).map(poolOf),
  ];
  const others = new Map(
    Object.entries(scope.peek('metallb_additional_address_pools')).map(([name, pool]) => [objectNameFor(name), pool]),
  );
  const over = (protocol: string): string[] =>
    pools
      .map(({ name }) => name)
      .filter((name) => (others.get(name)?.protocol ?? read('metallb_protocol')) === protocol);
  return {
    pools,
    layer2: over('layer2'),
    communities: {},
    peers: read('metallb_peers').map((peer) => ({
      ...peerOf(peer),
      sourceAddress: peer.source_address,
      nodeSelectors: peer.node_selectors?.map((one) =>
        patched({}, { matchLabels: one['match-labels'], matchExpressions: one['match-expressions'] }),
      ),
    })),
    advertisements: over('bgp').map((name) => ({ name, ipAddressPools: [name] })),
  };
}

export function announcementsOf(scope: Scope, read: Read): Announcements {
  return hasFlatForm(scope) ? fromFlatForm(scope, read) : fromConfig(read('metallb_config'));
}
