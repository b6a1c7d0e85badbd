/** Brings one add-on to the spec. Its record comes first and last, so a crash loses track of nothing. */
import type { Chart } from '../../cluster/addons/addon.ts';
import { objectsForNodes, releaseKey } from '../../cluster/addons/changes.ts';
import {
  distinct,
  find,
  isFoundation,
  names,
  project,
  refOf,
  stub,
  type NamedRef,
} from '../../cluster/addons/objects.ts';
import type { AddonReading } from '../../cluster/addons/plan.ts';
import { hasFailed } from '../../cluster/addons/readiness.ts';
import type { AddonRecord, AppliedChart, AppliedObject } from '../../cluster/addons/record.ts';
import { render, type Rendered, type Surroundings } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from '../../cluster/addons/table.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { at } from '../../cluster/settings.ts';
import { notYet } from '../session.ts';
import {
  applyObjects,
  deleteObjects,
  existing,
  isWebhook,
  managerOf,
  put,
  readLive,
  readRecords,
  writeRecord,
} from './objects.ts';
import { prune } from './prune.ts';
import { readAddon } from './read.ts';
import { currentRelease, keepThroughUpgrade, lastRevision, objectsOf } from './releases.ts';
import type { Site } from './site.ts';
import { canRunPods, checkReady, waitForPods } from './wait.ts';

export interface Turn {
  addon: AddonSpec;
  /** Of its manifests, as the plan saw them. */
  digests: string[];
  /** Only puts it in place, for nodes that have yet to join. */
  begin?: boolean;
  /** Only sets its fields on these Nodes. */
  amend?: string[];
  /** What it must not delete, since another add-on takes it over. */
  yielded?: NamedRef[];
}

/** The record that it will have, before anything is applied. */
function recordOf(site: Site, reading: AddonReading, rendered: Rendered, position: number): AddonRecord {
  const { addon, input, manifests } = reading;
  const { phase, onRemoval, leftovers = [] } = moduleOf(addon);
  const { chart } = rendered;
  // Not `input.files`: a key that only signs is in no object, and must not come into the cluster by this way.
  const text = JSON.stringify([addon, rendered]);
  return {
    ...{ name: addon.name, module: addon.module, version: input.version, phase, position, onRemoval, leftovers },
    settled: false,
    manifests,
    owned: [...rendered.objects, ...rendered.resources].map(refOf),
    amended: rendered.amendments.map(refOf),
    releases: chart ? [{ release: chart.release, namespace: chart.namespace }] : [],
    objects: [],
    amendments: [],
    secrets: site.secrets().filter((secret) => text.includes(JSON.stringify(secret).slice(1, -1))),
  };
}

/** All that it had, with all that is about to be made. */
function intentOf(next: AddonRecord, last: AddonRecord = next): AddonRecord {
  return {
    ...next,
    ...{ objects: last.objects, amendments: last.amendments, chart: last.chart },
    owned: distinct([...last.owned, ...next.owned]),
    amended: distinct([...last.amended, ...next.amended]),
    releases: [...new Map([...last.releases, ...next.releases].map((one) => [releaseKey(one), one])).values()],
    secrets: [...new Set([...last.secrets, ...next.secrets])],
  };
}

async function asApplied({ api }: Site, objects: JsonObject[]): Promise<AppliedObject[]> {
  const live = await readLive(api, objects.map(refOf));
  return objects.map((asked) => ({ asked, got: project(find(live, refOf(asked)) ?? asked, asked) }));
}

async function isUntouched({ api }: Site, { asked, revision, objects }: AppliedChart): Promise<boolean> {
  const live = await readLive(
    api,
    objects.map((one) => refOf(one.asked)),
  );
  const stands = (one: AppliedObject): boolean => {
    const found = find(live, refOf(one.asked));
    return found ? same(project(found, one.asked), one.got) : one.asked.kind === 'Job';
  };
  return objects.every(stands) && (await lastRevision(api, asked)) === revision;
}

async function deleteFailedJobs({ api }: Site, objects: JsonObject[]): Promise<boolean> {
  const failed = (await readLive(api, objects.filter(({ kind }) => kind === 'Job').map(refOf))).filter(hasFailed);
  await deleteObjects(api, failed.map(refOf));
  return failed.length > 0;
}

/** Whoever installed it. */
async function runningVersion({ api }: Site, asked: Chart): Promise<string | undefined> {
  const running = (await currentRelease(api, asked))?.chart.metadata;
  return running?.name === asked.chart.split('/').at(-1) ? running?.version : undefined;
}

/** Helm makes a revision and runs its hooks each time, so it runs only if something differs. */
async function putChart(
  site: Site,
  asked: Chart,
  last: AppliedChart | undefined,
  spared: NamedRef[],
): Promise<AppliedChart> {
  const again = await deleteFailedJobs(site, last?.objects.map((one) => one.asked) ?? []);
  if (last && !again && same(last.asked, asked) && (await isUntouched(site, last))) return last;
  await keepThroughUpgrade(site.api, asked, spared);
  await site.helm.install({ ...asked, version: asked.version ?? (await runningVersion(site, asked)) });
  const release = (await currentRelease(site.api, asked)) ?? notYet(`Helm has no release ${asked.release}.`);
  const objects = await asApplied(site, objectsOf(release));
  return { asked, version: release.chart.metadata.version, revision: release.version, objects };
}

function isBareNamespace(object: JsonObject): boolean {
  return object.kind === 'Namespace' && same(object, stub(refOf(object)));
}

/**
 * Applied anew on each look, since a namespace that is still being deleted takes the apply, and then goes. One that is
 * only needed is left as it is, since applying it would drop the labels that `kubectl apply` gave it.
 */
function putFoundations({ api, until }: Site, name: string, objects: JsonObject[], last?: AddonRecord): Promise<void> {
  const before = (last?.objects ?? []).map(({ asked }) => asked);
  const needed = objects.filter((one) => isBareNamespace(one) && isBareNamespace(find(before, refOf(one)) ?? one));
  return until(`the namespaces and CRDs of ${name}`, async () => {
    const there = await existing(api, needed);
    const namespaces = objects.filter((one) => one.kind === 'Namespace' && !there.includes(one));
    await applyObjects(api, name, namespaces, managerOf(name));
    await applyObjects(
      api,
      name,
      objects.filter(({ kind }) => kind !== 'Namespace'),
    );
    await checkReady(api, objects);
  });
}

/** Namespaces that it only needs, and that somebody else made. */
async function borrowed({ api }: Site, { objects }: Rendered, records: AddonRecord[]): Promise<JsonObject[]> {
  const owned = records.flatMap((record) => record.owned);
  const unowned = objects.filter((one) => isBareNamespace(one) && !owned.some((ref) => names(ref, one)));
  const live = await readLive(api, unowned.map(refOf));
  return live.filter((one) => at(one, 'metadata', 'deletionTimestamp') === undefined);
}

async function amendOnly(
  site: Site,
  last: AddonRecord,
  amendments: JsonObject[],
  objects: JsonObject[],
): Promise<void> {
  const intent = {
    ...last,
    amended: distinct([...last.amended, ...amendments.map(refOf)]),
    owned: distinct([...last.owned, ...objects.map(refOf)]),
  };
  await writeRecord(site.api, intent);
  await put(site, last.name, amendments, managerOf(last.name));
  await put(site, last.name, objects);
  const updated = async (applied: AppliedObject[], fresh: JsonObject[]): Promise<AppliedObject[]> => [
    ...applied.filter(({ asked }) => !fresh.some((one) => names(refOf(asked), one))),
    ...(await asApplied(site, fresh)),
  ];
  await writeRecord(site.api, {
    ...intent,
    amendments: await updated(last.amendments, amendments),
    objects: await updated(last.objects, objects),
  });
}

export async function takeTurn(
  site: Site,
  setup: Pick<AddonsSpec, 'mirrors' | 'wait'>,
  around: Surroundings,
  { addon, digests, begin, amend, yielded = [] }: Turn,
): Promise<void> {
  const { api } = site;
  const { name } = addon;
  const records = await readRecords(api);
  const last = records.find((one) => one.name === name);
  site.hide(last?.secrets ?? []);
  const reading = await readAddon(site, { addon, mirrors: setup.mirrors }, around, records, digests);
  const rendered = render(addon, reading.input, reading.manifests);
  const amendments = await existing(api, rendered.amendments);
  if (last && amend)
    return amendOnly(
      site,
      last,
      amendments.filter((one) => amend.includes(refOf(one).name)),
      objectsForNodes(addon, rendered, amend),
    );

  const position = last?.position ?? Math.max(0, ...records.map((one) => one.position)) + 1;
  const next = recordOf(site, reading, rendered, position);
  const theirs = await borrowed(site, rendered, records);
  next.owned = next.owned.filter((ref) => !find(theirs, ref));
  const intent = intentOf(next, last);
  await writeRecord(api, intent);

  const wait = setup.wait && !begin && (await canRunPods(api, around.cluster.network.plugin));
  // Unless its pods are awaited, a new webhook would turn away the add-on's own resources until they run.
  const held = wait ? [] : rendered.objects.filter(isWebhook);
  const body = rendered.objects.filter((one) => !isFoundation(one) && !held.includes(one));
  await putFoundations(site, name, rendered.objects.filter(isFoundation), last);
  // Before its pods, which may read them only as they start.
  await put(site, name, amendments, managerOf(name));
  await deleteFailedJobs(site, [...rendered.objects, ...rendered.resources]);
  if (begin) {
    // What the API cannot take yet, such as a kind that an operator has still to define, has its turn later.
    return applyObjects(api, name, body).catch((error: unknown) => {
      if (error instanceof NeedsPerson) throw error;
    });
  }
  await put(site, name, body);
  const chart = rendered.chart && (await putChart(site, rendered.chart, last?.chart, yielded));
  if (chart) await writeRecord(api, { ...intent, chart });

  const inChart = (chart?.objects ?? []).map(({ asked }) => asked);
  if (wait) await waitForPods(site, name, [...rendered.objects, ...inChart]);
  await put(site, name, rendered.resources);
  await put(site, name, held);
  await prune(site, intent, { ...rendered, chart, yielded }, wait);

  await writeRecord(api, {
    ...next,
    settled: true,
    objects: await asApplied(site, [...rendered.objects, ...rendered.resources]),
    amendments: await asApplied(site, amendments),
    chart: chart && { ...chart, objects: await asApplied(site, inChart) },
  });
}
