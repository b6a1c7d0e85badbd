/** Helm's own records, which are Secrets. Reading them needs no Helm. */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Chart } from '../../cluster/addons/addon.ts';
import { parseManifest } from '../../cluster/addons/manifest.ts';
import { applicable, isPrecious, refOf, stub } from '../../cluster/addons/objects.ts';
import { patched } from '../../cluster/addons/patch.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { at } from '../../cluster/settings.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { applyObjects, readLive, readSelected } from './objects.ts';
import type { Kubectl } from './site.ts';

export type ReleaseName = Pick<Chart, 'release' | 'namespace'>;

interface Release {
  version: number;
  namespace: string;
  manifest?: string;
  chart: { metadata: { version: string } };
}

const KEEP = { metadata: { annotations: { 'helm.sh/resource-policy': 'keep' } } };

/** Oldest first. */
export async function revisionsOf(
  api: Kubectl,
  { release, namespace }: ReleaseName,
  status = 'status',
): Promise<JsonObject[]> {
  const number = (secret: JsonObject): number => Number(at(secret, 'metadata', 'labels', 'version'));
  return (await readSelected(api, 'secrets', namespace, `owner=helm,name=${release},${status}`)).sort(
    (a, b) => number(a) - number(b),
  );
}

function decode(secret: JsonObject): Release {
  const text = Buffer.from(String(at(secret, 'data', 'release')), 'base64').toString();
  return JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString()) as Release;
}

export async function currentRelease(api: Kubectl, name: ReleaseName): Promise<Release | undefined> {
  return (await revisionsOf(api, name, 'status=deployed')).map(decode).at(-1);
}

export function objectsOf({ manifest = '', namespace }: Release): JsonObject[] {
  return parseManifest(manifest, "Helm's release").map((object) =>
    applicable(patched(object, { metadata: { namespace: refOf(object).namespace ?? namespace } })),
  );
}

function holdsData(object: JsonObject): boolean {
  return isPrecious(refOf(object)) || object.kind === 'Namespace';
}

/** Before an upgrade deletes what a chart no longer has, Helm looks for this annotation on the live object. */
export async function keepThroughUpgrade(api: Kubectl, name: ReleaseName): Promise<void> {
  const release = await currentRelease(api, name);
  const live = await readLive(api, (release ? objectsOf(release) : []).filter(holdsData).map(refOf));
  await applyObjects(
    api,
    'keep',
    live.map((object) => patched(stub(refOf(object)), KEEP)),
  );
}

/** An uninstall looks for it in the stored manifest alone. Gives whether there is a release at all. */
export async function keepThroughUninstall(api: Kubectl, name: ReleaseName): Promise<boolean> {
  const secret = (await revisionsOf(api, name)).at(-1);
  if (secret === undefined) return false;
  const release = decode(secret);
  const objects = parseManifest(release.manifest ?? '', "Helm's release");
  if (!objects.some(holdsData)) return true;
  const manifest = toYaml(...objects.map((object) => (holdsData(object) ? patched(object, KEEP) : object)));
  const stored = Buffer.from(gzipSync(JSON.stringify({ ...release, manifest })).toString('base64')).toString('base64');
  await applyObjects(api, 'keep', [patched(stub(refOf(secret)), { data: { release: stored } })]);
  return true;
}
