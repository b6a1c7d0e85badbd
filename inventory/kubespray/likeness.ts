import { createHash } from 'node:crypto';
import { canonical, isObject, type Json } from '../../cluster/json.ts';

function normalised(value: Json): Json {
  if (Array.isArray(value)) return value.length === 0 ? '' : value.map(normalised);
  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, inner]) => [key, normalised(inner)]);
    return entries.length === 0 ? '' : (Object.fromEntries(entries) as Json);
  }
  const text = String(value ?? '').trim();
  if (/^(true|yes|on)$/i.test(text)) return 'true';
  if (/^(false|no|off)$/i.test(text)) return 'false';
  return /\{[{%]/.test(text) ? text.replace(/\s+/g, '') : text;
}

/** A short digest that is the same for every spelling of a value: `yes` and `"true"`, `[]` and nothing. */
export function likeness(value: Json): string {
  return createHash('sha256')
    .update(canonical(normalised(value)))
    .digest('base64url')
    .slice(0, 8);
}
