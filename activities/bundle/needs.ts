/** What each host of a plan needs in files, images and charts. */
import type { Chart } from '../../cluster/addons/addon.ts';
import { render } from '../../cluster/addons/render.ts';
import { moduleOf } from '../../cluster/addons/table.ts';
import { packagesOn } from '../../cluster/adoption/packages/origin.ts';
import { filesOf, helmOf, toolsOf } from '../../cluster/bundle/needs.ts';
import { imagesIn } from '../../cluster/bundle/pods.ts';
import { archOf, type Artifact } from '../../cluster/downloads.ts';
import { reached, type Observation } from '../../cluster/facts.ts';
import { turnsOf } from '../../cluster/planner/rollout.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import type { Arch, HostSpec, Release, Spec } from '../../cluster/spec.ts';
import { releaseOn } from '../../cluster/systems/own-programs.ts';
import type { Work } from '../../cluster/work.ts';
import { readAddon } from '../addons/read.ts';
import { siteOf } from '../addons/ssh-site.ts';
import type { Planning } from '../survey/addons.ts';

/** A host that answered, and is in the cluster or about to be. */
export interface Target {
  host: HostSpec;
  seen: Observation;
  arch: Arch;
  isNew: boolean;
  /** Those that it gets programs of. */
  releases: Release[];
  at(release: Release): NodeScope;
}

interface AddonNeeds {
  /** Of the add-ons that change. */
  images: string[];
  charts: Chart[];
  /** Of those that stay as they are, which only a new node lacks. */
  standing: string[];
}

function peersOf({ hosts }: Spec, work: Work): Pick<NodeScope, 'controlPlanes' | 'etcdHosts'> {
  const named = (names: string[]): HostSpec[] => hosts.filter(({ name }) => names.includes(name));
  return { controlPlanes: named(work.controlPlanes), etcdHosts: named(work.etcdHosts) };
}

export function targetsOf({ spec, facts }: Pick<Planning, 'spec' | 'facts'>, work: Work): Target[] {
  const scope = { cluster: spec.cluster, ...peersOf(spec, work), clusterId: '' };
  const [inside, turns] = [new Set([...work.nodes, ...work.etcdHosts]), turnsOf(work.stages)];
  return spec.hosts.flatMap((host) => {
    const seen = reached(facts.hosts.get(host.name));
    if (!seen || !inside.has(host.name)) return [];
    const isNew = host.name === work.init || work.joins.includes(host.name);
    const own = turns.filter((turn) => turn.host === host.name).map(({ release }) => release);
    const releases = [...(isNew ? [releaseOn(host, work.release)] : []), ...own];
    const arch = archOf(seen.machine.architecture) ?? 'amd64';
    return [{ host, seen, arch, isNew, releases, at: (release: Release) => ({ ...scope, host, release }) }];
  });
}

function finalRelease(work: Work): Release {
  return work.stages.at(-1)?.release ?? work.release;
}

export async function addonNeeds(
  { session, secrets, spec, facts, records }: Planning,
  work: Work,
): Promise<AddonNeeds> {
  const needs: AddonNeeds = { images: [], charts: [], standing: [] };
  const { cluster, addons, hosts } = spec;
  if (addons === undefined) return needs;
  const founder = hosts.find(({ name }) => name === work.init);
  const site = siteOf(session, addons, secrets, founder);
  const { kubernetes } = finalRelease(work);
  const around = { cluster, ...peersOf(spec, work), kubernetes, nodeCount: work.nodes.length };
  for (const addon of addons.wanted) {
    const record = records?.find(({ name }) => name === addon.name);
    const turn = work.addons?.turns.find(({ name, amend }) => name === addon.name && !amend);
    if (turn === undefined) {
      const applied = [...(record?.objects ?? []), ...(record?.chart?.objects ?? [])];
      needs.standing.push(...imagesIn(applied.map(({ asked }) => asked)));
      continue;
    }
    const known = facts.cluster && (records ?? []);
    const { input, manifests } = await readAddon(site, { addon, mirrors: addons.mirrors }, around, known, turn.digests);
    const { objects, resources, chart } = render(addon, input, manifests);
    needs.images.push(...moduleOf(addon).images(input), ...imagesIn([...objects, ...resources]));
    if (chart) needs.charts.push({ ...chart, version: chart.version ?? record?.chart?.version });
  }
  return needs;
}

export function isPackage({ seen, releases: [release], at }: Target, { program }: Artifact): boolean {
  return release !== undefined && program in packagesOn(at(release), seen.machine);
}

export function filesFor(target: Target, { addons }: Spec, work: Work, { charts }: AddonNeeds): Artifact[] {
  const { host, seen, arch, releases, at } = target;
  return [
    ...releases.flatMap((release) => filesOf(at(release), arch, seen)).filter((file) => !isPackage(target, file)),
    ...(addons && work.tools?.includes(host.name) ? toolsOf(at(finalRelease(work)), addons, arch, seen) : []),
    ...(addons && host.roles.controlPlane && charts.length > 0 ? helmOf(addons, arch, seen) : []),
  ];
}

/** kube-proxy and CoreDNS move on every node at once, whatever `--limit` says. */
export function clusterReleases(work: Work): Release[] {
  return work.stages.length > 0 ? work.stages.map(({ release }) => release) : work.configure ? [work.release] : [];
}
