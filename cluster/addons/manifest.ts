import { parseAllDocuments, type Tags } from 'yaml';
import { isObject, type Json, type JsonObject } from '../json.ts';
import { Refused } from '../problem.ts';
import { at } from '../settings.ts';

/** Kubernetes reads YAML 1.1, but leaves dates and the likes of `65535:1` as text. */
function withoutTimes(tags: Tags): Tags {
  return tags.filter(
    (tag) =>
      typeof tag === 'string' || (!tag.tag.endsWith(':timestamp') && !('format' in tag && tag.format === 'TIME')),
  );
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

/** Its errors quote nothing, since a manifest may hold secrets. */
export function parseManifest(text: string, origin: string): JsonObject[] {
  const options = { version: '1.1', customTags: withoutTimes, uniqueKeys: false, prettyErrors: false } as const;
  const refuse = (offset: number, fault: string): never => {
    throw new Refused(`${origin}, line ${text.slice(0, offset).split('\n').length}: ${fault}.`);
  };
  return parseAllDocuments(text, options).flatMap((document) => {
    const [error] = document.errors;
    if (error) refuse(error.pos[0], `this is not YAML (${error.code})`);
    return itemsOf(document.toJS() as Json).map((item) =>
      isManifestObject(item)
        ? item
        : refuse(document.contents?.range[0] ?? 0, 'an object needs an apiVersion, a kind and a name'),
    );
  });
}
