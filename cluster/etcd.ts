import { hostOf } from './endpoints.ts';
import { etcdAuthority, kubeadmPair, loopbackUrl, mainStore, servicePair } from './etcd-layout.ts';
import type { EtcdMember } from './facts.ts';
import type { Peer } from './scope.ts';
import type { ClusterSpec } from './spec.ts';

/** How a host that runs etcd talks to it. */
export interface EtcdAccess {
  endpoint: string;
  ca: string;
  certificate: string;
  key: string;
}

export function etcdAccess(cluster: ClusterSpec, host: Peer, store = mainStore(cluster)): EtcdAccess {
  const stacked = cluster.etcd.deployment === 'stacked';
  const pair = stacked ? kubeadmPair('etcd/healthcheck-client') : servicePair(`admin-${host.name}`);
  return { endpoint: loopbackUrl(host, store), ca: etcdAuthority(cluster).certificate, ...pair };
}

/** Enough of a host to find its member, even if the inventory no longer has it. */
export type MemberHost = Pick<Peer, 'name' | 'nodeName' | 'addresses' | 'accessAddress'>;

/** By address first, since a member has no name until it has started. */
export function memberOf(members: EtcdMember[], host: MemberHost): EtcdMember | undefined {
  const addresses = [...host.addresses, host.accessAddress];
  return (
    members.find(({ peerUrls }) => peerUrls.some((url) => addresses.includes(hostOf(new URL(url).host)))) ??
    members.find(({ name }) => name === host.nodeName)
  );
}

export function majorityOf(count: number): number {
  return Math.floor(count / 2) + 1;
}

function shortfall(voters: EtcdMember[], staying: EtcdMember[], needed: number): string | undefined {
  const healthy = staying.filter((member) => member.healthy).length;
  if (healthy >= needed) return undefined;
  const unwell = staying.filter((member) => !member.healthy).map((member) => member.name || member.id);
  const why = unwell.length > 0 ? ` Not healthy: ${unwell.join(', ')}.` : '';
  return `${healthy} of etcd's ${voters.length} members would be left running, and it needs ${needed}.${why}`;
}

/** Why these members cannot be stopped now, if so. One or two members cannot restart without a pause in any case. */
export function quorumRiskOfStopping(members: EtcdMember[], stopping: EtcdMember[]): string | undefined {
  const voters = members.filter((member) => !member.learner);
  const staying = voters.filter((member) => !stopping.includes(member));
  if (!stopping.some((member) => member.healthy)) return undefined;
  return shortfall(voters, staying, Math.min(majorityOf(voters.length), voters.length - 1));
}

/** Why these members cannot be removed now, if so. */
export function quorumRiskOfRemoving(members: EtcdMember[], leaving: EtcdMember[]): string | undefined {
  const voters = members.filter((member) => !member.learner);
  const staying = voters.filter((member) => !leaving.includes(member));
  return shortfall(voters, staying, majorityOf(staying.length));
}
