/** An etcd cluster. Its members share one copy of the data, so none ever lags behind. */
import { createHash } from 'node:crypto';
import type { Host } from '../host.ts';
import { whyDistrusted } from '../kubeadm/pki.ts';
import { Mishap } from '../mishap.ts';
import type { Process } from '../process.ts';
import { slot } from '../state.ts';
import type { World } from '../world.ts';

export interface Keyspace {
  revision: number;
  /** The API's objects, by kind and then by name. */
  tables: Map<string, Map<string, unknown>>;
}

export interface Member {
  /** A 64-bit number, in decimal. */
  id: string;
  /** Empty until it has started. */
  name: string;
  peerURLs: string[];
  clientURLs: string[];
  isLearner: boolean;
  /** Where it last ran. */
  seat?: { host: string; pid: number };
}

export interface Cluster {
  /** Two clusters that began alike have the same. */
  id: string;
  members: Member[];
  keyspace: Keyspace;
  leader?: string;
  /** The minor that all members have reached. No older program can read its data. */
  minor: number;
}

/** etcd reads its CAs once, and its own certificate for each new connection. */
export interface Identity {
  authorities: string;
  certificatePath: string;
}

export interface EtcdState {
  /** Its place among the world's. */
  cluster: number;
  member: string;
  clientPorts: number[];
  metricsPorts: number[];
  server: Identity;
  peer: Identity;
  /** What it showed its peers when it started. */
  introduced: string;
}

export interface Running {
  host: Host;
  process: Process<EtcdState>;
}

export class EtcdError extends Mishap {}

export const clustersOf = slot('etcd', (): Cluster[] => []);

export function idOf(...parts: (string | number)[]): string {
  return createHash('sha1').update(parts.join(' ')).digest().readBigUInt64BE().toString();
}

export const hexOf = (id: string): string => BigInt(id).toString(16);

export const majorityOf = (voters: unknown[]): number => Math.floor(voters.length / 2) + 1;

export const votersOf = ({ members }: Pick<Cluster, 'members'>): Member[] => members.filter((one) => !one.isLearner);

export function clusterOf({ host, process }: Running): Cluster {
  return clustersOf(host.world)[process.state.cluster]!;
}

export function memberOf(running: Running): Member | undefined {
  return clusterOf(running).members.find(({ id }) => id === running.process.state.member);
}

/** Changes nothing, so an observer may ask at any moment. */
export function processOf(world: World, { id, seat }: Member): Running | undefined {
  const host = seat && world.find(seat.host);
  const process = host?.processes.get(seat?.pid ?? 0) as Process<EtcdState> | undefined;
  const runs = process?.program === 'etcd' && process.state.member === id && process.readyAt <= Date.now();
  return host && runs ? { host, process } : undefined;
}

/** A member that is down may be due to start again. */
function runningOf(world: World, member: Member): Running | undefined {
  if (member.seat && !processOf(world, member)) world.find(member.seat.host)?.tick();
  return processOf(world, member);
}

/** A connection that was made with an earlier certificate may still be open. */
function accepts({ process }: Running, other: Running): boolean {
  const { introduced, peer } = other.process.state;
  const trusts = (certificate = ''): boolean => !whyDistrusted(certificate, process.state.peer.authorities);
  return trusts(introduced) || trusts(other.host.disk.text(peer.certificatePath));
}

/** Those of `members` that this one is connected to, itself among them. */
export function inTouch(own: Running, members: Member[], find = runningOf): Member[] {
  return members.filter((member) => {
    const other = find(own.host.world, member);
    return other && (other.process === own.process || (accepts(own, other) && accepts(other, own)));
  });
}

/** Nobody, without a quorum. */
export function leaderOf(own: Running): Member | undefined {
  const cluster = clusterOf(own);
  const voters = votersOf(cluster);
  const heard = memberOf(own) ? inTouch(own, voters) : [];
  if (heard.length < majorityOf(voters)) return undefined;
  const leader = heard.find(({ id }) => id === cluster.leader) ?? heard[0]!;
  cluster.leader = leader.id;
  return leader;
}
