/** Adds add-ons and tools to a plan. They depend on the release and the members that the rest of it ends with. */
import type { AddonTerms } from '../../cluster/addons/plan.ts';
import type { AddonRecord } from '../../cluster/addons/record.ts';
import { moduleOf, type AddonsSpec } from '../../cluster/addons/table.ts';
import { toolChanges } from '../../cluster/addons/tools.ts';
import { reached, type Facts } from '../../cluster/facts.ts';
import type { Change } from '../../cluster/plan.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import type { Planned, PlanOptions } from '../../cluster/planner/plan.ts';
import { turnsOf } from '../../cluster/planner/rollout.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import type { Work } from '../../cluster/work.ts';
import { readRecords } from '../addons/objects.ts';
import { NotAtHand, surveyAddons } from '../addons/read.ts';
import { siteOf } from '../addons/ssh-site.ts';
import type { Site } from '../addons/site.ts';
import type { Secrets } from '../secrets.ts';
import { messageOf, type Session } from '../session.ts';

export interface Planning {
  session: Session;
  secrets: Secrets;
  spec: Spec;
  facts: Facts;
  /** Read beside the facts, to spare a round trip. Undefined if that failed. */
  records?: AddonRecord[];
  /** For `status`, which must not wait for a mirror. */
  offline?: boolean;
}

function termsOf({ hosts }: Spec, work: Work, goal: PlanOptions['goal']): AddonTerms {
  const newcomers = new Set([work.init, ...work.joins]);
  const attended = new Set([...newcomers, ...work.attending]);
  return {
    joining: hosts.filter(({ name }) => newcomers.has(name)).map(({ nodeName }) => nodeName),
    upgrading: turnsOf(work.stages).some(({ upgrade }) => upgrade),
    onlyForJoins: goal === 'scale' || !work.controlPlanes.some((name) => attended.has(name)),
    partial: !work.nodes.every((name) => attended.has(name)),
  };
}

/** kube-proxy goes with the cluster's own objects, and only a plain `apply` gets the network ready for that first. */
function checkHandover({ wanted }: AddonsSpec, terms: AddonTerms, findings: Findings): void {
  const isPlain = !terms.onlyForJoins && !terms.upgrading && terms.joining.length === 0;
  if (isPlain || !wanted.some((addon) => moduleOf(addon).phase === 'network')) return;
  findings.refuse(
    'This would remove kube-proxy before the network has taken over its work.',
    'Run `keelson apply` for that change alone first, with no new hosts, no upgrade and no --limit.',
  );
}

function withoutDownloads(site: Site): Site {
  return {
    ...site,
    fetch: (source) => (source.url.startsWith('file:') ? site.fetch(source) : Promise.reject(new NotAtHand())),
  };
}

export async function withAddons(
  { session, secrets, spec, facts, records, offline }: Planning,
  planned: Planned,
  { goal }: PlanOptions,
): Promise<Planned> {
  const { plan, work } = planned;
  const { cluster, addons } = spec;
  // A plan that is blocked is still shown, and should be whole.
  const shown = planned.verdict === 'ready' || (facts.cluster && (offline || planned.verdict === 'blocked'));
  if (addons === undefined || !shown) return planned;
  const hosts = (names: (string | undefined)[]): HostSpec[] => spec.hosts.filter(({ name }) => names.includes(name));
  const release = work.stages.at(-1)?.release ?? work.release;
  const peers = { controlPlanes: hosts(work.controlPlanes), etcdHosts: hosts(work.etcdHosts) };

  const tools = hosts([work.init, ...work.joins, ...(goal === 'scale' ? [] : work.attending)]).flatMap(
    (host): Change[] => {
      const seen = reached(facts.hosts.get(host.name));
      return seen ? toolChanges({ cluster, ...peers, clusterId: '', host, release }, addons.tools, seen) : [];
    },
  );

  const findings = new Findings();
  const site = siteOf(session, addons, secrets, hosts([work.init])[0]);
  const around = { cluster, ...peers, kubernetes: release.kubernetes, nodeCount: work.nodes.length };
  const terms = termsOf(spec, work, goal);
  if (terms.onlyForJoins && goal !== 'scale' && addons.wanted.length + (records?.length ?? 0) > 0) {
    findings.warn('Add-ons stay as they are, since no control plane takes part.', 'Name one in --limit.');
  }
  if (facts.cluster?.objects['DaemonSet/kube-proxy'] && cluster.kubeProxy === undefined)
    checkHandover(addons, terms, findings);
  // A rollout that brings the API back cannot know about add-ons. The next plan does.
  const reachable = facts.cluster !== undefined || work.init !== undefined;
  const found =
    reachable && (!terms.onlyForJoins || terms.joining.length + work.stages.length > 0)
      ? await surveyAddons(
          offline ? withoutDownloads(site) : site,
          addons,
          around,
          { ...terms, records: facts.cluster && (records ?? (await readRecords(site.api))) },
          findings,
        )
      : undefined;
  return {
    verdict: findings.verdict === 'ready' ? planned.verdict : findings.verdict,
    plan: {
      ...plan,
      changes: [...plan.changes, ...tools, ...(found?.changes ?? [])],
      problems: [...plan.problems, ...findings.all],
    },
    work: {
      ...work,
      ...(tools.length > 0 && { tools: tools.map(({ host }) => host) }),
      ...(found && found.changes.length > 0 && { addons: found.work }),
    },
  };
}

/** For `status`, which nothing about add-ons may stop. */
export async function driftWithAddons(planning: Planning, planned: Planned): Promise<Planned['plan']> {
  try {
    return (await withAddons({ ...planning, offline: true }, planned, { goal: 'apply' })).plan;
  } catch (error) {
    if (planning.session.signal.aborted) throw error;
    const message = `The add-ons could not be read. ${messageOf(error)}`;
    return { ...planned.plan, problems: [...planned.plan.problems, { severity: 'warning', message }] };
  }
}
