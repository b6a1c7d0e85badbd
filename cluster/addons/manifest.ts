import { Composer, Parser, type Document, type Tags } from 'yaml';
import { isObject, type Json, type JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';
import { at } from '../settings.ts';
import { GO_INTEGER } from '../yaml.ts';
import type { LineEdit } from './addon.ts';

/** Kubernetes reads YAML 1.1, but leaves dates and the likes of `65535:1`, `.` and `e2` as text. */
function asKubernetesReads(tags: Tags): Tags {
  return [...tags, GO_INTEGER].flatMap((tag): Tags => {
    if (typeof tag === 'string' || tag.collection) return [tag];
    if (tag.tag.endsWith(':timestamp') || tag.format === 'TIME') return [];
    if (!tag.tag.endsWith(':float') || !tag.test || tag.test.test('.inf')) return [tag];
    return [{ ...tag, test: new RegExp(`^(?=[-+]?\\.?\\d)(?:${tag.test.source})`) }];
  });
}

export function isManifestObject(value: unknown): value is JsonObject {
  return (
    isObject(value) &&
    [value.apiVersion, value.kind, at(value, 'metadata', 'name')].every((one) => typeof one === 'string' && one !== '')
  );
}

function itemsOf(value: Json): Json[] {
  if (value === null) return [];
  const isList = isObject(value) && String(value.kind).endsWith('List') && Array.isArray(value.items);
  return isList ? (value.items as Json[]) : [value];
}

function valueOf(document: Document): Json | undefined {
  try {
    return document.toJS({ maxAliasCount: 10_000 }) as Json;
  } catch {
    return undefined;
  }
}

/** One at a time, since a large manifest takes seconds. Its errors quote nothing, since a manifest may hold secrets. */
export function* objectsOfManifest(text: string, origin: string): Generator<JsonObject> {
  const refuse = (offset: number, fault: string): never => {
    const line = text.slice(0, offset).split('\n').length;
    throw new Refused([{ severity: 'error', message: `${fault}.`, file: origin, line }]);
  };
  const composer = new Composer({
    version: '1.1',
    customTags: asKubernetesReads,
    uniqueKeys: false,
    logLevel: 'error',
  });
  for (const document of composer.compose(new Parser().parse(text))) {
    const [error] = document.errors;
    if (error) refuse(error.pos[0], `This is not YAML (${error.code})`);
    const start = document.contents?.range[0] ?? 0;
    const value = valueOf(document);
    for (const item of itemsOf(
      value === undefined ? refuse(start, 'An alias in this object cannot be resolved') : value,
    )) {
      yield isManifestObject(item) ? item : refuse(start, 'An object needs an apiVersion, a kind and a name');
    }
  }
}

export function parseManifest(text: string, origin: string): JsonObject[] {
  return [...objectsOfManifest(text, origin)];
}

export function withEdits(text: string, edits: LineEdit[] = []): string {
  const lines = text.split(/(?<=\n)/);
  for (const { line, count, text: added } of edits.toReversed()) lines.splice(line, count, added);
  return lines.join('');
}
