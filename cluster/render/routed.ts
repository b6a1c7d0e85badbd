import ipaddr from 'ipaddr.js';
import { Refused } from '../problem.ts';
import { sh, type Script } from '../shell.ts';
import type { ClusterSpec, HostFile, SystemSettings } from '../spec.ts';
import { bootScriptFiles } from './unit.ts';

export interface RoutedNode {
  addresses: string[];
  /** The Node's `podCIDRs`. */
  podRanges: string[];
}

type Macvlan = SystemSettings['macvlan'];

/** Both networks route between hosts. They differ in how a pod hangs on its own host. */
export function routesOnHosts({ network }: ClusterSpec): boolean {
  return network.plugin === 'routed' || network.plugin === 'macvlan';
}

/** A host cannot reach macvlan pods through their parent, so it has an interface among them, which is their gateway. */
export const MACVLAN_GATEWAY = 'mac0';

/** Restarting it brings the routes up to date. Stopping it removes nothing, so pods never lose each other. */
export const ROUTES_UNIT = 'keelson-routes.service';

/** With the argument `down`, it removes the routes and the firewall rules. */
export function routesScriptPath(cluster: ClusterSpec): string {
  return `${cluster.binDir}/keelson-routes`;
}

/** Marks Keelson's routes. Neither the kernel nor any routing daemon in iproute2's list has this number. */
const ROUTE_PROTOCOL = 107;

/** Fits the uplinks of clouds and VPNs, which are often below Ethernet's 1500. */
const POD_MTU = 1400;

const FAMILIES = [
  { kind: 'ipv4', flag: '-4', iptables: 'iptables', everywhere: '0.0.0.0/0' },
  { kind: 'ipv6', flag: '-6', iptables: 'ip6tables', everywhere: '::/0' },
] as const;
type Family = (typeof FAMILIES)[number];

/** Written as `ip route` prints it, since stale routes are found by their text. */
function rangeIn(family: Family, ranges: string[]): string | undefined {
  const odd = ranges.find((range) => !ipaddr.isValidCIDR(range));
  if (odd !== undefined) throw new Refused(`${JSON.stringify(odd)} is not a range. Use one such as 10.233.64.0/24.`);
  const parsed = ranges.map((range) => ipaddr.parseCIDR(range)).find(([address]) => address.kind() === family.kind);
  return parsed && `${parsed[0].toString()}/${parsed[1]}`;
}

function routeTo(peer: RoutedNode, family: Family): Script[] {
  const range = rangeIn(family, peer.podRanges);
  if (range === undefined) return [];
  const gateway = peer.addresses.find((text) => ipaddr.isValid(text) && ipaddr.parse(text).kind() === family.kind);
  if (gateway === undefined) {
    throw new Refused(
      `The node at ${peer.addresses.join(', ')} has the pod range ${range} and no address of that family. Give it one.`,
    );
  }
  return [sh`route ${family.flag} ${range} ${ipaddr.parse(gateway).toString()}`];
}

function gatewayIn(range: string): string {
  const [network, prefix] = ipaddr.parseCIDR(range);
  const bytes = network.toByteArray();
  return `${ipaddr.fromByteArray(bytes.with(-1, (bytes.at(-1) ?? 0) + 1)).toString()}/${prefix}`;
}

/** For `open_firewall`, each rule with a space after it. */
function masquerading(macvlan: Macvlan): Script {
  const leaving = sh`"-A KEELSON-MASQUERADE -s $3 ! -d $2 -j MASQUERADE --random-fully" `;
  // A neighbour on the macvlan would answer directly, and not from the Service's address.
  const returning = sh`"-A KEELSON-MASQUERADE -s $3 -d $3 -m conntrack --ctstate DNAT -j MASQUERADE --random-fully" `;
  return sh`${macvlan?.masquerade === false ? sh`` : leaving}${macvlan ? returning : sh``}`;
}

function attachGateway(self: RoutedNode, macvlan: Macvlan): Script {
  if (macvlan === undefined) return sh``;
  const addresses = FAMILIES.flatMap((family) => rangeIn(family, self.podRanges) ?? []).map(gatewayIn);
  return sh`gateway=${MACVLAN_GATEWAY}
ip link show "$gateway" &>/dev/null || ip link add "$gateway" link ${macvlan.parent} type macvlan mode bridge || exit 1
# Or it would answer and ask on the wire in the name of the host's other addresses.
echo 1 >"/proc/sys/net/ipv4/conf/$gateway/arp_ignore"
echo 2 >"/proc/sys/net/ipv4/conf/$gateway/arp_announce"
for address in ${addresses}; do ip address replace "$address" dev "$gateway" || status=1; done
ip link set "$gateway" up || status=1
`;
}

function setUp(cluster: ClusterSpec, self: RoutedNode, peers: RoutedNode[], family: Family): Script[] {
  const own = rangeIn(family, self.podRanges);
  if (own === undefined) return [];
  const all = rangeIn(family, cluster.network.podSubnets);
  if (all === undefined) {
    throw new Refused(`The pod range ${own} is of a family that the inventory has no pod subnet for. Add the subnet.`);
  }
  const routes = peers.flatMap((peer) => routeTo(peer, family)).sort((a, b) => (a.source < b.source ? -1 : 1));
  return [sh`open_firewall ${family.iptables} ${all} ${own}`, ...routes, sh`prune ${family.flag}`];
}

function routesScript(cluster: ClusterSpec, self: RoutedNode, peers: RoutedNode[], macvlan: Macvlan): Script {
  return sh`
set -uo pipefail
protocol=${ROUTE_PROTOCOL}
declare -A wanted
# One unreachable peer must not cost the others their routes.
status=0

route() { # family, range, gateway
  wanted[$2]=1
  ip "$1" route replace "$2" via "$3" proto "$protocol" && return
  echo "No route to $2 through $3. The routed network needs all nodes on one segment." >&2
  status=1
}

prune() { # family
  local range
  while read -r range _; do
    [[ -n \${wanted[$range]:-} ]] || ip "$1" route del "$range" proto "$protocol" || status=1
  done < <(ip -o "$1" route show proto "$protocol" 2>/dev/null)
}

# Last in its chain, so that kube-proxy's rules come first.
attach() { # iptables, table, chain, our chain
  "$1" -w -t "$2" -C "$3" -j "$4" 2>/dev/null || "$1" -w -t "$2" -A "$3" -j "$4" || status=1
}

detach() { # iptables, table, chain, our chain
  "$1" -w -t "$2" -S "$4" &>/dev/null || return 0
  while "$1" -w -t "$2" -D "$3" -j "$4" 2>/dev/null; do :; done
  "$1" -w -t "$2" -F "$4" && "$1" -w -t "$2" -X "$4" || status=1
}

# A restore replaces a chain's rules in one step.
open_firewall() { # iptables, the cluster's range, this node's range
  printf '%s\n' \
    '*filter' ':KEELSON-FORWARD - [0:0]' \
    "-A KEELSON-FORWARD -s $2 -j ACCEPT" "-A KEELSON-FORWARD -d $2 -j ACCEPT" COMMIT \
    '*nat' ':KEELSON-MASQUERADE - [0:0]' \
    ${masquerading(macvlan)}COMMIT |
    "$1-restore" -w --noflush || status=1
  attach "$1" filter FORWARD KEELSON-FORWARD
  attach "$1" nat POSTROUTING KEELSON-MASQUERADE
}

if [[ \${1:-} == down ]]; then
  prune -4
  prune -6
  for iptables in iptables ip6tables; do
    detach "$iptables" filter FORWARD KEELSON-FORWARD
    detach "$iptables" nat POSTROUTING KEELSON-MASQUERADE
  done
  ${macvlan ? sh`ip link delete ${MACVLAN_GATEWAY} 2>/dev/null; ` : sh``}exit "$status"
fi

${attachGateway(self, macvlan)}${FAMILIES.flatMap((family) => setUp(cluster, self, peers, family))}
exit "$status"`;
}

/** With `ptp` the host routes every packet, so a pod reaches itself through its Service without a bridge's hairpin. */
function networkList(self: RoutedNode, macvlan: Macvlan): object {
  const families = FAMILIES.filter((family) => rangeIn(family, self.podRanges) !== undefined);
  return {
    cniVersion: '1.0.0',
    name: 'keelson-routed',
    plugins: [
      {
        ...(macvlan
          ? { type: 'macvlan', master: macvlan.parent, mode: 'bridge' }
          : { type: 'ptp', mtu: POD_MTU, ipMasq: false }),
        ipam: {
          type: 'host-local',
          // Leases on disk would leak with each pod that a power cut takes.
          dataDir: '/run/cni/leases',
          ranges: families.map((family) => [{ subnet: rangeIn(family, self.podRanges) }]),
          routes: families.map(({ everywhere }) => ({ dst: everywhere })),
        },
      },
      { type: 'portmap', capabilities: { portMappings: true } },
    ],
  };
}

/** `peers` are the other nodes. One that has no pod range yet gets no route. */
export function routedFiles(
  cluster: ClusterSpec,
  self: RoutedNode,
  peers: RoutedNode[],
  macvlan?: Macvlan,
): HostFile[] {
  if (self.podRanges.length === 0) throw new Error(`The node at ${self.addresses.join(', ')} has no pod range yet.`);
  return [
    ...bootScriptFiles(ROUTES_UNIT, {
      description: 'Routes to the pods of the other nodes',
      path: routesScriptPath(cluster),
      script: routesScript(cluster, self, peers, macvlan),
      order: {
        Wants: 'network-online.target',
        // A firewall replaces the whole rule set as it starts.
        After: 'network-online.target nftables.service iptables.service ip6tables.service netfilter-persistent.service',
      },
    }),
    {
      path: '/etc/cni/net.d/10-keelson-routed.conflist',
      mode: '0644',
      content: `${JSON.stringify(networkList(self, macvlan), null, 2)}\n`,
    },
  ];
}
