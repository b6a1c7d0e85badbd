/** Helm's own records, which are Secrets. Reading them needs no Helm. */
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Chart } from '../../cluster/addons/addon.ts';
import { parseManifest } from '../../cluster/addons/manifest.ts';
import {
  applicable,
  inNamespace,
  isPrecious,
  names,
  refOf,
  stub,
  type NamedRef,
} from '../../cluster/addons/objects.ts';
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
  chart: { metadata: { name: string; version: string } };
}

const KEEPER = 'keelson-keep';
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

/** Whatever came of it. 0 if there is none. */
export async function lastRevision(api: Kubectl, { release, namespace }: ReleaseName): Promise<number> {
  const args = ['get', 'secrets', `--namespace=${namespace}`, `--selector=owner=helm,name=${release}`];
  const numbers = await api.run("read Helm's records", [
    ...args,
    '--output=jsonpath={.items[*].metadata.labels.version}',
  ]);
  return Math.max(...numbers.split(' ').map(Number));
}

export async function currentRelease(api: Kubectl, name: ReleaseName): Promise<Release | undefined> {
  return (await revisionsOf(api, name, 'status=deployed')).map(decode).at(-1);
}

export function objectsOf({ manifest = '', namespace }: Release): JsonObject[] {
  return inNamespace(parseManifest(manifest, "Helm's release"), namespace).map(applicable);
}

function stays(object: JsonObject, spared: NamedRef[]): boolean {
  return isPrecious(refOf(object)) || object.kind === 'Namespace' || spared.some((ref) => names(ref, object));
}

/** Before an upgrade deletes what a chart no longer has, Helm looks for this annotation on the live object. */
export async function keepThroughUpgrade(api: Kubectl, name: ReleaseName, spared: NamedRef[]): Promise<void> {
  // With no revision deployed, Helm goes by the one that failed.
  const release = (await currentRelease(api, name)) ?? (await revisionsOf(api, name)).map(decode).at(-1);
  const objects = (release ? objectsOf(release) : []).filter((object) => stays(object, spared));
  const marks = (await readLive(api, objects.map(refOf))).map((object) => patched(stub(refOf(object)), KEEP));
  await applyObjects(api, name.release, marks, KEEPER);
}

/** An uninstall looks for it in the stored manifest alone. Gives whether there is a release at all. */
export async function keepThroughUninstall(api: Kubectl, name: ReleaseName, spared: NamedRef[]): Promise<boolean> {
  const secret = (await revisionsOf(api, name)).at(-1);
  if (secret === undefined) return false;
  const release = decode(secret);
  const objects = objectsOf(release);
  if (!objects.some((object) => stays(object, spared))) return true;
  const manifest = toYaml(...objects.map((object) => (stays(object, spared) ? patched(object, KEEP) : object)));
  const stored = Buffer.from(gzipSync(JSON.stringify({ ...release, manifest })).toString('base64')).toString('base64');
  await applyObjects(api, name.release, [patched(stub(refOf(secret)), { data: { release: stored } })], KEEPER);
  return true;
}
