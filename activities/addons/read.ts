/** Reads what add-ons need, for a plan and for the run alike. */
import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Source } from '../../cluster/addons/addon.ts';
import { releaseKey } from '../../cluster/addons/changes.ts';
import { objectsOfManifest, withEdits } from '../../cluster/addons/manifest.ts';
import { refOf } from '../../cluster/addons/objects.ts';
import { planAddons, renderChecked, type AddonReading, type AddonTerms } from '../../cluster/addons/plan.ts';
import type { AddonRecord, Manifest } from '../../cluster/addons/record.ts';
import { manifestFor, sourcesOf, wishOf, type Surroundings } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from '../../cluster/addons/table.ts';
import type { JsonObject } from '../../cluster/json.ts';
import type { Change } from '../../cluster/plan.ts';
import type { Findings } from '../../cluster/planner/findings.ts';
import { describeProblem, Refused } from '../../cluster/problem.ts';
import { readLive } from './objects.ts';
import { lastRevision } from './releases.ts';
import type { Site } from './site.ts';

async function download(site: Site, source: Source): Promise<Manifest> {
  const bytes = await site.fetch(source);
  const digest = source.digest ?? `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  const { url, edits } = source;
  const objects: JsonObject[] = [];
  for (const object of objectsOfManifest(withEdits(bytes.toString(), edits), url)) {
    objects.push(object);
    // A heartbeat has to get through.
    await breathe();
  }
  if (objects.length === 0) throw new Refused(`${url} holds no objects.`);
  return { url, digest, ...(edits && { edits }), objects };
}

/** Thrown by a site that downloads nothing. */
export class NotAtHand extends Error {}

/** `records` is undefined before there is a cluster. `approved` are the digests that the plan saw. */
export async function readAddon(
  site: Site,
  { addon, mirrors }: { addon: AddonSpec; mirrors: AddonsSpec['mirrors'] },
  around: Surroundings,
  records: AddonRecord[] | undefined,
  approved: string[] = [],
): Promise<AddonReading> {
  const module = moduleOf(addon);
  const record = records?.find(({ name }) => name === addon.name);
  const live = records ? await readLive(site.api, module.reads?.(wishOf(addon, around, record)) ?? []) : [];
  const wish = wishOf(addon, around, record, module.running?.(live));
  const manifests: Manifest[] = [];
  for (const [index, one] of sourcesOf(addon, wish, mirrors).entries()) {
    const source = { ...one, digest: approved[index] ?? one.digest };
    const known = manifestFor(source, record?.manifests ?? []);
    manifests.push(known ? { ...known, url: source.url } : await download(site, source));
  }
  const files: Record<string, string> = {};
  for (const path of module.files?.(wish) ?? []) files[path] = records ? await site.readFile(path) : '';
  site.hide(Object.values(files));
  return { addon, manifests, input: { ...wish, live, files, installed: (records ?? []).map(({ name }) => name) } };
}

/** `records` is undefined before there is a cluster. */
export async function surveyAddons(
  site: Site,
  { wanted, mirrors }: AddonsSpec,
  around: Surroundings,
  { records, ...terms }: AddonTerms & { records?: AddonRecord[] },
  findings: Findings,
): Promise<ReturnType<typeof planAddons>> {
  const known = records ?? [];
  const concerned = wanted.filter((addon) => !terms.onlyForJoins || moduleOf(addon).phase !== 'addons');
  const unseen: Change[] = [];
  const attempts = concerned.map((addon) =>
    readAddon(site, { addon, mirrors }, around, records).catch((error: unknown) => {
      if (error instanceof NotAtHand) {
        const action = `${known.some(({ name }) => name === addon.name) ? 'configure' : 'install'} ${addon.name}`;
        unseen.push({ host: 'cluster', action, reason: 'the inventory names a manifest that the cluster has not had' });
        return [];
      }
      if (!(error instanceof Refused)) throw error;
      for (const problem of error.problems) findings.refuse(`${addon.name}: ${describeProblem(problem)}`);
      return [];
    }),
  );
  const readings = (await Promise.all(attempts)).flat();
  const renderings = readings.map((reading) => renderChecked(reading, findings));
  const charts = known.flatMap(({ chart }) => chart ?? []);
  const refs = [
    ...renderings.flatMap((one) => (one ? [...one.objects, ...one.resources, ...one.amendments] : [])).map(refOf),
    ...known.flatMap(({ owned, amended }) => [...owned, ...amended]),
    ...charts.flatMap(({ objects }) => objects.map(({ asked }) => refOf(asked))),
  ];
  const asked = [...charts.map((one) => one.asked), ...renderings.flatMap((one) => one?.chart ?? [])];
  const releases = new Map(records && asked.map((chart) => [releaseKey(chart), chart]));
  const [live, revisions] = await Promise.all([
    records ? readLive(site.api, refs) : [],
    Promise.all([...releases].map(async ([key, chart]) => [key, await lastRevision(site.api, chart)] as const)),
  ]);
  const unwanted = known.filter(({ name }) => !terms.onlyForJoins && !wanted.some((addon) => addon.name === name));
  const secrets = site.secrets();
  const facts = { ...terms, readings, records: known, live, revisions: Object.fromEntries(revisions), secrets };
  const { changes, work } = planAddons(facts, renderings, unwanted, findings);
  return { changes: [...changes, ...unseen], work };
}
