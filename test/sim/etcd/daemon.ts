/** etcd's process: how it finds its cluster when it starts, and what it says over HTTP. */
import { hostPathOf, requiredFile, requirePair } from '../api/container.ts';
import type { Host } from '../host.ts';
import { flagOf } from '../kubeadm/flags.ts';
import { minorOf } from '../kubeadm/run.ts';
import { connect } from '../network.ts';
import { Crash, type Daemon, type Endpoint, type Process } from '../process.ts';
import { NotSimulated } from '../program.ts';
import { clusterOf, clustersOf, hexOf, leaderOf, memberOf, processOf } from './cluster.ts';
import type { Cluster, EtcdState, Identity, Keyspace, Member } from './cluster.ts';
import { databasePath, founders, keyspaceIn, readDatabase, writeDatabase } from './data.ts';

type Settings = (name: string) => string | undefined;
type Seat = Pick<EtcdState, 'cluster' | 'member'>;

const REMOVED = 'the member has been permanently removed from the cluster';

export function endpointOf(url: string): Endpoint {
  const { hostname, port, protocol } = new URL(url.includes('://') ? url : `https://${url}`);
  return { address: hostname.replace(/[[\]]/g, ''), port: Number(port || (protocol === 'http:' ? 80 : 443)) };
}

function crash(message: string): never {
  throw new Crash(message);
}

/** Founders meet in a cluster that still waits for them. */
function found(host: Host, begun: Pick<Cluster, 'id' | 'members'>, member: string, keyspace: () => Keyspace): Seat {
  const clusters = clustersOf(host.world);
  const index = clusters.findLastIndex(({ id }) => id === begun.id);
  const known = clusters[index]?.members ?? [];
  if (known.some(({ id, seat }) => id === member && !seat)) return { cluster: index, member };
  if (known.some((one) => one.id !== member && processOf(host.world, one)) && begun.members.length > 1)
    crash(`member ${hexOf(member)} has already been bootstrapped`);
  return {
    cluster: clusters.push({ id: begun.id, members: begun.members, keyspace: keyspace(), minor: 0 }) - 1,
    member,
  };
}

/** As a member that was added: a peer must know of exactly those that this one was told of. */
function join(host: Host, listed: Member[], own: Member): Seat {
  const peers = listed.filter((one) => one !== own).map(({ peerURLs }) => connect(host, endpointOf(peerURLs[0]!)));
  const peer = peers.find((one) => typeof one !== 'string') ?? crash('cannot fetch cluster info from peer urls');
  const { cluster } = peer.process.state as EtcdState;
  const { members } = clustersOf(host.world)[cluster]!;
  const urls = (some: Member[]): string => String(some.flatMap(({ peerURLs }) => peerURLs).sort());
  if (members.length !== listed.length) crash('error validating peerURLs: member count is unequal');
  if (urls(members) !== urls(listed)) crash('error validating peerURLs: PeerURLs: no match found');
  const member = members.find(({ peerURLs }) => peerURLs[0] === own.peerURLs[0])!;
  if (member.seat) crash('tocommit is out of range [lastIndex(0)]. Was the raft log corrupted, truncated, or lost?');
  return { cluster, member: member.id };
}

function takeSeat(host: Host, setting: Settings, dataDir: string): Seat {
  const database = readDatabase(host.disk, dataDir);
  if (database && 'cluster' in database) return database;
  if (database) return found(host, database, database.member, () => keyspaceIn(database.snapshot)!);
  const [name = 'default', url] = [setting('name'), setting('initial-advertise-peer-urls')];
  const begun = founders(setting('initial-cluster') ?? `${name}=${url}`, setting('initial-cluster-token'));
  const own =
    begun.members.find((one) => one.name === name) ??
    crash(`couldn't find local name "${name}" in the initial cluster configuration`);
  if (setting('initial-cluster-state') === 'existing') return join(host, begun.members, own);
  return found(host, begun, own.id, () => ({ revision: 1, tables: new Map() }));
}

function identityOf(host: Host, process: Process, setting: Settings, prefix: string): Identity {
  requirePair(host, process, setting(`${prefix}cert-file`), setting(`${prefix}key-file`));
  const authorities = requiredFile(host, process, setting(`${prefix}trusted-ca-file`));
  return { authorities, certificatePath: hostPathOf(process, setting(`${prefix}cert-file`)!) };
}

function start(host: Host, process: Process<EtcdState>): void {
  const setting: Settings = (name) =>
    flagOf(process, name) ?? process.env[`ETCD_${name.toUpperCase().replaceAll('-', '_')}`];
  const portsOf = (kind: string): number[] =>
    (setting(`listen-${kind}-urls`)?.split(',') ?? []).map((url) => endpointOf(url).port);
  const [server, peer] = [identityOf(host, process, setting, ''), identityOf(host, process, setting, 'peer-')];
  const [clientPorts, metricsPorts] = [portsOf('client'), portsOf('metrics')];
  process.ports = [...new Set([...clientPorts, ...portsOf('peer'), ...metricsPorts])];
  const taken = [...host.processes.values()].flatMap(({ ports }) => ports).find((one) => process.ports.includes(one));
  if (taken) crash(`listen tcp :${taken}: bind: address already in use`);

  const dataDir = hostPathOf(process, setting('data-dir') ?? '/default.etcd');
  const { cluster: index, member: id } = takeSeat(host, setting, dataDir);
  const cluster = clustersOf(host.world)[index]!;
  const member = cluster.members.find((one) => one.id === id) ?? crash(REMOVED);
  if (minorOf(process.version) < cluster.minor) crash('invalid downgrade; server version is lower than the cluster');
  writeDatabase(host.disk, dataDir, { cluster: index, member: id });
  process.locks = [databasePath(dataDir)];
  const introduced = host.disk.text(peer.certificatePath)!;
  process.state = { cluster: index, member: id, clientPorts, metricsPorts, server, peer, introduced };
  member.name = setting('name') ?? 'default';
  member.clientURLs = setting('advertise-client-urls')?.split(',') ?? [];
  member.seat = { host: host.name, pid: process.pid };
}

export const etcd: Daemon<EtcdState> = {
  start,

  tick(host, process) {
    if (!memberOf({ host, process })) crash(REMOVED);
    const cluster = clusterOf({ host, process });
    if (minorOf(process.version) === cluster.minor) return;
    const minors = cluster.members.map((one) => minorOf(processOf(host.world, one)?.process.version ?? '3.0'));
    cluster.minor = Math.max(cluster.minor, Math.min(...minors));
  },

  serve(host, process, { path }) {
    const [route] = path.split('?');
    if (!['/livez', '/readyz', '/health'].includes(route!)) throw new NotSimulated(`etcd's ${path}`);
    const own = { host, process };
    const isLocal = route === '/livez' || path.includes('serializable=true');
    const healthy = isLocal || (leaderOf(own) !== undefined && !memberOf(own)?.isLearner);
    const body = route === '/health' ? `{"health":"${healthy}","reason":""}` : healthy ? 'ok\n' : 'not ready\n';
    return { status: healthy ? 200 : 503, body };
  },
};
