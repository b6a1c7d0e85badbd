/** Brings one add-on to the spec. Its record comes first and last, so a crash loses track of nothing. */
import { objectsForNodes } from '../../cluster/addons/changes.ts';
import { distinct, find, isFoundation, names, refOf, type NamedRef } from '../../cluster/addons/objects.ts';
import type { AddonRecord, AppliedObject } from '../../cluster/addons/record.ts';
import { render, type Surroundings } from '../../cluster/addons/render.ts';
import type { AddonSpec, AddonsSpec } from '../../cluster/addons/table.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { putChart } from './chart.ts';
import {
  applyObjects,
  deleteFailedJobs,
  existing,
  isWebhook,
  managerOf,
  put,
  readRecords,
  writeRecord,
} from './objects.ts';
import { prune } from './prune.ts';
import { readAddon } from './read.ts';
import { asApplied, isBareNamespace, recordIntent } from './records.ts';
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
  if (last && amend) {
    const onNodes = amendments.filter((one) => amend.includes(refOf(one).name));
    return amendOnly(site, last, onNodes, objectsForNodes(addon, rendered, amend));
  }

  const { intent, next } = await recordIntent(site, reading, rendered, records);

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
