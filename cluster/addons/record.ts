/** What Keelson remembers of an add-on. It is a Secret in the cluster, so it stays in step through a restore. */
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import { RECORD_FORMAT } from '../facts.ts';
import type { JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';
import { at } from '../settings.ts';
import type { Chart, LineEdit, Phase } from './addon.ts';
import { stub, type NamedRef } from './objects.ts';

export const RECORD_LABEL = 'keelson.io/addon';

/** A Secret holds 1 MiB. */
const LARGEST = 1_000_000;

export interface Manifest {
  url: string;
  digest: string;
  edits?: LineEdit[];
  objects: JsonObject[];
}

export interface AppliedObject {
  asked: JsonObject;
  /** What the same fields held afterwards, in the server's spelling. */
  got: JsonObject;
}

export interface AppliedChart {
  asked: Chart;
  /** The one that Helm took. */
  version: string;
  revision: number;
  objects: AppliedObject[];
}

export interface AddonRecord {
  name: string;
  module: string;
  phase: Phase;
  /** Higher for what was installed later, and so is removed sooner. */
  position: number;
  onRemoval?: string;
  leftovers: string[];
  version: string;
  /** False from before the first change until after the last. */
  settled: boolean;
  /** As they were downloaded, so that a plan downloads nothing. */
  manifests: Manifest[];
  /** Each is noted before it is made, and struck off after it is deleted. */
  owned: NamedRef[];
  amended: NamedRef[];
  releases: Pick<Chart, 'release' | 'namespace'>[];
  objects: AppliedObject[];
  amendments: AppliedObject[];
  chart?: AppliedChart;
  /** The secrets in all that. A later diff must hide them, though the inventory may no longer have them. */
  secrets: string[];
}

export function recordRef(name: string): NamedRef {
  return { apiVersion: 'v1', kind: 'Secret', namespace: 'kube-system', name: `keelson-addon-${name}` };
}

/** Brotli's window spans the whole record, so an object's three copies cost little more than one. */
export function packed(content: unknown): string {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  const bytes = brotliCompressSync(JSON.stringify(content), { params });
  if (bytes.length > LARGEST) throw new Refused('Its objects take more than 1 MB when compressed. Split it in two.');
  return bytes.toString('base64');
}

export function recordObject(record: AddonRecord): JsonObject {
  const { name, namespace = '' } = recordRef(record.name);
  const annotations = { 'keelson.io/format': String(RECORD_FORMAT), 'keelson.io/version': record.version };
  return {
    ...stub(recordRef(record.name)),
    metadata: { name, namespace, labels: { [RECORD_LABEL]: record.name }, annotations },
    type: RECORD_LABEL,
    data: { record: packed(record) },
  };
}

export function recordIn(secret: JsonObject): AddonRecord {
  if (Number(at(secret, 'metadata', 'annotations', 'keelson.io/format')) > RECORD_FORMAT) {
    throw new Refused('A newer Keelson manages this cluster. Upgrade Keelson.');
  }
  try {
    return JSON.parse(
      brotliDecompressSync(Buffer.from(String(at(secret, 'data', 'record')), 'base64')).toString(),
    ) as AddonRecord;
  } catch {
    const name = String(at(secret, 'metadata', 'name'));
    throw new Refused(`The Secret kube-system/${name} is damaged. Delete it, and Keelson applies that add-on anew.`);
  }
}
