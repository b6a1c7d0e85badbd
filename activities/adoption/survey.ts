/** Reads a cluster that Keelson did not build, and plans its adoption. Nothing here writes to a host. */
import { posix } from 'node:path';
import type { Found } from '../../cluster/adoption/found.ts';
import { inheritanceOf, layoutsOf } from '../../cluster/adoption/inherit.ts';
import { isControlPlane, layoutOf } from '../../cluster/adoption/layout.ts';
import { checkAdoption, planAdoption, scopesOf, type AdoptionWork } from '../../cluster/adoption/plan.ts';
import { reached, recordOf } from '../../cluster/facts.ts';
import type { Change } from '../../cluster/plan.ts';
import { REASONS } from '../../cluster/planner/describe.ts';
import { Findings, named } from '../../cluster/planner/findings.ts';
import type { Planned } from '../../cluster/planner/plan.ts';
import { NeedsPerson, Refused, type Problem } from '../../cluster/problem.ts';
import { inheritanceFrom } from '../../inventory/adoption/implied.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, remote, together, type Attempt, type Session } from '../session.ts';
import { Api } from '../api/kubectl.ts';
import { readCluster } from '../api/live-cluster.ts';
import { gather, readingOf, readingSession, type Reading } from '../survey/gather.ts';
import { planWith } from '../survey/plan.ts';
import { compareWithSpec, examine } from './examine.ts';

type Seen = Omit<Reading, 'unbuilt'>;

/** A host with leftovers, among blank ones or beside a cluster of Keelson's own, is for the planner to refuse. */
export function awaitsAdoption({ hosts, spec }: Seen): boolean {
  if (!spec.hosts.some(({ name, selected }) => selected && hosts.get(name)?.state === 'foreign')) return false;
  const all = [...hosts.values()];
  const hasServer = all.some((one) => one.state === 'foreign' && one.manifests['kube-apiserver']);
  return spec.cluster.adopted !== undefined || (hasServer && !all.some(recordOf));
}

/** Until a control plane is adopted, its kubectl is wherever its builder put it. */
export function sessionAmong(session: Session, peers: Session['controlPlanes'], kubectl?: string): Session {
  const binDir = kubectl === undefined ? session.cluster.binDir : posix.dirname(kubectl);
  return { ...session, controlPlanes: peers, cluster: { ...session.cluster, binDir } };
}

function strangerSession(attempt: Attempt, { spec, hosts }: Seen, found: ReadonlyMap<string, Found>): Session {
  const session = readingSession(attempt, spec, hosts);
  if (session.controlPlanes.length > 0) return session;
  const peers = spec.hosts.filter(({ name }) => found.get(name)?.adminEndpoint && found.get(name)?.programs.kubectl);
  if (peers.length === 0) {
    const remedy = 'List the control planes in the inventory. If all are lost, `kubeadm reset` the other hosts.';
    const message =
      'These hosts belong to a cluster that Keelson did not build, and no control plane of it with kubectl answers.';
    const silent = [...hosts].flatMap(([host, one]): Problem[] =>
      one.state === 'unreachable' ? [{ severity: 'error', host, message: one.reason }] : [],
    );
    throw new Refused([{ severity: 'error', message, remedy }, ...silent]);
  }
  return sessionAmong(session, peers, found.get(peers[0]?.name ?? '')?.programs.kubectl?.path);
}

/** The inventory once more, now that it is known what the cluster is. */
async function withInheritance(
  attempt: Attempt,
  secrets: Secrets,
  first: Seen,
  found: ReadonlyMap<string, Found>,
): Promise<Seen> {
  const { hosts, spec } = first;
  let adopted = inheritanceOf(hosts);
  if (adopted === undefined) {
    const session = strangerSession(attempt, first, found);
    if (![...found.values()].some(isControlPlane)) throw new Refused('No host of the inventory runs an API server.');
    const live = await readCluster(new Api(session), false).catch((error: unknown) => {
      throw error instanceof Refused
        ? error
        : new NeedsPerson(`Only a working cluster can be adopted. ${messageOf(error)}`);
    });
    const directAddresses = spec.hosts.flatMap(({ roles, accessAddress }) => (roles.controlPlane ? accessAddress : []));
    const { dialect } = await secrets.inventory();
    adopted = inheritanceFrom({ hosts: [...found.values()], live, directAddresses }, dialect);
  }
  const layouts = new Map([...layoutsOf(hosts), ...[...found].map(([name, one]) => [name, layoutOf(one)] as const)]);
  return readingOf(secrets, hosts, true, adopted, layouts);
}

function asWarning(problem: Problem): Problem {
  if (problem.severity === 'warning') return problem;
  return {
    ...problem,
    severity: 'warning',
    message: `After adoption, \`apply\` will stop at this: ${problem.message}`,
  };
}

function asDisagreement(change: Change): Change {
  return { ...change, reason: change.reason.replace(REASONS.inventory, 'the inventory says otherwise') };
}

/** What `adopt` leaves for `apply`, in a line for each action. */
function disagreements(changes: Change[]): Problem[] {
  const hostsByAction = new Map<string, Set<string>>();
  for (const { action, host } of changes) hostsByAction.set(action, (hostsByAction.get(action) ?? new Set()).add(host));
  return [...hostsByAction].map(([action, hosts]) => ({
    severity: 'warning',
    message: `The inventory and ${named([...hosts])} disagree. Adoption leaves that, and \`apply\` would ${action}.`,
    remedy: 'See `keelson plan`.',
  }));
}

export interface AdoptionSurvey {
  reading: Seen;
  planned: Planned<AdoptionWork>;
}

/** With `preview` the plan goes on to what `apply` would do afterwards. A `pinned` spec already knows the cluster. */
export async function planAdoptionOf(
  attempt: Attempt,
  secrets: Secrets,
  first: Seen,
  { pinned = false, preview = false },
): Promise<AdoptionSurvey> {
  const examined = first.spec.hosts.flatMap((host) => {
    const seen = reached(first.hosts.get(host.name));
    if (seen?.state !== 'foreign') return [];
    return examine(remote(attempt, host), first.spec.cluster.binDir, seen).then((one) => [host.name, one] as const);
  });
  const found = new Map(await together(examined));
  const reading = pinned ? first : await withInheritance(attempt, secrets, first, found);
  const { spec, hosts } = reading;
  const session = strangerSession(attempt, reading, found);
  const { cluster, ...rest } = await gather(session, hosts, false);
  if (cluster === undefined) throw new NeedsPerson('Only a working cluster can be adopted. No API server answers.');

  const stranger = { spec, facts: { ...rest, cluster }, found };
  const findings = new Findings();
  checkAdoption(stranger, findings);
  const fit = findings.verdict === 'ready' ? scopesOf(stranger).hosts.filter(({ host }) => host.selected) : [];
  const compared = fit.map(async (scope) => {
    const { name } = scope.host;
    return [name, await compareWithSpec(remote(attempt, scope.host), scope, found.get(name) as Found)] as const;
  });
  const { changes, work, after } = planAdoption(stranger, new Map(await together(compared)));
  const { verdict, all: problems } = findings;
  if (verdict !== 'ready') {
    const builder: Problem = { severity: 'warning', message: `${spec.cluster.adopted?.builder} built this cluster.` };
    return { reading, planned: { verdict, work, plan: { changes: [], problems: [builder, ...problems] } } };
  }

  const { plan: later } = await planWith(session, secrets, spec, after, { goal: 'apply' });
  const next: Problem = {
    severity: 'warning',
    message: 'Keelson does not manage this cluster yet, and has only read it.',
    remedy: 'Run `keelson adopt`, which restarts nothing. Any other change above is left for `keelson apply`.',
  };
  const plan = preview
    ? {
        ...later,
        changes: [...changes, ...later.changes.map(asDisagreement)],
        problems: [...problems, ...later.problems.map(asWarning), next],
      }
    : { changes, problems: [...problems, ...later.problems.map(asWarning), ...disagreements(later.changes)] };
  return { reading, planned: { verdict, work, plan } };
}
