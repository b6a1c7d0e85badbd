/** Makes a host a member of an etcd that runs as a service. One host at a time: etcd takes a single learner. */
import { etcdService } from '../../cluster/components.ts';
import { memberName, peerUrl, storesOf, type EtcdStore } from '../../cluster/etcd-layout.ts';
import { memberOf } from '../../cluster/etcd.ts';
import type { EtcdMember } from '../../cluster/facts.ts';
import { Refused } from '../../cluster/problem.ts';
import { joinFile, joinFilePath } from '../../cluster/render/etcd.ts';
import { isNode, type Peer } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { converge, restartUnit } from '../host/converge.ts';
import { put, recordState, settle } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { tail } from '../remote.ts';
import { here, notYet, remote, together, until, type NodeSession, type Session } from '../session.ts';
import { createAuthority, fetchServiceCertificates, reissueServiceCertificates } from './authority.ts';
import { setDataAside } from './data.ts';
import { etcdctl, readMembers, removeMember, removeMemberFrom } from './members.ts';
import { notUpYet, unitOf, waitForMember } from './service.ts';

function othersOf({ etcdHosts, host }: NodeSession): Peer[] {
  return etcdHosts.filter(({ name }) => name !== host.name);
}

/** Those of the paths that exist. A host that does not answer is an error: unreachable is not empty. */
async function existing(session: Session, peer: Peer, ...paths: string[]): Promise<string[]> {
  const script = sh`for path in ${paths}; do if [[ -e $path ]]; then echo "$path"; fi; done`;
  return (await remote(session, peer).read("look for etcd's data", script)).split('\n').filter(Boolean);
}

async function holdsData(session: Session, peer: Peer): Promise<boolean> {
  return (await existing(session, peer, `${session.cluster.etcd.dataDir}/member`)).length > 0;
}

async function hasJoined(session: NodeSession, store: EtcdStore): Promise<boolean> {
  const data = `${store.dataDir}/member`;
  return (await existing(session, session.host, data, joinFilePath(store))).join() === data;
}

async function startAmong(session: NodeSession, store: EtcdStore, others: EtcdMember[]): Promise<void> {
  const { cluster, host, clusterId } = session;
  const members = [
    ...others.flatMap(({ name, peerUrls }) => peerUrls.map((url) => `${name}=${url}`)),
    `${memberName(host, store)}=${peerUrl(cluster, host, store)}`,
  ];
  await here(session).change(
    `configure ${store.name}`,
    sh`install -d -m 700 ${store.dataDir}; ${put(joinFile(store, clusterId, members))}`,
  );
  await restartUnit(session, unitOf(store));
}

/** Gives the members with this host among them, and a host through which they can be changed. */
function addLearner(session: NodeSession, store: EtcdStore): Promise<{ members: EtcdMember[]; through: Peer }> {
  const { cluster, host } = session;
  const others = othersOf(session);
  // etcd refuses until every member has been connected for a few seconds.
  return until(session, `${store.name} to take ${host.name} as a learner`, async () => {
    const members = await readMembers(session, others, store);
    const through = others.find((peer) => memberOf(members, peer)?.healthy) ?? notYet('No member is healthy.');
    if (memberOf(members, host)) return { members, through };
    const down = members.filter(({ healthy }) => !healthy).map(({ name, id }) => name || id);
    if (down.length > 0)
      notYet(`It takes none while ${down.join(', ')} is down. Mend that, or use \`keelson remove\`.`);
    const add = ['member', 'add', memberName(host, store), '--learner', `--peer-urls=${peerUrl(cluster, host, store)}`];
    await remote(session, through).change('add an etcd member', etcdctl(cluster, through, add, store));
    return notYet('It has just been added.');
  });
}

/** A learner has no vote, so one that never starts costs the quorum nothing. */
async function joinAsLearner(session: NodeSession, store: EtcdStore): Promise<void> {
  const { cluster, host } = session;
  const earlier = memberOf(await readMembers(session, othersOf(session), store), host);
  if (earlier?.healthy && !earlier.learner && (await holdsData(session, host))) return;
  // The member goes before its etcd stops: a cluster of two that loses one can remove nobody.
  await removeMemberFrom(session, host, store);
  await here(session).change(
    'clear an unfinished join',
    sh`systemctl daemon-reload; systemctl stop ${unitOf(store)}; ${setDataAside(store.dataDir)}`,
  );

  const { members, through } = await addLearner(session, store);
  const learner = memberOf(members, host);
  await startAmong(
    session,
    store,
    members.filter((member) => member !== learner),
  );
  const promote = etcdctl(cluster, through, ['member', 'promote', learner?.id ?? ''], store);
  await until(session, `${store.name} on ${host.name} to catch up`, async () => {
    const { code, stderr } = await remote(session, through).attempt(promote);
    // That is what etcd says of a member that votes already.
    if (code !== 0 && !stderr.trimEnd().endsWith('can only promote a learner member'))
      await notUpYet(session, store, tail(stderr, 1));
  });
}

/** With `mayBegin`, it begins a new etcd if no other host holds one. */
export async function joinEtcd(session: NodeSession, mayBegin: boolean): Promise<void> {
  const host = here(session);
  const seen = await observe(session);
  if (seen.state === 'member') return;
  if (seen.state === 'foreign')
    throw new Refused(`${host.name} has joined a cluster since the plan was made. Plan again.`);
  if (seen.state === 'blank') await host.change('record the join', recordState(session, 'joining'));

  const stores = storesOf(session.cluster);
  const joined = await together(stores.map((store) => hasJoined(session, store)));
  const begins =
    mayBegin && !(await together(othersOf(session).map((peer) => holdsData(session, peer)))).includes(true);
  if (!joined.includes(true)) {
    if (begins) await createAuthority(session);
    await (begins ? reissueServiceCertificates(session) : fetchServiceCertificates(session));
  }
  const changed = await converge(session, etcdService(session), seen);
  for (const [index, store] of stores.entries()) {
    if (seen.activeUnits.includes(store.name) ? changed : joined[index]) await restartUnit(session, unitOf(store));
  }
  // Before any store joins, or a retry would restart a voter that a cluster of two cannot do without.
  await host.change('note the restart', settle('etcd'));
  for (const [index, store] of stores.entries()) {
    if (!joined[index]) await (begins ? startAmong(session, store, []) : joinAsLearner(session, store));
    await waitForMember(session, store);
    await host.change('end the join', sh`rm -f ${joinFilePath(store)}; sync /etc`);
  }
  if (!isNode(session.host)) await host.change('record the join', recordState(session, 'member'));
}

/** Before etcd begins, so that a later plan can tell an unfinished install from a cluster that lost its control planes. */
export async function claimFirstControlPlane(session: NodeSession): Promise<void> {
  if ((await observe(session)).state !== 'blank') return;
  await here(session).change('record the install', recordState(session, 'initialising'));
}

/** etcd takes no new member while another is down, so when several hosts were wiped, all their members go first. */
export async function forgetWipedMembers(session: Session, hosts: Peer[]): Promise<void> {
  for (const host of hosts) if (!(await holdsData(session, host))) await removeMember(session, host);
}

/** What a control plane needs to reach an etcd on other hosts. */
export async function trustEtcd(session: NodeSession): Promise<void> {
  const { controlPlane, etcd } = session.host.roles;
  if (session.cluster.etcd.deployment === 'host' && controlPlane && !etcd) await fetchServiceCertificates(session);
}
