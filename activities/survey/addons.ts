/** Adds add-ons and tools to a plan. They depend on the release and the members that the rest of it ends with. */
import { checkInheritedCalico, inherited, resourcesToList, unclaimed } from '../../cluster/addons/inherited.ts';
import type { AddonTerms } from '../../cluster/addons/plan.ts';
import type { AddonRecord } from '../../cluster/addons/record.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from '../../cluster/addons/table.ts';
import { toolChanges, withheldTools } from '../../cluster/addons/tool-drift.ts';
import { reached, type Facts } from '../../cluster/facts.ts';
import { leavesCoredns } from '../../cluster/inherited-dns.ts';
import type { Change } from '../../cluster/plan.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import type { Planned, PlanOptions } from '../../cluster/planner/plan.ts';
import { turnsOf } from '../../cluster/planner/rollout.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import { reportWithheld } from '../../cluster/take-over.ts';
import type { Work } from '../../cluster/work.ts';
import { readRecords } from '../addons/objects.ts';
import { NotAtHand, surveyAddons } from '../addons/read.ts';
import { siteOf } from '../addons/ssh-site.ts';
import type { Site } from '../addons/site.ts';
import { readTraces } from '../addons/traces.ts';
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

/** Nothing would take over kube-proxy's work. */
function checkProxyStays(theirs: AddonSpec[], findings: Findings): void {
  for (const { name } of theirs.filter(
    (addon) => moduleOf(addon).phase === 'network' && addon.module !== 'gateway-api',
  )) {
    findings.refuse(
      `This would remove kube-proxy, and leave ${name} as it is.`,
      `Add ${name} to \`keelson_take_over\`.`,
    );
  }
}

async function inheritedAddons(
  { spec, facts, records }: Planning,
  { api }: Site,
  findings: Findings,
): Promise<AddonSpec[]> {
  const { cluster, addons } = spec;
  if (!cluster.adopted || !facts.cluster) return [];
  const candidates = unclaimed(cluster, addons?.wanted ?? [], records ?? (await readRecords(api)));
  return inherited(cluster, candidates, await readTraces(api, resourcesToList(candidates)), findings);
}

function withoutDownloads(site: Site): Site {
  return {
    ...site,
    fetch: (source) => (source.url.startsWith('file:') ? site.fetch(source) : Promise.reject(new NotAtHand())),
  };
}

export async function withAddons(planning: Planning, planned: Planned, { goal }: PlanOptions): Promise<Planned> {
  const { session, secrets, spec, facts, records, offline } = planning;
  const { plan, work } = planned;
  const { cluster, addons } = spec;
  // A plan that is blocked is still shown, and should be whole.
  const shown = planned.verdict === 'ready' || (facts.cluster && (offline || planned.verdict === 'blocked'));
  if (addons === undefined || !shown) return planned;
  const hosts = (names: (string | undefined)[]): HostSpec[] => spec.hosts.filter(({ name }) => names.includes(name));
  const release = work.stages.at(-1)?.release ?? work.release;
  const peers = { controlPlanes: hosts(work.controlPlanes), etcdHosts: hosts(work.etcdHosts) };

  const left: string[] = [];
  const tools = hosts([work.init, ...work.joins, ...(goal === 'scale' ? [] : work.attending)]).flatMap(
    (host): Change[] => {
      const seen = reached(facts.hosts.get(host.name));
      const scope = { cluster, ...peers, clusterId: '', host, release };
      left.push(...withheldTools(scope, addons.tools, seen));
      return seen ? toolChanges(scope, addons.tools, seen) : [];
    },
  );

  const findings = new Findings();
  const site = siteOf(session, addons, secrets, hosts([work.init])[0]);
  const around = { cluster, ...peers, kubernetes: release.kubernetes, nodeCount: work.nodes.length };
  const terms = termsOf(spec, work, goal);
  if (terms.onlyForJoins && goal !== 'scale' && addons.wanted.length + (records?.length ?? 0) > 0) {
    findings.warn('Add-ons stay as they are, since no control plane takes part.', 'Name one in --limit.');
  }
  const theirs = await inheritedAddons(planning, site, findings);
  const own = { ...addons, wanted: addons.wanted.filter((addon) => !theirs.includes(addon)) };
  const coredns = facts.cluster && cluster.dns.deploy && leavesCoredns(cluster, facts.cluster) ? ['coredns'] : [];
  reportWithheld([...coredns, ...theirs.map(({ name }) => name), ...left], findings);
  checkInheritedCalico(theirs, terms.joining, findings);
  if (facts.cluster?.objects['DaemonSet/kube-proxy'] && cluster.kubeProxy === undefined) {
    checkHandover(own, terms, findings);
    checkProxyStays(theirs, findings);
  }
  // A rollout that brings the API back cannot know about add-ons. The next plan does.
  const reachable = facts.cluster !== undefined || work.init !== undefined;
  const found =
    reachable && (!terms.onlyForJoins || terms.joining.length + work.stages.length > 0)
      ? await surveyAddons(
          offline ? withoutDownloads(site) : site,
          own,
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
