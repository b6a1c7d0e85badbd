/** Changes that would break a running Calico are refused, and those that interrupt its traffic are announced. */
import semver from 'semver';
import { versionOfTag } from '../../images.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import { find, refOf } from '../objects.ts';
import { listAt } from '../patch.ts';
import { liveCniConfig } from './cni.ts';
import { interruptions } from './interruptions.ts';
import { ADMIN_POLICIES, AGENT, CONFIG, liveData, nodeRef, OPERATORS_AGENT, agentVersion } from './live.ts';
import { imageOf, isTooNew } from './manifests.ts';
import { covers, livePools, matchPools, type PoolMatch } from './pools.ts';
import { isIpv6, LOCK_TIMEOUT_SECONDS, type CalicoInput, type Pool } from './settings.ts';

type Finding = Problem | false | undefined;

const error = (message: string, remedy: string): Problem => ({ severity: 'error', message, remedy });
const warning = (message: string, remedy?: string): Problem => ({ severity: 'warning', message, remedy });

const LEAVE_IT = 'Set kube_network_plugin: cni, and Keelson leaves it alone.';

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
      : warning(
          'Calico was installed by other means. Keelson takes it over, which restarts it on each node in turn.',
          'First put into the inventory whatever you added to its manifests.',
        ),
  ];
}

function versions(input: CalicoInput): Finding[] {
  const [from, to] = [agentVersion(input.live), versionOfTag(imageOf(input, 'node'))];
  if (from === undefined) return [];
  if (semver.lt(from, '3.27.0') || isTooNew(from)) {
    return [error(`Calico ${from} runs, and Keelson knows only 3.27 to 3.32.`, LEAVE_IT)];
  }
  if (to === undefined) return [];
  const minors = semver.minor(to) - semver.minor(from);
  const dropsPolicies = semver.satisfies(from, '3.29 - 3.31') && semver.gte(to, '3.32.0');
  const policy = input.live.find((one) => ADMIN_POLICIES.some(({ kind }) => kind === one.kind));
  return [
    dropsPolicies &&
      policy &&
      error(
        `Calico ${to} would stop enforcing the ${refOf(policy).kind} ${refOf(policy).name}.`,
        `Keep ${from}, or replace all policies of that kind with Calico's own, and delete them.`,
      ),
    minors < 0 && error(`Calico ${to} would read CRDs and data that ${from} has changed.`, `Use ${from} or later.`),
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
  const beside = livePools(input).find((one) => isIpv6(one) === isIpv6({ cidr }));
  return [
    !clash &&
      beside &&
      warning(
        `Calico gets the pool ${name} (${cidr}) beside ${beside.name} (${beside.cidr}), and new pods draw on both.`,
        'To move pods over, set disabled: true in the old one.',
      ),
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
      error(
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

function addressing(input: CalicoInput): Finding {
  const [plugin] = listAt(liveCniConfig(input), 'plugins');
  const hostLocal = at(plugin, 'ipam', 'type') === 'host-local';
  return (
    plugin !== undefined &&
    hostLocal !== input.settings.cni.hostLocal &&
    error(
      'Calico would hand out addresses in another way, and so give out some that pods hold.',
      `Set calico_ipam_host_local: ${hostLocal}.`,
    )
  );
}

/** `scale` gives the Nodes that join their marks and their peers, which Calico reads only under `kdd`. */
function newcomers({ settings, live }: CalicoInput): Finding {
  if (settings.datastore === 'kdd' || !find(live, AGENT)) return false;
  const node = [
    ...settings.bgp.speakers.filter((one) => one.asNumber ?? one.clusterId),
    ...Object.values(settings.bgp.peers),
  ]
    .map((one) => one.node)
    .find((name) => typeof name === 'string' && !find(live, nodeRef(name)));
  return (
    node !== undefined &&
    warning(
      `Under etcd, a new node such as ${String(node)} gets its peers, local_as and cluster_id only from apply.`,
      'After a scale, run apply.',
    )
  );
}

export function check(input: CalicoInput): Problem[] {
  const { settings, version, nodeCount } = input;
  const findings = [
    ...ownership(input),
    ...versions(input),
    ...matchPools(input).flatMap((match) =>
      match.live ? existingPool(input, match, match.live) : newPool(input, match.wanted),
    ),
    addressing(input),
    newcomers(input),
    ...interruptions(input).map((message) => warning(message)),
    settings.node.nftables &&
      semver.lt(version, '3.29.0') &&
      error(`Calico ${version} has no nftables mode.`, 'Set calico_version to 3.29.0 or later.'),
    settings.node.environment.FELIX_IPTABLESLOCKTIMEOUTSECS !== LOCK_TIMEOUT_SECONDS &&
      semver.gte(version, '3.32.0') &&
      warning(`calico_iptables_lock_timeout_secs has no effect in Calico ${version}.`, 'Remove it.'),
    (settings.typha?.replicas ?? 0) > nodeCount &&
      error(`Typha takes a port on its host, so ${nodeCount} nodes cannot run more of it.`, 'Lower typha_replicas.'),
  ];
  return findings.filter((one) => !!one);
}
