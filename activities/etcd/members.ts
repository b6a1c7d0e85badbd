/** etcd's membership, through whichever member answers. */
import { storesOf, type EtcdStore } from '../../cluster/etcd-layout.ts';
import {
  etcdAccess,
  memberOf,
  quorumRiskOfRemoving,
  quorumRiskOfStopping,
  type MemberHost,
} from '../../cluster/etcd.ts';
import type { EtcdMember } from '../../cluster/facts.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import type { Peer } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import { firstThat, passes } from '../api/kubectl.ts';
import { notYet, remote, Unhealthy, until, type Session } from '../session.ts';

export function etcdctl(cluster: ClusterSpec, host: Peer, args: string[], store?: EtcdStore): Script {
  const { endpoint, ca, certificate, key } = etcdAccess(cluster, host, store);
  return sh`${`${cluster.binDir}/etcdctl`} --endpoints ${endpoint} --cacert ${ca} --cert ${certificate} --key ${key} ${args}`;
}

interface Listed {
  members: { ID: string; name?: string; peerURLs: string[]; clientURLs?: string[]; isLearner?: boolean }[];
}
type Health = { endpoint: string; health: boolean }[];
type Status = { Endpoint: string; Status: { leader?: string; version: string } }[];

/** Ids are 64-bit numbers, which JSON would round. */
function parseWithIds<T>(json: string | undefined): T | undefined {
  const quoted = json?.trim().replace(/"(ID|leader)":(\d+)/g, '"$1":"$2"');
  return quoted ? (JSON.parse(quoted) as T) : undefined;
}

export function parseMembers(output: string): EtcdMember[] {
  const [list, health, status] = output.split('\0');
  const statuses = parseWithIds<Status>(status) ?? [];
  const healthy = (parseWithIds<Health>(health) ?? []).filter((one) => one.health).map((one) => one.endpoint);
  return (parseWithIds<Listed>(list)?.members ?? []).map(
    ({ ID, name = '', peerURLs, clientURLs = [], isLearner = false }) => ({
      id: BigInt(ID).toString(16),
      name,
      peerUrls: peerURLs,
      clientUrls: clientURLs,
      learner: isLearner,
      healthy: clientURLs.some((url) => healthy.includes(url)),
      leader: statuses.some(({ Status }) => Status.leader === ID),
      version: statuses.find(({ Endpoint }) => clientURLs.includes(Endpoint))?.Status.version,
    }),
  );
}

export function readMembers(session: Session, hosts = session.etcdHosts, store?: EtcdStore): Promise<EtcdMember[]> {
  const ask = async (peer: Peer): Promise<EtcdMember[]> => {
    const run = (...args: string[]): Script =>
      etcdctl(session.cluster, peer, ['--write-out=json', '--dial-timeout=2s', '--command-timeout=3s', ...args], store);
    // The last two fail when any member does, and still report on the others.
    const script = sh`${run('member', 'list')}
printf '\0'; ${run('endpoint', 'health', '--cluster')} || true
printf '\0'; ${run('endpoint', 'status', '--cluster')} || true`;
    return parseMembers(await remote(session, peer).read("list etcd's members", script));
  };
  return firstThat(hosts, ask, 'No etcd member answers.');
}

/** A healthy member has a quorum behind it. One that is cut off would give old data without a word. */
export async function healthyMember(session: Session): Promise<Peer> {
  const members = await readMembers(session);
  return session.etcdHosts.find((peer) => memberOf(members, peer)?.healthy) ?? notYet('No etcd member is healthy.');
}

/** Asked at the moment before these hosts' API servers stop, and `withEtcd` their members too. */
export async function checkQuorum(session: Session, stopping: string[], withEtcd = true): Promise<void> {
  const { cluster, controlPlanes, etcdHosts } = session;
  const leaving = (peer: Peer): boolean => stopping.includes(peer.name);
  await until(session, `the cluster to be able to spare ${stopping.join(' and ')}`, async () => {
    const ready = await Promise.all(
      controlPlanes.map(async (peer) => ((await passes(session, peer, '/readyz')) ? [peer] : [])),
    );
    const serving = ready.flat();
    for (const store of withEtcd ? storesOf(cluster) : []) {
      // With no API server and no member answering there is nothing left to lose, and the change may be the repair.
      const members = await readMembers(session, etcdHosts, store).catch((error: unknown) =>
        serving.length === 0 ? [] : Promise.reject(error as Error),
      );
      const risk = quorumRiskOfStopping(
        members,
        etcdHosts.filter(leaving).flatMap((peer) => memberOf(members, peer) ?? []),
      );
      if (risk) notYet(risk);
    }
    if (controlPlanes.length > 1 && serving.length > 0 && serving.every(leaving))
      notYet('No other API server is ready.');
  }).catch((error: unknown) => {
    // It is not this host that is unhealthy, so there is nothing to put back.
    throw error instanceof Unhealthy ? new NeedsPerson(error.message) : error;
  });
}

/** A leader that is removed leaves the others to notice, and the API stalls until they have. */
async function handOverLead(session: Session, through: Peer, store: EtcdStore, members: EtcdMember[]): Promise<void> {
  const [leader, heir] = [members.find((member) => member.leader), memberOf(members, through)];
  const move = [`--endpoints=${leader?.clientUrls[0]}`, 'move-leader', heir?.id ?? ''];
  // If it fails, the removal only takes longer.
  await remote(session, through).attempt(etcdctl(session.cluster, through, move, store));
}

function isHealthyVoter(member: EtcdMember | undefined): boolean {
  return member?.healthy === true && !member.learner;
}

/** By id, through a survivor, and only if those that stay keep their quorum. */
export async function removeMemberFrom(session: Session, host: MemberHost, store: EtcdStore): Promise<void> {
  const survivors = session.etcdHosts.filter(({ name }) => name !== host.name);
  // etcd refuses for a few seconds after a member has started, and the quorum is counted anew for each try.
  await until(session, `etcd to be able to let ${host.name} go`, async () => {
    const members = await readMembers(session, survivors, store);
    const member = memberOf(members, host);
    if (member === undefined) return;
    const risk = quorumRiskOfRemoving(members, [member]);
    if (risk) notYet(risk);
    const through =
      survivors.find((peer) => isHealthyVoter(memberOf(members, peer))) ?? notYet('No other etcd member is healthy.');
    if (member.leader && member.healthy) await handOverLead(session, through, store, members);
    await remote(session, through).change(
      'remove an etcd member',
      etcdctl(session.cluster, through, ['member', 'remove', member.id], store),
    );
  });
}

/** From the main store last, since that is where a later plan looks for what is left to do. */
export async function removeMember(session: Session, host: MemberHost): Promise<void> {
  for (const store of storesOf(session.cluster).toReversed()) await removeMemberFrom(session, host, store);
}
