/** Takes away what an add-on no longer has. What another add-on has too stays, and so do CRDs and volumes. */
import { releaseKey } from '../../cluster/addons/changes.ts';
import {
  inOrder,
  isCustom,
  isPrecious,
  names,
  refOf,
  stub,
  WEBHOOKS,
  type NamedRef,
} from '../../cluster/addons/objects.ts';
import { namespace } from '../../cluster/addons/patch.ts';
import { recordRef, type AddonRecord, type AppliedChart } from '../../cluster/addons/record.ts';
import type { Rendered } from '../../cluster/addons/render.ts';
import { same, type JsonObject } from '../../cluster/json.ts';
import { deleteObjects, existing, isEmpty, managerOf, put, readLive, readRecords, writeRecord } from './objects.ts';
import { keepThroughUninstall } from './releases.ts';
import type { Site } from './site.ts';
import { waitUntilGone } from './wait.ts';

export interface Staying extends Omit<Rendered, 'chart'> {
  chart?: AppliedChart;
  /** What another add-on is about to take over. */
  yielded?: NamedRef[];
}

function beyond(refs: NamedRef[], wanted: JsonObject[]): NamedRef[] {
  return refs.filter((ref) => !wanted.some((one) => same(refOf(one), ref)));
}

export async function prune(site: Site, record: AddonRecord, staying: Staying, wait: boolean): Promise<void> {
  const { api } = site;
  const { name } = record;
  await put(site, name, await existing(api, beyond(record.amended, staying.amendments).map(stub)), managerOf(name));

  const wanted = [...staying.objects, ...staying.resources];
  const dropped = beyond(record.owned, wanted).filter((ref) => !isPrecious(ref));
  const releases = record.releases.filter(
    (one) => releaseKey(one) !== (staying.chart && releaseKey(staying.chart.asked)),
  );
  if (dropped.length + releases.length === 0) return;
  const others = (await readRecords(api)).filter((one) => one.name !== name);
  const inCharts = [staying, ...others].flatMap(({ chart }) => chart?.objects ?? []).map(({ asked }) => asked);
  const spared = [
    ...[...wanted, ...inCharts].map(refOf),
    ...others.flatMap(({ owned }) => owned),
    ...(staying.yielded ?? []),
  ];
  const doomed = inOrder((await readLive(api, dropped)).filter((object) => !spared.some((ref) => names(ref, object))))
    .toReversed()
    .map(refOf);

  // Its webhooks would guard its own resources, and its pods may have finalizers on them.
  const [webhooks, custom] = [doomed.filter(({ kind }) => WEBHOOKS.includes(kind)), doomed.filter(isCustom)];
  await deleteObjects(api, webhooks);
  await site.until(`the API to delete the resources of ${name}`, () => deleteObjects(api, custom));
  if (wait) await waitUntilGone(site, name, custom);

  const taken = others.flatMap((one) => one.releases).map(releaseKey);
  for (const release of releases.filter((one) => !taken.includes(releaseKey(one)))) {
    if (await keepThroughUninstall(api, release, spared)) await site.helm.uninstall(release);
  }
  const rest = doomed.filter((ref) => ref.kind !== 'Namespace' && !webhooks.includes(ref) && !custom.includes(ref));
  // A pod that still runs would write its files on the node again.
  const writers = rest.filter(({ kind }) => wait && kind === 'DaemonSet' && record.leftovers.length > 0);
  await deleteObjects(api, writers, 'foreground');
  await waitUntilGone(site, name, writers);
  await deleteObjects(api, rest);
  for (const ref of doomed.filter((one) => one.kind === 'Namespace' && namespace(one.name).length > 0)) {
    if (await isEmpty(api, ref.name)) await deleteObjects(api, [ref]);
  }
}

export interface Removal {
  wait?: boolean;
  /** Its record stays, since nodes have yet to be cleared of it. */
  remember?: boolean;
}

export async function removeAddon(site: Site, name: string, { wait = false, remember }: Removal = {}): Promise<void> {
  const record = (await readRecords(site.api)).find((one) => one.name === name);
  if (record === undefined) return;
  site.hide(record.secrets);
  await writeRecord(site.api, { ...record, settled: false });
  await prune(site, record, { objects: [], resources: [], amendments: [] }, wait);
  if (!remember) await deleteObjects(site.api, [recordRef(name)]);
}
