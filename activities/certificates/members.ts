/** The beginning and the end of each certificate command's survey. */
import { recordOf, RECORD_FORMAT, type Facts, type ReachedHost } from '../../cluster/facts.ts';
import { pin, type PinnedSpec } from '../../cluster/pinned.ts';
import type { Change, Plan } from '../../cluster/plan.ts';
import type { Findings } from '../../cluster/planner/findings.ts';
import { planHash } from '../../cluster/planner/plan.ts';
import { formerHosts } from '../../cluster/planner/removed.ts';
import { runningRelease } from '../../cluster/planner/versions.ts';
import { describeProblem, NeedsPerson, Refused } from '../../cluster/problem.ts';
import type { HostSpec, Release, Spec } from '../../cluster/spec.ts';
import { NO_WORK, type Work } from '../../cluster/work.ts';
import { Api } from '../api/kubectl.ts';
import { readObjects } from '../api/live-cluster.ts';
import { hideInProblem } from '../define.ts';
import { leaseStanding, type LeaseStanding } from '../host/lease.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt, Session } from '../session.ts';
import { orNothing, readingSession, readInventory, readPinned } from '../survey/gather.ts';

/** The variables that decide what is signed, and when. A flaw in any other does not stop a rescue. */
const USED = /\b(keelson_certs_renew_within_days|kube_(ca_)?cert_validity_period|kube_asymmetric_\w+|bin_dir)\b/;

export interface Members {
  sealed: Spec;
  spec: Spec;
  hosts: Facts['hosts'];
  clusterId: string;
  release: Release;
  session: Session;
  answering: { host: HostSpec; seen: ReachedHost }[];
  silent: { host: HostSpec; reason: string }[];
}

export interface Surveyed<T> extends LeaseStanding {
  spec: PinnedSpec;
  plan: Plan;
  /** Who is in the cluster. It asks for nothing to be done. */
  roster: Work & { clusterId: string };
  work: T;
}

/** One that is dead would count against the majority, and one that runs could never show itself healthy. */
async function withoutFormerHosts(attempt: Attempt, spec: Spec, hosts: Facts['hosts']): Promise<Spec> {
  const live = await orNothing(readObjects(new Api(readingSession(attempt, spec, hosts))));
  const former = formerHosts(spec, hosts, live);
  return { ...spec, hosts: spec.hosts.filter((host) => !former.includes(host)) };
}

export async function findMembers(
  attempt: Attempt,
  secrets: Secrets,
  findings: Findings,
  pinned?: PinnedSpec,
  alsoUsed?: RegExp,
): Promise<Members> {
  const {
    sealed,
    spec: listed,
    hosts,
    problems,
  } = await (pinned ? readPinned(attempt, secrets, pinned) : readInventory(attempt, secrets, false));
  const errors = problems.filter(({ severity }) => severity === 'error');
  const fatal = errors.filter(({ message }) => USED.test(message) || alsoUsed?.test(message));
  if (fatal.length > 0) throw new Refused(fatal);
  if (errors.length > 0)
    findings.warn('The inventory has errors that do not matter here.', '`keelson validate` lists them.');

  const spec = await withoutFormerHosts(attempt, listed, hosts);
  const silent = spec.hosts.flatMap((host) => {
    const facts = hosts.get(host.name);
    return facts?.state === 'unreachable' ? [{ host, reason: facts.reason }] : [];
  });
  const answering = spec.hosts.flatMap((host) => {
    const seen = hosts.get(host.name);
    return seen?.state === 'member' ? [{ host, seen }] : [];
  });
  const records = answering.flatMap(({ seen }) => recordOf(seen) ?? []);
  const [clusterId, ...others] = new Set(records.map((record) => record.clusterId));
  if (others.length > 0)
    throw new Refused('The inventory mixes hosts of different clusters. Keep one in an inventory.');
  if (records.some(({ format }) => format > RECORD_FORMAT)) {
    throw new Refused('A newer Keelson manages this cluster. Upgrade Keelson.');
  }
  const session = readingSession(attempt, spec, hosts);
  if (clusterId === undefined || session.controlPlanes.length === 0) {
    const reasons = silent
      .filter(({ host }) => host.roles.controlPlane)
      .map((one) => `${one.host.name}: ${one.reason}`);
    const message = ["No control plane that answers belongs to a cluster of Keelson's.", ...reasons].join('\n');
    throw reasons.length > 0 ? new NeedsPerson(message) : new Refused(message);
  }
  const core = answering.filter(({ host }) => host.roles.controlPlane || host.roles.etcd).map(({ seen }) => seen);
  return { sealed, spec, hosts, clusterId, release: runningRelease(spec.cluster, core), session, answering, silent };
}

export async function conclude<T>(
  { sealed, hosts, clusterId, release, session, answering, silent }: Members,
  secrets: Secrets,
  findings: Findings,
  changes: Change[],
  work: T,
): Promise<Surveyed<T>> {
  if (findings.refusals.length > 0) throw new Refused(findings.refusals);
  const { epoch, conflict } = await leaseStanding(hosts);
  if (findings.blockers.length > 0 && conflict === undefined) {
    throw new NeedsPerson(findings.blockers.map(describeProblem).join('\n'));
  }
  const absent = silent.map(({ host }) => host).filter(({ roles }) => roles.controlPlane);
  const names = (peers: { name: string }[]): string[] => peers.map(({ name }) => name);
  // A reason holds a date, which is a fact.
  const hash = planHash(
    sealed,
    changes.map((change) => ({ ...change, reason: '' })),
  );
  return {
    spec: pin(sealed),
    plan: { hash, changes, problems: findings.warnings.map((one) => hideInProblem(one, secrets)) },
    roster: {
      ...NO_WORK,
      clusterId,
      controlPlanes: names([...session.controlPlanes, ...absent]),
      etcdHosts: names(session.etcdHosts),
      nodes: names(answering.map(({ host }) => host)),
      release,
    },
    work,
    conflict,
    epoch,
  };
}
