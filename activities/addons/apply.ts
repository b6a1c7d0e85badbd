/** Brings one add-on to the spec, or takes it away. Its record comes first and last, so a crash loses track of nothing. */
import type { Chart } from '../../cluster/addons/addon.ts';
import {
  distinct,
  find,
  inOrder,
  isFoundation,
  isPrecious,
  names,
  project,
  refOf,
  stub,
  type NamedRef,
} from '../../cluster/addons/objects.ts';
import type { AddonReading } from '../../cluster/addons/plan.ts';
import { recordRef, type AddonRecord, type AppliedChart, type AppliedObject } from '../../cluster/addons/record.ts';
import { render, type Rendered, type Surroundings } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from '../../cluster/addons/table.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { notYet } from '../session.ts';
import { applyObjects, deleteObjects, isEmpty, isWebhook, readLive, readRecords, writeRecord } from './objects.ts';
import { readAddon } from './read.ts';
import { currentRelease, keepThroughUninstall, keepThroughUpgrade, objectsOf, type ReleaseName } from './releases.ts';
import type { Site } from './site.ts';
import { waitForDefinitions, waitForPods } from './wait.ts';

const NOTHING: Rendered = { objects: [], resources: [], amendments: [] };

function sameRelease(a: ReleaseName, b?: ReleaseName): boolean {
  return a.release === b?.release && a.namespace === b.namespace;
}

/** The last record, with all that is about to be made. */
function intentOf(
  { addon, input, manifests }: AddonReading,
  rendered: Rendered,
  last: AddonRecord | undefined,
): AddonRecord {
  const { chart } = rendered;
  return {
    objects: [],
    amendments: [],
    secrets: [],
    ...last,
    name: addon.name,
    phase: moduleOf(addon).phase,
    version: input.version,
    settled: false,
    manifests,
    owned: distinct([...(last?.owned ?? []), ...[...rendered.objects, ...rendered.resources].map(refOf)]),
    amended: distinct([...(last?.amended ?? []), ...rendered.amendments.map(refOf)]),
    releases: [
      ...(last?.releases ?? []).filter((one) => !sameRelease(one, chart)),
      ...(chart ? [{ release: chart.release, namespace: chart.namespace }] : []),
    ],
  };
}

/** It keeps trying, since a kind or a webhook that has just come takes some seconds to be served. */
function put(site: Site, name: string, objects: JsonObject[]): Promise<void> {
  return site.until(`the API to take the objects of ${name}`, () => applyObjects(site.api, name, objects));
}

async function existing({ api }: Site, objects: JsonObject[]): Promise<JsonObject[]> {
  const live = await readLive(api, objects.map(refOf));
  return objects.filter((object) => find(live, refOf(object)));
}

async function asApplied({ api }: Site, objects: JsonObject[]): Promise<AppliedObject[]> {
  const live = await readLive(api, objects.map(refOf));
  return objects.map((asked) => ({ asked, got: project(find(live, refOf(asked)) ?? asked, asked) }));
}

/** Helm makes a revision and runs its hooks each time, so it runs only if something differs. */
async function putChart(site: Site, asked: Chart, last?: AppliedChart): Promise<AppliedChart> {
  const untouched = async (): Promise<boolean> =>
    same(last?.asked, asked) &&
    (await currentRelease(site.api, asked))?.version === last?.revision &&
    (await existing(site, last?.objects.map((one) => one.asked) ?? [])).length === last?.objects.length &&
    same(
      await asApplied(
        site,
        last.objects.map((one) => one.asked),
      ),
      last.objects,
    );
  if (last && (await untouched())) return last;
  const isSameChart = last?.asked.chart === asked.chart && sameRelease(asked, last.asked);
  await keepThroughUpgrade(site.api, asked);
  await site.helm.install({ ...asked, version: asked.version ?? (isSameChart ? last.version : undefined) });
  const release = (await currentRelease(site.api, asked)) ?? notYet(`Helm has no release ${asked.release}.`);
  const objects = await asApplied(site, objectsOf(release));
  return { asked, version: release.chart.metadata.version, revision: release.version, objects };
}

/** Takes away what the record has beyond `rendered`, but nothing that another add-on has too. */
async function prune(site: Site, record: AddonRecord, rendered: Rendered, chart?: AppliedChart): Promise<void> {
  const { api } = site;
  for (const release of record.releases.filter((one) => !sameRelease(one, rendered.chart))) {
    if (await keepThroughUninstall(api, release)) await site.helm.uninstall(release);
  }
  const beyond = (refs: NamedRef[], wanted: JsonObject[]): NamedRef[] =>
    refs.filter((ref) => !wanted.some((one) => same(refOf(one), ref)));
  const released = await existing(site, beyond(record.amended, rendered.amendments).map(stub));
  await put(site, record.name, released);

  const wanted = [...rendered.objects, ...rendered.resources];
  const dropped = await readLive(
    api,
    beyond(record.owned, wanted).filter((ref) => !isPrecious(ref)),
  );
  if (dropped.length === 0) return;
  const others = (await readRecords(api)).filter(({ name }) => name !== record.name);
  const inCharts = [chart, ...others.map((one) => one.chart)].flatMap((one) => one?.objects ?? []);
  const spared = [
    ...wanted.map(refOf),
    ...others.flatMap(({ owned }) => owned),
    ...inCharts.map(({ asked }) => refOf(asked)),
  ];
  const doomed = inOrder(dropped.filter((object) => !spared.some((ref) => names(ref, object))))
    .toReversed()
    .map(refOf);
  await deleteObjects(
    api,
    doomed.filter(({ kind }) => kind !== 'Namespace'),
  );
  for (const namespace of doomed.filter(
    ({ kind, name }) => kind === 'Namespace' && !/^(default$|kube-(system|public|node-lease)$)/.test(name),
  )) {
    if (await isEmpty(api, namespace.name)) await deleteObjects(api, [namespace]);
  }
}

/** `begin` stops before anything that needs its pods, which may be waiting for nodes that have yet to join. */
async function applyAddon(
  site: Site,
  reading: AddonReading,
  last: AddonRecord | undefined,
  how: 'begin' | 'wait' | 'no wait',
): Promise<void> {
  const { addon, input, manifests } = reading;
  const { name } = addon;
  const rendered = render(addon, input, manifests);
  const text = JSON.stringify([addon, input.files]);
  const secrets = site.secrets().filter((secret) => text.includes(JSON.stringify(secret).slice(1, -1)));
  const intent = intentOf(reading, rendered, last);
  intent.secrets = [...new Set([...intent.secrets, ...secrets])];
  site.hide(intent.secrets);
  await writeRecord(site.api, intent);

  // Unless its pods are awaited, a new webhook would turn away the add-on's own resources until they run.
  const held = how === 'wait' ? [] : rendered.objects.filter(isWebhook);
  await put(site, name, rendered.objects.filter(isFoundation));
  await waitForDefinitions(site, name, rendered.objects);
  await put(
    site,
    name,
    rendered.objects.filter((one) => !isFoundation(one) && !held.includes(one)),
  );
  const amendments = await existing(site, rendered.amendments);
  await put(site, name, amendments);
  const chart = rendered.chart && (await putChart(site, rendered.chart, last?.chart));
  if (chart) await writeRecord(site.api, { ...intent, chart });
  if (how === 'begin') return;

  const inChart = (chart?.objects ?? []).map(({ asked }) => asked);
  if (how === 'wait') await waitForPods(site, name, [...rendered.objects, ...inChart]);
  await put(site, name, rendered.resources);
  await put(site, name, held);
  await prune(site, intent, rendered, chart);

  const objects = [...rendered.objects, ...rendered.resources];
  await writeRecord(site.api, {
    ...intentOf(reading, rendered, undefined),
    settled: true,
    objects: await asApplied(site, objects),
    amendments: await asApplied(site, amendments),
    chart: chart && { ...chart, objects: await asApplied(site, inChart) },
    secrets,
  });
}

export interface Turn {
  addon: AddonSpec;
  /** Of its manifests, as the plan saw them. */
  digests: string[];
  /** Only puts it in place, for nodes that have yet to join. */
  begin?: boolean;
}

export async function takeTurn(
  site: Site,
  { mirrors, wait }: Pick<AddonsSpec, 'mirrors' | 'wait'>,
  around: Surroundings,
  { addon, digests, begin }: Turn,
): Promise<void> {
  const records = await readRecords(site.api);
  const reading = await readAddon(site, { addon, mirrors }, around, records, digests);
  const last = records.find(({ name }) => name === addon.name);
  await applyAddon(site, reading, last, begin ? 'begin' : wait ? 'wait' : 'no wait');
}

export async function removeAddon(site: Site, name: string): Promise<void> {
  const record = (await readRecords(site.api)).find((one) => one.name === name);
  if (record === undefined) return;
  site.hide(record.secrets);
  await writeRecord(site.api, { ...record, settled: false });
  await prune(site, record, NOTHING);
  await deleteObjects(site.api, [recordRef(name)]);
}
