/** Holds a plan to what its bundle has, and finds the members that need images from the worker. */
import { chartIn, describeChart, everyNodeImages, fileIn, imageIn } from '../../cluster/bundle/format.ts';
import { fullName } from '../../cluster/bundle/image-name.ts';
import { canLoad, filesOf } from '../../cluster/bundle/needs.ts';
import { checkPullPolicies } from '../../cluster/bundle/policies.ts';
import type { Facts } from '../../cluster/facts.ts';
import { imagesOf } from '../../cluster/images.ts';
import type { Change } from '../../cluster/plan.ts';
import { Findings } from '../../cluster/planner/findings.ts';
import type { Planned, PlanOptions } from '../../cluster/planner/plan.ts';
import { turnsOf } from '../../cluster/planner/rollout.ts';
import { runtimeIsUp, runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import type { Spec } from '../../cluster/spec.ts';
import { packagesToInstall, situationOf } from '../../cluster/systems/provision.ts';
import type { Work } from '../../cluster/work.ts';
import type { Planning } from '../survey/addons.ts';
import { lacking, type Bundle } from './archive.ts';
import { imagesOn } from './host-images.ts';
import { addonNeeds, clusterReleases, filesFor, isPackage, targetsOf, type Target } from './needs.ts';
import { openBundle, openCache } from './open.ts';

/** A host whose package manager has a mirror gets them all the same, so this only warns. */
function checkPackages(target: Target, work: Work, findings: Findings): void {
  const { host, seen, arch, isNew, releases, at } = target;
  const situation = work.provision?.includes(host.name) ? situationOf(host, seen, isNew) : undefined;
  const programs = releases.flatMap((release) => filesOf(at(release), arch, seen));
  const names = new Set([
    ...(situation ? packagesToInstall(situation, work.release.kubernetes) : []),
    ...programs.filter((file) => isPackage(target, file)).map(({ program }) => program),
  ]);
  if (names.size === 0) return;
  const message = `It needs packages, which no bundle holds: ${[...names].join(', ')}.`;
  findings.warn(message, 'See that its package manager has a mirror.', host.name);
}

async function withBundle(planning: Planning, bundle: Bundle, planned: Planned, scaling: boolean): Promise<Planned> {
  const { session, spec } = planning;
  const [{ plan, work }, { contents }] = [planned, bundle];
  const [findings, lacks, loads] = [new Findings(), new Set<string>(), new Map<string, number>()];
  const addons = await addonNeeds(planning, work);
  const releases = scaling ? [] : clusterReleases(work);
  const targets = targetsOf(planning, work);
  checkPullPolicies(spec.hosts, findings);
  for (const target of targets) checkPackages(target, work, findings);

  for (const chart of addons.charts) {
    const found = chartIn(contents, chart);
    if (found) addons.images.push(...found.images);
    else if (!chart.chart.startsWith('file:')) lacks.add(describeChart(chart));
  }
  const checkImages = async ({ host, arch, isNew, at, releases: own }: Target): Promise<void> => {
    const has = isNew ? new Set<string>() : await imagesOn(session, host);
    const everyNode = everyNodeImages(contents, arch);
    const core = [...own, ...(isNew ? [] : releases)].flatMap((release) => imagesOf(at(release))).map(fullName);
    const ofAddons = [...(isNew || !scaling ? addons.images : []), ...(isNew ? addons.standing : [])].map(fullName);
    if (has === undefined) {
      const moves = turnsOf(work.stages).some((turn) => turn.host === host.name && turn.upgrade);
      if (moves) findings.refuse('Its runtime is down, and so cannot take images.', 'Mend that first.', host.name);
      return;
    }
    for (const image of [...core, ...ofAddons].filter((one) => !has.has(one))) {
      const isHeld = core.includes(image) ? imageIn(contents, image, arch) : everyNode.includes(image);
      if (!isHeld) lacks.add(`${image} for ${arch}`);
      else if (!canLoad(host, image))
        findings.refuse(`${runtimeOf(host).title} cannot load ${image} by its digest.`, 'Name it by a tag.', host.name);
    }
    const absent = new Set([...core, ...everyNode].filter((one) => !has.has(one) && canLoad(host, one)));
    const isAsked = work.attending.includes(host.name) || [...core, ...ofAddons].some((one) => absent.has(one));
    if (!isNew && !scaling && isAsked && absent.size > 0) loads.set(host.name, absent.size);
  };
  for (const file of targets.flatMap((target) => filesFor(target, spec, work, addons))) {
    const isThere = contents.files.some(({ name }) => name === file.fileName);
    if (!fileIn(contents, file)) lacks.add(`${file.fileName}${isThere ? ` with the checksum ${file.digest}` : ''}`);
  }
  await Promise.all(targets.filter(({ host }) => isNode(host)).map(checkImages));
  if (lacks.size > 0) findings.refusals.push(...lacking(bundle, [...lacks].sort()).problems);

  const hosts = targets.map(({ host }) => host.name).filter((name) => loads.has(name));
  const changes = hosts.map((host): Change => {
    const images = loads.get(host) === 1 ? '1 image' : `${loads.get(host)} images`;
    return { host, action: `load ${images} from the bundle`, reason: 'there is no registry to pull from' };
  });
  return {
    verdict: findings.verdict === 'ready' ? planned.verdict : findings.verdict,
    plan: { ...plan, changes: [...changes, ...plan.changes], problems: [...plan.problems, ...findings.all] },
    work: { ...work, ...(hosts.length > 0 && { preload: { hosts, releases } }) },
  };
}

/** Notes in `sealed`, which the operation keeps, the bundle that it verified or the images that the cache spreads. */
export async function withSupply(
  planning: Planning,
  sealed: Spec,
  planned: Planned,
  { goal }: PlanOptions,
): Promise<Planned> {
  const { spec, session, secrets } = planning;
  const { bundle: wanted, cache, pull } = spec.cluster.downloadOptions;
  const noted = sealed.cluster.downloadOptions;
  if (wanted) {
    const bundle = await openBundle(wanted);
    await bundle.verify(session.signal);
    noted.bundle = { ...wanted, id: bundle.id };
    return planned.verdict === 'ready' ? withBundle(planning, bundle, planned, goal === 'scale') : planned;
  }
  if (!cache || planned.verdict !== 'ready' || planned.plan.changes.length === 0) return planned;
  await openCache(cache);
  if (pull === 'on demand') return planned;
  const { work } = planned;
  const { images, standing } = await addonNeeds(planning, work);
  // A name with a secret in it stays out of the history, and is left to the kubelet.
  const open = [...images, ...(work.joins.length > 0 ? standing : [])].filter((one) => secrets.hide(one) === one);
  noted.cache = { ...cache, images: [...new Set(open)].sort() };
  const members = targetsOf(planning, work).filter(
    // A runtime that is down takes nothing, and the rollout may be what mends it.
    ({ host, seen, isNew }) => !isNew && work.attending.includes(host.name) && runtimeIsUp(host, seen),
  );
  const concerned = goal !== 'scale' && (images.length > 0 || (work.configure && work.stages.length === 0));
  const hosts = concerned ? members.map(({ host }) => host.name) : [];
  const releases = work.stages.length === 0 ? clusterReleases(work) : [];
  return { ...planned, work: { ...work, ...(hosts.length > 0 && { preload: { hosts, releases } }) } };
}

/** A restore that rebuilds no host downloads nothing, and a bundle must not stand in its way. */
export async function checkBundleForRestore(spec: Spec, facts: Facts, work: Work, signal: AbortSignal): Promise<void> {
  const wanted = spec.cluster.downloadOptions.bundle;
  if (wanted === undefined || work.joins.length === 0) return;
  const bundle = await openBundle(wanted);
  await bundle.verify(signal);
  const lacks = targetsOf({ spec, facts }, work).flatMap((target) => {
    const { seen, arch, releases, at } = target;
    const files = releases.flatMap((release) => filesOf(at(release), arch, seen));
    const images = releases.flatMap((release) => imagesOf(at(release)));
    return [
      ...files.filter((file) => !isPackage(target, file) && !fileIn(bundle.contents, file)).map((one) => one.fileName),
      ...images.filter((image) => !imageIn(bundle.contents, image, arch)).map((image) => `${image} for ${arch}`),
    ];
  });
  if (lacks.length > 0) throw lacking(bundle, [...new Set(lacks)].sort());
}
