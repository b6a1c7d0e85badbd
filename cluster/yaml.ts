import { parse, parseAllDocuments, stringify, type ScalarTag } from 'yaml';
import { isObject, type JsonObject } from './json.ts';

/** Kubernetes reads whole numbers as Go does, so also `0o644` and `0XFF`, which YAML 1.1 leaves as text. */
export const GO_INTEGER: ScalarTag = {
  tag: 'tag:yaml.org,2002:int',
  default: true,
  test: /^(?:[-+]_*)?0_*(?:b_*[01][01_]*|o_*[0-7][0-7_]*|x_*[\da-f][\da-f_]*)$/i,
  resolve: (text) => (text.startsWith('-') ? -1 : 1) * Number(text.replace(/[-+_]/g, '')),
};

// Kubernetes reads YAML 1.1, in which an unquoted `yes` or `0644` is not text.
const OPTIONS = { version: '1.1', aliasDuplicateObjects: false, lineWidth: 0 } as const;

export function toYaml(...documents: JsonObject[]): string {
  return documents.map((document) => stringify(document, { ...OPTIONS, compat: [GO_INTEGER] })).join('---\n');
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
