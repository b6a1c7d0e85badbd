/** Adds add-ons and tools to a plan. They depend on the release and the members that the rest of it ends with. */
import type { AddonRecord } from '../../cluster/addons/record.ts';
import { toolChanges } from '../../cluster/addons/tools.ts';
import { reached, type Facts } from '../../cluster/facts.ts';
import type { Change } from '../../cluster/plan.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import type { Planned, PlanOptions } from '../../cluster/planner/plan.ts';
import type { HostSpec, Spec } from '../../cluster/spec.ts';
import { readRecords } from '../addons/objects.ts';
import { surveyAddons } from '../addons/read.ts';
import { siteOf } from '../addons/ssh-site.ts';
import type { Secrets } from '../secrets.ts';
import type { Session } from '../session.ts';

export interface Planning {
  session: Session;
  secrets: Secrets;
  spec: Spec;
  facts: Facts;
  /** Read beside the facts, to spare a round trip. Undefined if that failed. */
  records?: AddonRecord[];
}

export async function withAddons(
  { session, secrets, spec, facts, records }: Planning,
  planned: Planned,
  { goal }: PlanOptions,
): Promise<Planned> {
  const { plan, work } = planned;
  const { cluster, addons } = spec;
  if (addons === undefined || planned.verdict !== 'ready') return planned;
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
  const terms = {
    records: facts.cluster && (records ?? (await readRecords(site.api))),
    growing: work.init !== undefined || work.joins.length > 0,
    scaling: goal === 'scale',
  };
  // A rollout that brings the API back cannot know about add-ons. The next plan does.
  const found =
    facts.cluster || work.init !== undefined ? await surveyAddons(site, addons, around, terms, findings) : undefined;
  return {
    verdict: findings.verdict,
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
