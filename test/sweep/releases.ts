/** A Helm whose end was not recorded runs again, and makes one more revision. So releases are compared without numbers. */
import { gunzipSync } from 'node:zlib';
import { RECORD_LABEL, recordIn } from '../../cluster/addons/record.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { at } from '../../cluster/settings.ts';

function releaseIn(secret: JsonObject): JsonObject {
  const text = Buffer.from(String(at(secret, 'data', 'release')), 'base64').toString();
  return JSON.parse(gunzipSync(Buffer.from(text, 'base64')).toString()) as JsonObject;
}

/** Each release as its latest revision, and each add-on's record with whether it names that one. */
export function withoutRevisions(objects: Record<string, JsonObject>): Record<string, Record<string, unknown>> {
  const compared: Record<string, Record<string, unknown>> = {};
  const latest = new Map<string, number>();
  const entries = Object.entries(objects);
  for (const [name, object] of entries) {
    if (object.type !== 'helm.sh/release.v1') {
      compared[name] = object;
      continue;
    }
    const { version, ...release } = releaseIn(object);
    const place = `${release.namespace}/${release.name}`;
    if (Number(version) > (latest.get(place) ?? 0)) {
      latest.set(place, Number(version));
      compared[`The release ${place}`] = release;
    }
    if (String(at(release, 'info', 'status')).startsWith('pending')) compared[`A pending revision of ${place}`] = {};
  }
  for (const [name, secret] of entries.filter(([, { type }]) => type === RECORD_LABEL)) {
    const { chart, ...record } = recordIn(secret);
    const revision = chart && chart.revision === latest.get(`${chart.asked.namespace}/${chart.asked.release}`);
    compared[name] = { ...secret, data: { ...record, chart: { ...chart, revision } } };
  }
  return compared;
}
