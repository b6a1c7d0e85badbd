import { parse, parseAllDocuments, stringify } from 'yaml';
import { isObject, type JsonObject } from './json.ts';

// Kubernetes reads YAML 1.1, in which an unquoted `yes` or `0644` is not text.
const OPTIONS = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

export function toYaml(...documents: JsonObject[]): string {
  return documents.map((document) => stringify(document, OPTIONS)).join('---\n');
}

/** Text that does not parse counts as an empty document, so that a plan offers to write it anew. */
export function fromYaml(text: string): JsonObject {
  try {
    const value: unknown = parse(text, { uniqueKeys: false, logLevel: 'error' });
    return isObject(value) ? value : {};
  } catch {
    return {};
  }
}

export function allFromYaml(text: string): JsonObject[] {
  return parseAllDocuments(text)
    .map((document): unknown => document.toJS())
    .filter(isObject);
}
