/** Charts whose templates only name a value or the release. */
import { gunzipSync, gzipSync } from 'node:zlib';
import { packTar, unpackTar } from 'modern-tar';
import { merge, type JsonObject } from '../../../cluster/json.ts';
import { at } from '../../../cluster/settings.ts';
import { fromYaml } from '../../../cluster/yaml.ts';
import type { Bytes } from '../disk.ts';
import { NotSimulated } from '../program.ts';

export interface Rendered {
  metadata: JsonObject;
  manifest: string;
}

/** As `helm package` does. `files` are by their paths in the chart. */
export async function packageChart(name: string, version: string, files: Record<string, string>): Promise<Buffer> {
  const all = { 'Chart.yaml': JSON.stringify({ apiVersion: 'v2', name, version }), ...files };
  const entries = Object.entries(all).map(([path, body]) => ({
    header: { name: `${name}/${path}`, size: Buffer.byteLength(body), mtime: new Date(1.7e12) },
    body,
  }));
  return gzipSync(await packTar(entries));
}

export async function renderChart(archive: Bytes, Release: JsonObject, values: JsonObject): Promise<Rendered> {
  const entries = await unpackTar(gunzipSync(Buffer.from(archive, 'latin1')));
  const files = new Map(
    entries.map(({ header, data }) => [header.name.replace(/^[^/]*\//, ''), Buffer.from(data ?? []).toString()]),
  );
  const scope = { Release, Values: merge(fromYaml(files.get('values.yaml') ?? ''), values) };
  const evaluate = (action: string, path: string): string => {
    if (!/^(\.\w+)+$/.test(path)) throw new NotSimulated(`${action} in a chart`);
    return String(at(scope, ...path.split('.').slice(1)) ?? '');
  };
  const templates = [...files].filter(([path]) => path.startsWith('templates/'));
  return {
    metadata: fromYaml(files.get('Chart.yaml') ?? ''),
    manifest: templates.map(([, text]) => `---\n${text.replace(/\{\{ *(.*?) *\}\}/g, evaluate)}\n`).join(''),
  };
}
