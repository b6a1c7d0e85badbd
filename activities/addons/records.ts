/** What an add-on's record says before its objects are applied, and after. */
import { releaseKey } from '../../cluster/addons/changes.ts';
import { distinct, find, names, project, refOf, stub } from '../../cluster/addons/objects.ts';
import type { AddonReading } from '../../cluster/addons/plan.ts';
import type { AddonRecord, AppliedObject } from '../../cluster/addons/record.ts';
import type { Rendered } from '../../cluster/addons/render.ts';
import { moduleOf } from '../../cluster/addons/table.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { at } from '../../cluster/settings.ts';
import { readLive, writeRecord } from './objects.ts';
import type { Site } from './site.ts';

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

export function isBareNamespace(object: JsonObject): boolean {
  return object.kind === 'Namespace' && same(object, stub(refOf(object)));
}

/** Namespaces that it only needs, and that somebody else made. */
async function borrowed({ api }: Site, { objects }: Rendered, records: AddonRecord[]): Promise<JsonObject[]> {
  const owned = records.flatMap((record) => record.owned);
  const unowned = objects.filter((one) => isBareNamespace(one) && !owned.some((ref) => names(ref, one)));
  const live = await readLive(api, unowned.map(refOf));
  return live.filter((one) => at(one, 'metadata', 'deletionTimestamp') === undefined);
}

/** Writes down all that it may own from here on. Gives that, and the record that it is to end with. */
export async function recordIntent(
  site: Site,
  reading: AddonReading,
  rendered: Rendered,
  records: AddonRecord[],
): Promise<{ intent: AddonRecord; next: AddonRecord }> {
  const last = records.find(({ name }) => name === reading.addon.name);
  const position = last?.position ?? Math.max(0, ...records.map((one) => one.position)) + 1;
  const next = recordOf(site, reading, rendered, position);
  const theirs = await borrowed(site, rendered, records);
  next.owned = next.owned.filter((ref) => !find(theirs, ref));
  const intent = intentOf(next, last);
  await writeRecord(site.api, intent);
  return { intent, next };
}

export async function asApplied({ api }: Site, objects: JsonObject[]): Promise<AppliedObject[]> {
  const live = await readLive(api, objects.map(refOf));
  return objects.map((asked) => ({ asked, got: project(find(live, refOf(asked)) ?? asked, asked) }));
}
