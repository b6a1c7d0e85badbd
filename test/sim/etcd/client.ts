/** What a client can ask of one member, with etcd's own reasons for refusing. */
import type { Host } from '../host.ts';
import { whyDistrusted } from '../kubeadm/pki.ts';
import { connect } from '../network.ts';
import type { Process } from '../process.ts';
import { clusterOf, EtcdError, idOf, inTouch, leaderOf, majorityOf, memberOf, processOf, votersOf } from './cluster.ts';
import type { Cluster, EtcdState, Keyspace, Member, Running } from './cluster.ts';
import { endpointOf } from './daemon.ts';

export { EtcdError, type Member };

/** In PEM. */
export interface EtcdTls {
  ca: string;
  certificate: string;
}

const TIMED_OUT = 'context deadline exceeded';

function refuse(reason: string): never {
  throw new EtcdError(`etcdserver: ${reason}`);
}

/** Hold it only until the next `await`. */
export class Etcd {
  readonly cluster: Cluster;
  readonly version: string;
  readonly #own: Running;

  constructor(own: Running) {
    this.#own = own;
    this.cluster = clusterOf(own);
    this.version = own.process.version;
  }

  get member(): Member {
    return memberOf(this.#own)!;
  }

  get leader(): Member | undefined {
    return leaderOf(this.#own);
  }

  healthy(): boolean {
    return !this.member.isLearner && this.leader !== undefined;
  }

  /** A snapshot needs no quorum. */
  keyspace({ serializable = false } = {}): Keyspace {
    if (this.member.isLearner) refuse('rpc not supported for learner');
    if (!serializable && !this.leader) throw new EtcdError(TIMED_OUT);
    return this.cluster.keyspace;
  }

  members(): Member[] {
    this.keyspace();
    return this.cluster.members.toSorted((a, b) => (BigInt(a.id) < BigInt(b.id) ? -1 : 1));
  }

  add(peerUrl: string, isLearner: boolean): Member {
    const members = this.members();
    const voters = votersOf({ members });
    const started = voters.filter(({ name }) => name !== '');
    if (!isLearner && voters.length > 1 && started.length < majorityOf([...voters, peerUrl]))
      refuse('re-configuration failed due to not enough started members');
    if (this.#steady(voters).length < voters.length) refuse('unhealthy cluster');
    if (members.some(({ peerURLs }) => peerURLs.includes(peerUrl))) refuse('Peer URLs already exists');
    if (isLearner && members.length > voters.length) refuse('too many learner members in cluster');
    const id = idOf(peerUrl, this.cluster.id, ++this.cluster.keyspace.revision);
    const member = { id, name: '', peerURLs: [peerUrl], clientURLs: [], isLearner };
    this.cluster.members.push(member);
    return member;
  }

  promote(id: string): void {
    const member = this.#listed(id);
    if (!member.isLearner) refuse('can only promote a learner member');
    if (inTouch(this.#own, [member]).length === 0)
      refuse('can only promote a learner member which is in sync with leader');
    member.isLearner = false;
  }

  remove(id: string): void {
    const member = this.#listed(id);
    const staying = votersOf(this.cluster).filter((one) => one !== member);
    if (!member.isLearner) {
      if (staying.filter(({ name }) => name !== '').length < majorityOf(staying))
        refuse('re-configuration failed due to not enough started members');
      const isDown = inTouch(this.#own, [member]).length === 0;
      if (!isDown && this.#steady(staying).length < majorityOf(staying)) refuse('unhealthy cluster');
    }
    const leaving = processOf(this.#own.host.world, member);
    this.cluster.members = this.cluster.members.filter((one) => one !== member);
    leaving?.host.kill(leaving.process.pid);
  }

  moveLeader(id: string): void {
    if (this.leader !== this.member) refuse('not leader');
    const heir = inTouch(this.#own, votersOf(this.cluster)).find((one) => one.id === id);
    this.cluster.leader = (heir ?? refuse('bad leader transferee')).id;
  }

  #listed(id: string): Member {
    return this.members().find((one) => one.id === id) ?? refuse('member not found');
  }

  /** etcd counts a peer only once it has been connected for a while. */
  #steady(members: Member[]): Member[] {
    const { world } = this.#own.host;
    const since = (member: Member): number => processOf(world, member)?.process.readyAt ?? Infinity;
    return inTouch(this.#own, members).filter(
      (one) => one === this.member || Math.max(since(one), since(this.member)) + world.lagMs <= Date.now(),
    );
  }
}

function reach(from: Host, url: string, { ca, certificate }: EtcdTls): Etcd | string {
  const endpoint = endpointOf(url);
  const peer = connect(from, endpoint);
  if (typeof peer === 'string')
    return `dial tcp ${endpoint.address}:${endpoint.port}: ${peer === 'refused' ? 'connect: connection refused' : 'i/o timeout'}`;
  const own = { host: peer.host, process: peer.process as Process<EtcdState> };
  if (own.process.program !== 'etcd' || !own.process.state.clientPorts.includes(peer.port)) return 'not a client port';
  const { certificatePath, authorities } = own.process.state.server;
  const flaw = whyDistrusted(own.host.disk.text(certificatePath) ?? '', ca, { name: endpoint.address });
  if (flaw) return `authentication handshake failed: ${flaw}`;
  if (whyDistrusted(certificate, authorities, { usage: 'client' })) return 'remote error: tls: bad certificate';
  return new Etcd(own);
}

/** The first member that is healthy, or else the first that answers. */
export function connectEtcd(from: Host, endpoints: string[], tls: EtcdTls): Etcd {
  const others: (Etcd | string)[] = [];
  for (const url of endpoints) {
    const reached = reach(from, url, tls);
    if (reached instanceof Etcd && (endpoints.length === 1 || reached.healthy())) return reached;
    others.push(reached);
  }
  const answering = others.find((one) => one instanceof Etcd);
  if (answering) return answering;
  throw new EtcdError(`${TIMED_OUT}: ${others.filter((one) => typeof one === 'string').join('; ')}`);
}
