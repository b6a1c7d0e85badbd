import { readdirSync, readFileSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { isObject, merge, type Json, type JsonObject } from '../../cluster/json.ts';
import type { HostFile } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { yamlFile } from './files.ts';
import { nested, withoutHeader } from './passed.ts';

export interface Patch {
  /** kubeadm reads the target and the type from it, and applies patches in the order of their names. */
  fileName: string;
  body: Json;
  variable: 'kubeadm_patches' | 'kubeadm_extra_patches';
}

const FILE_NAME =
  /^(kube-apiserver|kube-controller-manager|kube-scheduler|etcd|kubeletconfiguration)[\w.-]*?(\+(strategic|merge|json))?\.(yaml|json)$/;

export function patchDirOf(scope: Scope): string {
  const patches = scope.peek('kubeadm_patches');
  const old = !Array.isArray(patches) && patches.enabled ? patches.dest_dir : undefined;
  return old ?? scope.get('kubeadm_patches_dir') ?? scope.get('kubeadm_patch_dir');
}

/** One patch for each document in the file. */
function patchesIn(
  scope: Scope,
  variable: Patch['variable'],
  fileName: string,
  path: string,
  isTemplate: boolean,
): Patch[] {
  if (!FILE_NAME.test(fileName)) {
    const remedy = 'Name it like kube-apiserver+strategic.yaml.';
    scope.refuse(variable, `${variable} has ${fileName}, a name that kubeadm does not take for a patch.`, remedy);
    return [];
  }
  const refuse = (cause: string): Patch[] => {
    scope.refuse(variable, `${variable} names ${path}, which ${cause}.`, 'Correct the file or its path.');
    return [];
  };
  let content: Json | undefined;
  try {
    content = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    return refuse(`cannot be read (${(error as NodeJS.ErrnoException).code})`);
  }
  if (isTemplate) {
    const rendered = scope.render(variable, content);
    if (rendered && rendered.secretPaths.length > 0)
      return refuse('takes in a secret. Only kubeadm_patches can hold one');
    content = rendered?.value;
  }
  if (typeof content !== 'string') return content === undefined ? [] : [{ fileName, body: content, variable }];
  const documents = parseAllDocuments(content, { version: '1.1' });
  const [error] = documents.flatMap((document) => document.errors);
  if (error) return refuse(`is not YAML at line ${error.linePos?.[0].line}`);
  return documents
    .map((document) => ({ fileName, body: document.toJS() as Json, variable }))
    .filter(({ body }) => body);
}

function kubesprayPatches(scope: Scope): Patch[] {
  const [clear, sealed] = [scope.peek('kubeadm_patches'), scope.get('kubeadm_patches')];
  if (Array.isArray(clear) && Array.isArray(sealed)) {
    return clear.map(({ target, type }, index) => ({
      fileName: `${target}${index}+${type}.yaml`,
      body: sealed[index]?.patch ?? {},
      variable: 'kubeadm_patches',
    }));
  }
  if (Array.isArray(clear) || !clear.enabled) return [];
  const folder = resolve(scope.source.directory, clear.source_dir ?? 'patches');
  try {
    return readdirSync(folder).flatMap((name) =>
      patchesIn(scope, 'kubeadm_patches', name, resolve(folder, name), false),
    );
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    scope.refuse(
      'kubeadm_patches',
      `kubeadm_patches.source_dir (${folder}) cannot be read (${code}).`,
      'Correct the path.',
    );
    return [];
  }
}

/** ansible-kubeadm puts its patches on control planes alone. */
export function patchesOf(scope: Scope, controlPlane: boolean): Patch[] {
  if (!scope.get('enable_kubeadm_patches')) return [];
  const templates = Object.entries(controlPlane ? scope.peek('kubeadm_extra_patches') : {}).flatMap(([name, path]) =>
    patchesIn(scope, 'kubeadm_extra_patches', name.replace(/\.j2$/, ''), resolve(scope.source.directory, path), true),
  );
  return [...kubesprayPatches(scope), ...templates];
}

const forKubelet = ({ fileName }: Patch): boolean => fileName.startsWith('kubeletconfiguration');

export function podPatchFiles(scope: Scope, patches: Patch[], folder: string): HostFile[] {
  const files = new Map<string, HostFile>();
  for (const { fileName, body } of patches.filter((patch) => !forKubelet(patch))) {
    // kubeadm reads every patch as YAML, whatever its extension.
    const file = yamlFile(posix.join(folder, fileName), body);
    const earlier = files.get(fileName);
    files.set(fileName, {
      ...earlier,
      ...file,
      content: earlier ? `${earlier.content}---\n${file.content}` : file.content,
      mode: file.sensitive ? file.mode : scope.get('kubeadm_patch_mode'),
      owner: scope.get('kubeadm_patch_owner'),
      group: scope.get('kubeadm_patch_group'),
    });
  }
  return [...files.values()];
}

/** A JSON patch as merge patches, if it only sets and removes fields. */
function asMerges(operations: Json[]): JsonObject[] | undefined {
  const layers = operations.map((operation) => {
    if (!isObject(operation) || typeof operation.path !== 'string') return undefined;
    const keys = operation.path
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    if (keys.length === 0 || keys.some((key) => /^(\d+|-)$/.test(key))) return undefined;
    if (operation.op === 'remove') return nested(keys, null);
    const sets = operation.op === 'add' || operation.op === 'replace';
    return sets ? [nested(keys, null), nested(keys, operation.value ?? null)] : undefined;
  });
  return layers.every((layer) => layer !== undefined) ? layers.flat() : undefined;
}

function withoutNulls(fields: JsonObject): JsonObject {
  const kept = Object.entries(fields).filter(([, value]) => value !== null);
  return Object.fromEntries(kept.map(([key, value]) => [key, isObject(value) ? withoutNulls(value) : value]));
}

export function patchKubelet(scope: Scope, config: JsonObject, patches: Patch[]): JsonObject {
  const ordered = patches
    .filter(forKubelet)
    .sort((a, b) => Buffer.compare(Buffer.from(a.fileName), Buffer.from(b.fileName)));
  const layers = ordered.flatMap(({ body, fileName, variable }) => {
    if (isObject(body)) return [withoutHeader(body)];
    const merges = Array.isArray(body) ? asMerges(body) : undefined;
    if (merges) return merges;
    const message = `${variable} has a patch (${fileName}) that does more than set or remove the kubelet's fields.`;
    scope.refuse(variable, message, 'Write it as a merge patch, with whole lists.');
    return [];
  });
  return withoutNulls(merge(config, ...layers));
}
