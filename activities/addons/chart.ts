/** Brings an add-on's Helm release to the spec. */
import type { Chart } from '../../cluster/addons/addon.ts';
import { find, project, refOf, type NamedRef } from '../../cluster/addons/objects.ts';
import type { AppliedChart, AppliedObject } from '../../cluster/addons/record.ts';
import { same } from '../../cluster/json.ts';
import { notYet } from '../session.ts';
import { deleteFailedJobs, readLive } from './objects.ts';
import { asApplied } from './records.ts';
import { currentRelease, keepThroughUpgrade, lastRevision, objectsOf } from './releases.ts';
import type { Site } from './site.ts';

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

/** Whoever installed it. */
async function runningVersion({ api }: Site, asked: Chart): Promise<string | undefined> {
  const running = (await currentRelease(api, asked))?.chart.metadata;
  return running?.name === asked.chart.split('/').at(-1) ? running?.version : undefined;
}

/** Helm makes a revision and runs its hooks each time, so it runs only if something differs. */
export async function putChart(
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
