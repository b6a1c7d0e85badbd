import { inherit, inheritanceOf, layoutsOf } from '../../cluster/adoption/inherit.ts';
import { missedRestore } from '../../cluster/backup/missed.ts';
import { reached, recordedClusterId, recordOf, type Facts, type HostFacts } from '../../cluster/facts.ts';
import { unpin, type PinnedSpec } from '../../cluster/pinned.ts';
import { NeedsPerson, Refused, type Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import { Api } from '../api/kubectl.ts';
import { readCluster } from '../api/live-cluster.ts';
import { readScheduleFacts } from '../certificates/automatic.ts';
import { readMembers } from '../etcd/members.ts';
import { observe } from '../host/observe.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, type Attempt, type Session } from '../session.ts';
import { reconnecting } from '../ssh/shell.ts';

/** An inventory, read in the light of its hosts. */
export interface Reading {
  /** With its secrets sealed, for the history. */
  sealed: Spec;
  spec: Spec;
  hosts: Facts['hosts'];
  problems: Problem[];
  /** What the inventory asks for and Keelson does not have. */
  unbuilt: Problem[];
}

export async function observeAll(attempt: Attempt, { cluster, hosts }: Spec): Promise<Facts['hosts']> {
  const facts = hosts.map(async (host): Promise<[string, HostFacts]> => {
    try {
      return [host.name, await reconnecting(() => observe({ ...attempt, cluster, host }))];
    } catch (error) {
      if (attempt.signal.aborted || error instanceof Refused) throw error;
      const reason = messageOf(error).replace(`${host.name}: `, '');
      return [host.name, { state: 'unreachable', reason, lasting: error instanceof NeedsPerson }];
    }
  });
  return new Map(await Promise.all(facts));
}

/** Templates and default addresses depend on facts, so the inventory is evaluated before and after hosts are asked. */
export async function readInventory(
  attempt: Attempt,
  secrets: Secrets,
  strict: boolean,
  asked: (host: HostSpec) => boolean = () => true,
): Promise<Reading> {
  const inventory = await secrets.inventory();
  const first = inventory.spec();
  if (strict) refuseErrors([...first.problems, ...first.unbuilt.map(asError)]);
  const hosts = await observeAll(
    attempt,
    await secrets.unseal({ ...first.spec, hosts: first.spec.hosts.filter(asked) }),
  );
  return readingOf(secrets, hosts, strict);
}

/** The inventory, for hosts that have answered. Those that await adoption have no records yet to say what they are. */
export async function readingOf(
  secrets: Secrets,
  hosts: Facts['hosts'],
  strict: boolean,
  adopted = inheritanceOf(hosts),
  layouts = layoutsOf(hosts),
): Promise<Reading> {
  const machines = [...hosts].flatMap(([name, facts]) =>
    facts.state === 'unreachable' ? [] : [[name, facts.machine] as const],
  );
  const { spec, problems, unbuilt } = (await secrets.inventory()).spec(new Map(machines), adopted?.variables);
  const sealed = adopted ? inherit(spec, adopted, layouts) : spec;
  // A default that a cluster of others' does not have is no fault of its inventory.
  const awaitsAdoption =
    !adopted &&
    spec.hosts.some(({ name, selected }) => selected && hosts.get(name)?.state === 'foreign') &&
    ![...hosts.values()].some(recordOf);
  if (strict && !awaitsAdoption) refuseErrors([...problems, ...unbuilt.map(asError)]);
  return { sealed, spec: await secrets.unseal(sealed), hosts, problems, unbuilt };
}

export async function readPinned(
  attempt: Attempt,
  secrets: Secrets,
  pinned: PinnedSpec,
): Promise<Omit<Reading, 'unbuilt'>> {
  const sealed = unpin(pinned);
  const spec = await secrets.unseal(sealed);
  return { sealed, spec, hosts: await observeAll(attempt, spec), problems: [] };
}

/** An inventory to read, or the spec that an earlier survey pinned. */
export type SurveySource = InventoryRequest | PinnedSpec;

export function isPinned(source: SurveySource): source is PinnedSpec {
  return 'profiles' in source;
}

export function originOf(source: SurveySource): InventoryRequest {
  return isPinned(source) ? source.cluster.origin : source;
}

function asError(problem: Problem): Problem {
  return { ...problem, severity: 'error' };
}

function refuseErrors(problems: Problem[]): void {
  const errors = problems.filter(({ severity }) => severity === 'error');
  if (errors.length > 0) throw new Refused(errors);
}

/** A session that can only read, through the members that answered. */
export function readingSession(attempt: Attempt, spec: Spec, hosts: Facts['hosts']): Session {
  const stale = missedRestore(spec.hosts, hosts);
  const members = (role: keyof HostSpec['roles']): HostSpec[] =>
    spec.hosts.filter(
      (host) => host.roles[role] && reached(hosts.get(host.name))?.state === 'member' && !stale.includes(host),
    );
  return {
    ...attempt,
    cluster: spec.cluster,
    clusterId: '',
    controlPlanes: members('controlPlane'),
    etcdHosts: members('etcd'),
  };
}

/** An API or an etcd that does not answer is a fact like any other. */
export function orNothing<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error: unknown) => (error instanceof Refused ? Promise.reject(error) : undefined));
}

export async function gather(
  session: Session,
  hosts: Facts['hosts'],
  withEtcd: boolean,
  api = new Api(session),
): Promise<Facts> {
  const clusterId = recordedClusterId(hosts);
  const [cluster, etcd, renewalSchedule] = await Promise.all([
    orNothing(readCluster(api, session.cluster.certificates.approveKubeletServing)),
    withEtcd ? orNothing(readMembers(session)) : undefined,
    orNothing(readScheduleFacts(session.cluster, clusterId)),
  ]);
  return { hosts, cluster, etcd, renewalSchedule };
}
