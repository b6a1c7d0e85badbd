import type { Json, JsonObject } from '../../cluster/json.ts';
import { UNSAFE_KEY } from './formats/json.ts';
import { keyValues } from './formats/key-values.ts';
import { parseYaml } from './formats/yaml.ts';
import { refusal } from './refusal.ts';
import { asWritten, isTemplate } from './written.ts';
import type { Written } from './written.ts';

const ORIGIN = { file: '--extra-vars' };

/** JSON that reads back as the same value: text that only looks like a template stays marked. */
function portable(written: Written): Json {
  if (typeof written === 'string' && isTemplate(written)) return { [UNSAFE_KEY]: written };
  if (Array.isArray(written)) return written.map(portable);
  if (!(written instanceof Map)) return asWritten(written);
  return Object.fromEntries([...written].map(([key, inner]) => [String(key), portable(inner)]));
}

/** One `-e` argument. `@file` comes back as it is, for the worker to read. No message quotes the argument. */
export function parseExtraVars(argument: string): JsonObject | string {
  if (argument.startsWith('@')) return argument;
  if (/^[/.]/.test(argument)) throw refusal(ORIGIN, 'This looks like the name of a file.', 'Put @ in front of it.');
  if (/^\s*[[{]/.test(argument)) {
    const { root } = parseYaml(argument, ORIGIN);
    if (!(root instanceof Map)) throw refusal(ORIGIN, 'JSON or YAML here must be a map of variables.');
    return portable(root) as JsonObject;
  }
  const parsed = keyValues(argument);
  if (parsed === undefined) throw refusal(ORIGIN, 'A quote or a template is never closed.');
  if (parsed.words.length > 0) {
    throw refusal(ORIGIN, 'Expected key=value, JSON or @file.', `Quote a value that has spaces twice: -e "key='a b'".`);
  }
  return Object.fromEntries(parsed.pairs);
}
