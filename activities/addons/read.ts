/** Reads what add-ons need, for a plan and for the run alike. */
import { createHash } from 'node:crypto';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Source } from '../../cluster/addons/addon.ts';
import { parseManifest } from '../../cluster/addons/manifest.ts';
import { refOf } from '../../cluster/addons/objects.ts';
import { planAddons, renderChecked, type AddonReading } from '../../cluster/addons/plan.ts';
import type { AddonRecord, Manifest } from '../../cluster/addons/record.ts';
import { manifestFor, sourcesOf, wishOf, type Surroundings } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from '../../cluster/addons/table.ts';
import type { Findings } from '../../cluster/planner/findings.ts';
import { Refused } from '../../cluster/problem.ts';
import { readLive } from './objects.ts';
import { currentRelease } from './releases.ts';
import type { Site } from './site.ts';

async function download(site: Site, source: Source): Promise<Manifest> {
  const bytes = await site.fetch(source);
  const digest = source.digest ?? `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
  // Parsing a large manifest takes seconds, and a heartbeat has to get through between one and the next.
  await breathe();
  const objects = parseManifest(bytes.toString(), source.url);
  if (objects.length === 0) throw new Refused(`${source.url} holds no objects.`);
  return { url: source.url, digest, objects };
}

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
  const wish = wishOf(addon, around, record);
  const manifests: Manifest[] = [];
  for (const [index, { url, digest }] of sourcesOf(addon, wish, mirrors).entries()) {
    const source = { url, digest: approved[index] ?? digest };
    manifests.push(manifestFor(source, record?.manifests ?? []) ?? (await download(site, source)));
  }
  const live = records ? await readLive(site.api, module.reads?.(wish) ?? []) : [];
  const files: Record<string, string> = {};
  for (const path of module.files?.(wish) ?? []) files[path] = records ? await site.readFile(path) : '';
  site.hide(Object.values(files));
  return { addon, manifests, input: { ...wish, live, files, installed: (records ?? []).map(({ name }) => name) } };
}

export interface AddonTerms {
  /** Undefined before there is a cluster. */
  records?: AddonRecord[];
  growing: boolean;
  /** It leaves alone all but what joining nodes depend on. */
  scaling: boolean;
}

export async function surveyAddons(
  site: Site,
  { wanted, mirrors }: AddonsSpec,
  around: Surroundings,
  { records, growing, scaling }: AddonTerms,
  findings: Findings,
): Promise<ReturnType<typeof planAddons>> {
  const concerned = wanted.filter((addon) => !scaling || moduleOf(addon).phase !== 'addons');
  const attempts = concerned.map((addon) =>
    readAddon(site, { addon, mirrors }, around, records).catch((error: unknown) => {
      if (!(error instanceof Refused)) throw error;
      for (const { message, remedy } of error.problems) findings.refuse(`${addon.name}: ${message}`, remedy);
      return [];
    }),
  );
  const readings = (await Promise.all(attempts)).flat();
  const renderings = readings.map((reading) => renderChecked(reading, findings));
  const charts = (records ?? []).flatMap(({ chart }) => chart ?? []);
  const refs = [
    ...renderings.flatMap((one) => (one ? [...one.objects, ...one.resources, ...one.amendments] : [])).map(refOf),
    ...(records ?? []).flatMap(({ owned, amended }) => [...owned, ...amended]),
    ...charts.flatMap(({ objects }) => objects.map(({ asked }) => refOf(asked))),
  ];
  const [live, revisions] = await Promise.all([
    records ? readLive(site.api, refs) : [],
    Promise.all(
      charts.map(
        async ({ asked }) =>
          [`${asked.namespace}/${asked.release}`, (await currentRelease(site.api, asked))?.version ?? 0] as const,
      ),
    ),
  ]);
  const unwanted = scaling ? [] : (records ?? []).filter(({ name }) => !wanted.some((addon) => addon.name === name));
  const facts = {
    readings,
    records: records ?? [],
    live,
    revisions: Object.fromEntries(revisions),
    secrets: site.secrets(),
    growing,
  };
  return planAddons(facts, renderings, unwanted, findings);
}
