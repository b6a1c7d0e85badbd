/** One changing operation per cluster, whatever its Temporal server: the hosts themselves say who may change them. */
import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError } from '@temporalio/client';
import { majorityOf } from '../../cluster/etcd.ts';
import { reached, RECORD_FORMAT, type Facts, type LeaseHolder, type LeaseRecord } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { Lease, Peer } from '../../cluster/scope.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { leaseToken, type Remote } from '../remote.ts';
import { messageOf, remote, throughRestart, together, type Session } from '../session.ts';
import { keyScratch, putPrivate } from './files.ts';
import { parseLease } from './observe.ts';

const RACED = 75;

/** A line of a host's log of operations. */
export interface OperationEntry {
  operation: string;
  workflowId: string;
  planHash: string;
  approvedBy: string[];
  outcome: 'done' | 'failed' | 'cancelled';
  started: string;
  ended: string;
}

const READ = sh`cat ${KEELSON.lease} 2>/dev/null || true`;
const LOCK = sh`install -d -m 700 ${KEELSON.state}; exec 9>${`${KEELSON.lease}.lock`}; flock 9`;

/** With no lease no attempt can change the host, so the marks that shut out earlier ones go too. */
function vacant(epoch: number): Script {
  return sh`${[sh`rm -f ${KEELSON.attemptMark}*`, putPrivate(KEELSON.lease, `${epoch}\n`)]}`;
}

/** A workflow that this server has never heard of may be running on another, so it does not count as ended. */
export async function stateOfHolder({ workflowId, runId }: LeaseHolder): Promise<'running' | 'ended' | 'unknown'> {
  try {
    const { status } = await Context.current().client.workflow.getHandle(workflowId, runId).describe();
    return status.name === 'RUNNING' ? 'running' : 'ended';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return 'unknown';
    throw error;
  }
}

/** A host that missed the end of one operation still names it, beside those that name the next. */
async function liveHolder(leases: LeaseRecord[]): Promise<{ holder: LeaseHolder; known: boolean } | undefined> {
  const ownRun = Context.current().info.workflowExecution?.runId;
  const others = new Map(
    leases.flatMap(({ holder }) => (holder && holder.runId !== ownRun ? [[holder.runId, holder]] : [])),
  );
  for (const holder of others.values()) {
    const state = await stateOfHolder(holder);
    if (state !== 'ended') return { holder, known: state === 'running' };
  }
  return undefined;
}

/** Why this workflow cannot have the hosts with these leases, if so. */
async function conflictWith(leases: LeaseRecord[]): Promise<string | undefined> {
  const live = await liveHolder(leases);
  if (live === undefined) return undefined;
  const { operation, workflowId, since } = live.holder;
  const remedy = live.known
    ? 'Wait for it, or cancel it.'
    : 'It is not on this Temporal server. If it is dead, run `keelson unlock`.';
  return `Another operation holds these hosts: ${operation} (workflow ${workflowId}), since ${since}. ${remedy}`;
}

function leasesOn(hosts: Facts['hosts']): LeaseRecord[] {
  return [...hosts.values()].flatMap((seen) => reached(seen)?.lease ?? []);
}

export async function operationInFlight(hosts: Facts['hosts']): Promise<LeaseHolder | undefined> {
  return (await liveHolder(leasesOn(hosts)))?.holder;
}

/** What a plan knows of the leases on the hosts that it was made from. */
export interface LeaseStanding {
  /** The highest on any host. If a lease gets the next one, nobody has changed the cluster since. */
  epoch: number;
  /** Names the operation that holds the hosts, if another does. */
  conflict?: string;
}

export async function leaseStanding(hosts: Facts['hosts']): Promise<LeaseStanding> {
  const leases = leasesOn(hosts);
  const epoch = leases.reduce((highest, lease) => Math.max(highest, lease.epoch), 0);
  return { epoch, conflict: await conflictWith(leases) };
}

async function claim(host: Remote, before: string, content: string): Promise<void> {
  const { code, stderr } = await host.ask(sh`${LOCK}
[[ $(${READ}) == ${before.trimEnd()} ]] || exit ${RACED}
${putPrivate(KEELSON.lease, content)}`);
  // The retry reads the lease again, and names whoever won.
  if (code !== 0)
    throw new Error(`${host.name}: could not take the lease. ${code === RACED ? 'It changed meanwhile.' : stderr}`);
}

function giveUp(host: Remote, lease: Lease, before: Script = sh``): Promise<string> {
  return host.read(
    'release the lease',
    sh`${LOCK}
[[ $(head -n 1 ${KEELSON.lease} 2>/dev/null) == *${` ${lease.runId}`} ]] || exit 0
${before}
${vacant(lease.epoch)}`,
  );
}

function distinct(peers: Peer[]): Peer[] {
  return [...new Map(peers.map((peer) => [peer.name, peer])).values()];
}

/**
 * Takes the lease on each of `hosts`, and on every control plane and etcd host that answers. Most control planes must,
 * unless `anyNumber`.
 */
export async function takeLease(session: Session, hosts: Peer[], anyNumber = false): Promise<Lease> {
  const { workflowExecution, workflowType } = Context.current().info;
  const { workflowId = '', runId = '' } = workflowExecution ?? {};
  const controlPlanes = session.controlPlanes.toSorted((a, b) => a.accessAddress.localeCompare(b.accessAddress));
  const isControlPlane = (peer: Peer): boolean => controlPlanes.some(({ name }) => name === peer.name);
  const needed = new Set(hosts.map((peer) => peer.name));
  const silent: string[] = [];
  const answers = await together(
    [...controlPlanes, ...distinct([...session.etcdHosts, ...hosts]).filter((peer) => !isControlPlane(peer))].map(
      async (peer) => {
        const host = remote(session, peer);
        try {
          return [{ host, text: await host.read('read the lease', READ) }];
        } catch (error) {
          if (needed.has(peer.name)) throw error;
          if (isControlPlane(peer)) silent.push(messageOf(error));
          return [];
        }
      },
    ),
  );
  const found = answers.flat();
  if (!anyNumber && controlPlanes.length - silent.length < majorityOf(controlPlanes.length)) {
    throw new NeedsPerson(`Most control planes must answer before anything changes.\n${silent.join('\n')}`);
  }

  const records = found.map(({ text }) => parseLease(text));
  // Every attempt arrives at one epoch, so that one which runs on beside its retry cannot outbid it.
  const bids = records.map(({ epoch, holder }) => (holder?.runId === runId ? epoch : epoch + 1));
  const lease = { epoch: bids.reduce((highest, bid) => Math.max(highest, bid), 1), runId };
  const conflict = await conflictWith(records);
  if (conflict !== undefined) {
    await Promise.allSettled(found.map(({ host }) => giveUp(host, lease)));
    throw new Refused(conflict);
  }
  const holder: LeaseHolder = { operation: workflowType ?? '', workflowId, runId, since: new Date().toISOString() };
  const content = `${leaseToken(lease)}\n${JSON.stringify(holder)}\n`;
  // In one order for everyone, so that of two that start together, one wins.
  for (const { host, text } of found.filter(({ host }) => isControlPlane(host.peer))) await claim(host, text, content);
  await together(
    found.filter(({ host }) => !isControlPlane(host.peer)).map(({ host, text }) => claim(host, text, content)),
  );
  return lease;
}

/** A host that does not answer keeps a lease whose workflow has ended, which the next operation takes over. */
export async function releaseLease(session: Session, hosts: Peer[], entry: OperationEntry): Promise<void> {
  const { lease } = session;
  if (lease === undefined) return;
  const line = JSON.stringify({ format: RECORD_FORMAT, ...entry });
  const spent = [KEELSON.checkpoint, ...(session.cluster.downloadOptions.keepOnHosts ? [] : [KEELSON.downloads])];
  // A retry that finds Helm's work done does not look for its job.
  const tidy = entry.outcome === 'done' ? sh`rm -rf ${spent} ${KEELSON.jobs}/helm-* /run/keelson-helm-*` : sh``;
  const once = sh`grep -qsxF ${line} ${KEELSON.log} || printf '%s\n' ${line} >>${KEELSON.log}`;
  const farewell = sh`${[tidy, sh`rm -rf ${KEELSON.jobs}/hook-* ${keyScratch(session.cluster.certDir)}; ${once}`]}`;
  const all = distinct([...session.controlPlanes, ...session.etcdHosts, ...hosts]);
  await Promise.allSettled(
    all.map((peer) => throughRestart(session, () => giveUp(remote(session, peer), lease, farewell))),
  );
}

/** Raises the epoch, so that the old holder can change nothing if it comes back. */
export function breakLease(host: Remote, epoch: number): Promise<string> {
  return host.read('break the lease', sh`${[LOCK, vacant(epoch + 1)]}`);
}
