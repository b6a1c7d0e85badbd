/** Files on the worker. A spec holds a file's digest and never its text, which may be long or hold secrets. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { diffLines } from 'diff';
import type { LineEdit, Source } from '../../../cluster/addons/addon.ts';
import { parseManifest } from '../../../cluster/addons/manifest.ts';
import type { Json, JsonObject } from '../../../cluster/json.ts';
import { Refused } from '../../../cluster/problem.ts';
import { seal, unseal } from '../../../cluster/sealed.ts';
import { mentionsIn } from '../../definitions.ts';
import type { Scope } from '../../scope.ts';
import { at, leavesOf } from '../../sealing.ts';
import type { Name } from '../../variables/table.ts';

export function isUrl(text: string): boolean {
  return /^https?:\/\//.test(text);
}

function refuseFile(scope: Scope, variable: Name, path: string, cause: string, remedy: string): undefined {
  scope.refuse(variable, `${variable} names ${path}, which ${cause}.`, remedy);
  return undefined;
}

export function localFile(scope: Scope, variable: Name, name: string): (Source & { bytes: Buffer }) | undefined {
  const path = resolve(scope.source.directory, name);
  try {
    const bytes = readFileSync(path);
    return {
      url: pathToFileURL(path).href,
      digest: `sha256:${createHash('sha256').update(bytes).digest('hex')}`,
      bytes,
    };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === 'EISDIR'
      ? refuseFile(scope, variable, path, 'is a folder', 'List each manifest, or pack a chart with `helm package`.')
      : refuseFile(scope, variable, path, `cannot be read (${code})`, 'Correct the path.');
  }
}

/** The variables that a template mentions, with seals in place of their secrets, and what each seal stands for. */
function sealedVariables(scope: Scope, host: string, template: string): [JsonObject, Map<string, string>] {
  const [overrides, secrets]: [JsonObject, Map<string, string>] = [{}, new Map()];
  for (const variable of mentionsIn(template).filter((name) => scope.source.definitions.of(host).has(name))) {
    const given = scope.reader.evaluate(host, variable);
    if (!given?.secretPaths.length) continue;
    const holder = { value: structuredClone(given.value) };
    for (const { leaf, path } of given.secretPaths.flatMap((root) => leavesOf(at(given.value, root), root))) {
      const [text, steps] = [seal({ host, variable, path }), ['value', ...path]];
      (at(holder, steps.slice(0, -1)) as Record<string, Json>)[steps.at(-1) ?? ''] = text;
      secrets.set(text, leaf);
    }
    overrides[variable] = holder.value;
  }
  return [overrides, secrets];
}

function renderTemplate(scope: Scope, variable: Name, path: string, template: string): string[] | undefined {
  const clear = scope.render(variable, template);
  if (typeof clear?.value !== 'string') return clear && [JSON.stringify(clear.value)];
  if (clear.secretPaths.length === 0) return [clear.value];
  const host = scope.hostFor(variable);
  const [overrides, secrets] = sealedVariables(scope, host, template);
  const inventory = scope.source.inventory.within({ overrides: { ...overrides, [variable]: template } });
  const sealed = scope.reader.evaluate(host, variable, inventory);
  if (sealed?.secretPaths.length === 0 && unseal(sealed.value, secrets) === clear.value) {
    return [clear.value, String(sealed.value)];
  }
  const remedy = 'Give the result a variable of its own, and put that into the template as it is.';
  return refuseFile(scope, variable, path, 'passes a secret through a filter or a lookup', remedy);
}

function editsBetween(template: string, text: string): LineEdit[] {
  const edits: LineEdit[] = [];
  let line = 0;
  for (const { added, removed, value, count } of diffLines(template, text)) {
    if (added || removed) edits.push({ line, count: removed ? count : 0, text: added ? value : '' });
    if (!added) line += count;
  }
  return edits;
}

/** An inventory is evaluated twice for each plan, and a long manifest takes seconds to parse. */
const sound = new Set<string>();

function check(scope: Scope, path: string, text: string): void {
  const key = createHash('sha256').update(text).digest('hex');
  try {
    if (sound.has(key) || parseManifest(text, path).length > 0) sound.add(key);
    else scope.reader.findings.add({ severity: 'error', message: 'This manifest holds no objects.', file: path });
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    for (const problem of error.problems) scope.reader.findings.add(problem);
  }
}

export function manifestAt(scope: Scope, variable: Name, name: string, isTemplate: boolean): Source[] {
  const file = localFile(scope, variable, name);
  if (file === undefined) return [];
  const { bytes, ...source } = file;
  const [path, content] = [resolve(scope.source.directory, name), bytes.toString()];
  if (content.startsWith('$ANSIBLE_VAULT')) {
    refuseFile(scope, variable, path, 'is encrypted', 'Make it a template, and keep its secrets in vaulted variables.');
    return [];
  }
  const [text, sealed = text] =
    isTemplate && /\{[{%#]/.test(content) ? (renderTemplate(scope, variable, path, content) ?? []) : [content];
  if (text === undefined || sealed === undefined) return [source];
  check(scope, path, text);
  return [sealed === content ? source : { ...source, edits: editsBetween(content, sealed) }];
}
