/** Differences between objects, as the text of a plan. */
import { isObject, same, type Json, type JsonObject } from '../json.ts';
import { textDiff } from '../planner/describe.ts';
import { toYaml } from '../yaml.ts';
import { CRD, label, refOf } from './objects.ts';

const HIDDEN = '(hidden)';

/** A history holds each plan several times. */
const LONGEST_DIFF = 12_000;

/** Past this, comparing lines takes seconds, and nobody reads the result. */
const LARGEST_COMPARED = 60_000;

/** Before the values become YAML, whose quoting would disguise a secret from any later search. */
function masked(value: Json, secrets: string[]): Json {
  if (Array.isArray(value)) return value.map((item) => masked(item, secrets));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, masked(item, secrets)]));
  if (typeof value !== 'string') return value;
  return secrets.reduce(
    (text, secret) => (text === secret || secret.length > 3 ? text.replaceAll(secret, HIDDEN) : text),
    value,
  );
}

export function documentDiff(title: string, from: JsonObject | undefined, to: JsonObject, secrets: string[]): string[] {
  if (same(from, to)) return [];
  const forms = secrets
    .filter(Boolean)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), Buffer.from(secret).toString('base64')])
    .sort((a, b) => b.length - a.length);
  if (JSON.stringify([from, to]).length > LARGEST_COMPARED) return [`@@ ${title} changes, and is too long to show`];
  const [before = '', after = ''] = [from, to].map((one) => one && toYaml(masked(one, forms) as JsonObject));
  return [textDiff(title, before, after) || `@@ ${title}: a secret in it changes`];
}

export function objectDiff(
  from: JsonObject | undefined,
  to: JsonObject,
  secrets: string[],
  title = label(refOf(to)),
): string[] {
  if (same(from, to)) return [];
  if (to.kind === 'Secret') return [`@@ ${title} holds secrets, and is not shown`];
  return to.kind === CRD ? [`@@ ${title} changes`] : documentDiff(title, from, to, secrets);
}

export function abridged(parts: string[]): string {
  const text = parts.join('\n');
  if (text.length <= LONGEST_DIFF) return text;
  const end = Math.max(0, text.lastIndexOf('\n', LONGEST_DIFF));
  return `${text.slice(0, end)}\n@@ and ${text.slice(end + 1).split('\n').length} more lines`;
}
