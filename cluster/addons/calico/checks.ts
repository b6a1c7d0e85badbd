/** Changes that would break a running Calico are refused, and those that interrupt its traffic are announced. */
import semver from 'semver';
import type { Json } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import { find } from '../objects.ts';
import { listAt } from '../patch.ts';
import { cniConfigIn } from './cni.ts';
import { AGENT, CONFIG, liveContainer, liveData, liveDefault, liveVariable, OPERATORS_AGENT } from './live.ts';
import { imageOf } from './manifests.ts';
import { detectionOf } from './node.ts';
import { covers, livePools, matchPools, type PoolMatch } from './pools.ts';
import type { CalicoInput, Pool } from './settings.ts';

type Finding = Problem | false | undefined;

const error = (message: string, remedy: string): Problem => ({ severity: 'error', message, remedy });
const warning = (message: string, remedy?: string): Problem => ({ severity: 'warning', message, remedy });

const LEAVE_IT = 'Set kube_network_plugin: cni, and Keelson leaves it alone.';

function versionIn(image: Json | undefined): string | undefined {
  return /:v(\d+\.\d+\.\d+)[^:/]*(@.*)?$/.exec(String(image))?.[1];
}

function ownership(input: CalicoInput): Finding[] {
  const { live, installed, settings } = input;
  if (find(live, OPERATORS_AGENT)) return [error("Tigera's operator runs this cluster's Calico.", LEAVE_IT)];
  if (!find(live, AGENT)) return [];
  const datastore = liveData(input, CONFIG, 'etcd_endpoints') === undefined ? 'kdd' : 'etcd';
  if (datastore !== settings.datastore) {
    const message = `Calico keeps its state in ${datastore}, and would start empty in ${settings.datastore}.`;
    return [error(message, `Set calico_datastore: ${datastore}.`)];
  }
  if (installed.includes('calico')) return [];
  return [
    datastore === 'etcd'
      ? error('Calico was installed by other means, and Keelson cannot see its pools in etcd.', LEAVE_IT)
      : warning('Calico was installed by other means. Keelson takes it over, which restarts it on each node in turn.'),
  ];
}

function versions(input: CalicoInput): Finding[] {
  const { settings, installed } = input;
  const [from, to] = [versionIn(liveContainer(input)?.image), versionIn(imageOf(input, 'node'))];
  if (from === undefined || to === undefined || from === to) return [];
  const keep = `Set calico_version: ${from}`;
  if (semver.lt(from, '3.27.0')) {
    return [error(`Calico ${from} is too old to upgrade from.`, 'Upgrade it to 3.27 as it was installed.')];
  }
  if (!settings.pinned && !installed.includes('calico')) {
    return [error(`Calico ${from} runs, and the inventory names no version.`, `${keep}, or ${to} to change it.`)];
  }
  const minors = semver.minor(to) - semver.minor(from);
  return [
    minors < 0 && error(`Calico ${to} would read CRDs and data that ${from} has changed.`, `${keep}, or a later one.`),
    minors > 2 && warning(`Calico goes from ${from} to ${to} in one step.`, 'Read the notes of the releases between.'),
  ];
}

function tunnelOf({ ipipMode, vxlanMode }: Pool): string {
  if (ipipMode !== 'Never') return 'IP-in-IP';
  return vxlanMode === 'Never' ? 'no tunnel' : 'VXLAN';
}

function newPool(input: CalicoInput, { name, cidr }: Pool): Finding[] {
  const { podSubnets } = input.cluster.network;
  const clash = livePools(input).find((one) => covers(one.cidr, cidr) || covers(cidr, one.cidr));
  return [
    clash &&
      error(
        `Calico's pool ${name} (${cidr}) would overlap its pool ${clash.name} (${clash.cidr}).`,
        `Set calico_pool_cidr to ${clash.cidr}, or to a range that is free.`,
      ),
    !podSubnets.some((range) => covers(range, cidr)) &&
      error(
        `Calico's pool ${name} (${cidr}) is outside the range of pods, ${podSubnets.join(' and ')}.`,
        'Correct calico_pool_cidr or calico_pool_cidr_ipv6.',
      ),
  ];
}

function existingPool({ settings }: CalicoInput, { asked, wanted }: PoolMatch, live: Pool): Finding[] {
  const pool = `Calico's pool ${live.name}`;
  if (live.cidr !== wanted.cidr) {
    const remedy = `Keep ${live.cidr}, or add a pool with a new calico_pool_name.`;
    return [error(`${pool} has the range ${live.cidr}, which cannot become ${wanted.cidr}.`, remedy)];
  }
  const retunnel = `${pool} would go from ${tunnelOf(live)} to ${tunnelOf(wanted)}, which cuts traffic between nodes until each has followed.`;
  const byHand = 'Set calico_ipip_mode and calico_vxlan_mode as they were, or patch the pool by hand first.';
  return [
    live.name !== asked.name && warning(`${pool} has the range of ${asked.name}, so it stands in for it.`),
    (asked.blockSize ?? live.blockSize) !== live.blockSize &&
      warning(
        `${pool} keeps its block size of ${live.blockSize}, which cannot become ${asked.blockSize}.`,
        'Correct the inventory, or add a pool with a new name and range.',
      ),
    // What is patched by hand in etcd cannot be seen, so a refusal there could never be lifted.
    tunnelOf(live) !== tunnelOf(wanted) && (settings.datastore === 'kdd' ? error(retunnel, byHand) : warning(retunnel)),
    tunnelOf(live) === tunnelOf(wanted) &&
      (live.ipipMode !== wanted.ipipMode || live.vxlanMode !== wanted.vxlanMode) &&
      warning(`${pool} changes between Always and CrossSubnet, which can drop connections between nodes.`),
    live.natOutgoing !== wanted.natOutgoing &&
      warning(`${pool} ${wanted.natOutgoing ? 'starts' : 'stops'} hiding pods behind their node's address.`),
  ];
}

function interruptions(input: CalicoInput): Finding[] {
  if (!find(input.live, AGENT)) return [];
  const { backend, felix, bgp, cni, mtu, node } = input.settings;
  const config = cniConfigIn(liveData(input, CONFIG, 'cni_network_config'));
  const [plugin] = listAt(config, 'plugins');
  const field = (kind: string, name: string): Json | undefined => at(liveDefault(input, kind), name);
  type Values = [from: Json | undefined, to: Json | undefined];
  const variable = (name: string, wanted: Json | undefined, unset?: Json): Values => [
    liveVariable(input, name) ?? unset,
    node.extraEnvironment[name] ?? wanted,
  ];
  const ofBgp = (name: string, wanted: Json | undefined): Values => [
    backend === 'bird' ? field('BGPConfiguration', name) : undefined,
    wanted,
  ];
  const cut = 'Traffic between nodes is cut until each has followed.';
  const reset = 'BGP sessions are reset, and routes are lost until they are back.';
  const changes: [what: string, ...Values, outcome: string][] = [
    ['backend', liveData(input, CONFIG, 'calico_backend'), backend, cut],
    ['VXLAN port', ...variable('FELIX_VXLANPORT', node.environment.FELIX_VXLANPORT, 4789), cut],
    ['VXLAN id', ...variable('FELIX_VXLANVNI', node.environment.FELIX_VXLANVNI, 4096), cut],
    ['WireGuard', field('FelixConfiguration', 'wireguardEnabled') ?? false, felix.wireguardEnabled, 'Connections can drop.'],
    ['eBPF', field('FelixConfiguration', 'bpfEnabled') ?? false, felix.bpfEnabled, 'Connections drop, and Services are down while they pass between it and kube-proxy.'],
    ['nftables mode', ...variable('FELIX_NFTABLESMODE', node.nftables ? 'Enabled' : 'Disabled', 'Disabled'), 'Connections can drop.'],
    ['way to find IPv4 addresses', ...variable('IP_AUTODETECTION_METHOD', detectionOf(input.settings).ipv4, 'first-found'), 'A node whose address changes is cut off until the others follow.'],
    ['way to find IPv6 addresses', ...variable('IP6_AUTODETECTION_METHOD', detectionOf(input.settings).ipv6, liveVariable(input, 'IP6') && 'first-found'), 'A node whose address changes is cut off until the others follow.'],
    ['AS number', ...ofBgp('asNumber', bgp.asNumber), reset],
    ['BGP port', ...ofBgp('listenPort', bgp.port), reset],
    ['full mesh', ...ofBgp('nodeToNodeMeshEnabled', bgp.mesh), reset],
    ['MTU', liveData(input, CONFIG, 'veth_mtu') ?? plugin?.mtu ?? 0, mtu.pods, 'Running pods keep the old one until they are made anew.'],
    ['network name', config?.name, cni.name, 'The addresses of running pods are not released when they stop.'],
  ]; // prettier-ignore
  const hostLocal = at(plugin, 'ipam', 'type') === 'host-local';
  return [
    plugin !== undefined &&
      hostLocal !== cni.hostLocal &&
      error(
        'Calico would hand out addresses in another way, and so give out some that pods hold.',
        `Set calico_ipam_host_local: ${hostLocal}.`,
      ),
    ...changes
      .filter(([, from, to]) => from !== undefined && to !== undefined && String(from) !== String(to))
      .map(([what, from, to, outcome]) => warning(`Calico's ${what} goes from ${from} to ${to}. ${outcome}`)),
  ];
}

export function check(input: CalicoInput): Problem[] {
  const { settings, version, nodeCount } = input;
  const findings = [
    ...ownership(input),
    ...versions(input),
    ...matchPools(input).flatMap((match) =>
      match.live ? existingPool(input, match, match.live) : newPool(input, match.wanted),
    ),
    ...interruptions(input),
    settings.node.nftables &&
      semver.lt(version, '3.29.0') &&
      error(`Calico ${version} has no nftables mode.`, 'Set calico_version to 3.29.0 or later.'),
    (settings.typha?.replicas ?? 0) > nodeCount &&
      error(`Typha takes a port on its host, so ${nodeCount} nodes cannot run more of it.`, 'Lower typha_replicas.'),
  ];
  return findings.filter((one) => !!one);
}
