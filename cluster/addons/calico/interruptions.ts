/** The settings whose change a running cluster's traffic feels. */
import type { Json } from '../../json.ts';
import { at } from '../../settings.ts';
import { find } from '../objects.ts';
import { listAt } from '../patch.ts';
import { liveCniConfig } from './cni.ts';
import { AGENT, CONFIG, liveData, liveDefault, liveVariable } from './live.ts';
import { detectionOf } from './node.ts';
import type { CalicoInput } from './settings.ts';

const CUT = 'Traffic between nodes is cut until each has followed.';
const DROPS = 'Connections can drop.';
const SERVICES = 'Connections drop, and Services are down while they pass between it and kube-proxy.';
const READDRESSED = 'A node whose address changes is cut off until the others follow.';
const RESET = 'BGP sessions are reset, and routes are lost until they are back.';
const OLD_PODS = 'Running pods keep the old one until they are made anew.';
const LEAK = 'Running pods do not give back their addresses when they stop.';

/** Where either is undefined, there is nothing to compare. */
type Values = [from: Json | undefined, to: Json | undefined];

export function interruptions(input: CalicoInput): string[] {
  if (!find(input.live, AGENT)) return [];
  const { backend, felix, bgp, cni, mtu, node } = input.settings;
  const { ipv4, ipv6 } = detectionOf(input.settings);
  const config = liveCniConfig(input);
  const variable = (
    name: string,
    unset: Json | undefined,
    wanted: Json | undefined = node.environment[name],
  ): Values => [liveVariable(input, name) ?? unset, node.extraEnvironment[name] ?? wanted];
  const ofFelix = (name: string): Values => [at(liveDefault(input, 'FelixConfiguration'), name) ?? false, felix[name]];
  const ofBgp = (name: string, wanted: Json | undefined): Values => [
    backend === 'bird' ? at(liveDefault(input, 'BGPConfiguration'), name) : undefined,
    wanted,
  ];
  const foundIpv6 = liveVariable(input, 'IP6') && 'first-found';
  const podMtu = liveData(input, CONFIG, 'veth_mtu') ?? listAt(config, 'plugins')[0]?.mtu ?? 0;
  const watched: [what: string, ...Values, outcome: string][] = [
    ['backend', liveData(input, CONFIG, 'calico_backend'), backend, CUT],
    ['VXLAN port', ...variable('FELIX_VXLANPORT', 4789), CUT],
    ['VXLAN id', ...variable('FELIX_VXLANVNI', 4096), CUT],
    ['WireGuard', ...ofFelix('wireguardEnabled'), DROPS],
    ['eBPF', ...ofFelix('bpfEnabled'), SERVICES],
    ['nftables mode', ...variable('FELIX_NFTABLESMODE', 'Disabled', node.nftables ? 'Enabled' : 'Disabled'), DROPS],
    ['way to find IPv4 addresses', ...variable('IP_AUTODETECTION_METHOD', 'first-found', ipv4), READDRESSED],
    ['way to find IPv6 addresses', ...variable('IP6_AUTODETECTION_METHOD', foundIpv6, ipv6), READDRESSED],
    ['AS number', ...ofBgp('asNumber', bgp.asNumber), RESET],
    ['BGP port', ...ofBgp('listenPort', bgp.port), RESET],
    ['full mesh', ...ofBgp('nodeToNodeMeshEnabled', bgp.mesh), RESET],
    ['MTU', podMtu, mtu.pods, OLD_PODS],
    ['network name', config?.name, cni.name, LEAK],
  ];
  return watched
    .filter(([, from, to]) => from !== undefined && to !== undefined && String(from) !== String(to))
    .map(([what, from, to, outcome]) => `Calico's ${what} goes from ${String(from)} to ${String(to)}. ${outcome}`);
}
