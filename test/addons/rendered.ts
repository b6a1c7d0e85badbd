/** From an inventory's variables to what a module makes of them, with no cluster. Call these inside a test. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fetchSource } from '../../activities/addons/fetch.ts';
import type { Input, Source } from '../../cluster/addons/addon.ts';
import { parseManifest, withEdits } from '../../cluster/addons/manifest.ts';
import type { Manifest } from '../../cluster/addons/record.ts';
import { render, sourcesOf, wishOf, type Rendered, type Surroundings } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonsSpec } from '../../cluster/addons/table.ts';
import type { JsonObject } from '../../cluster/json.ts';
import type { Problem } from '../../cluster/problem.ts';
import { isNode } from '../../cluster/scope.ts';
import { sealsIn } from '../../cluster/sealed.ts';
import { BUILT, site } from '../inventory/site.ts';

export interface Case {
  title: string;
  vars: Record<string, unknown>;
  /** The text of a control plane's files, by path. */
  files?: Record<string, string>;
}

/** The makers' manifests, as `<host>/<path>`. They are no part of the repository. */
export const UPSTREAM = resolve(import.meta.dirname, '../../../shared/upstream');
export const HAS_UPSTREAM = existsSync(UPSTREAM);

export interface Setting {
  /** An INI inventory, in place of one control plane and two workers. */
  hosts?: string;
  /** More files in the inventory's folder. */
  inventoryFiles?: Record<string, string>;
  kubernetes?: string;
  /** Folders laid out like `UPSTREAM`, and looked in first. */
  mirrors?: string[];
  /** The text of a control plane's files, by path. Any other holds its own path. */
  files?: Record<string, string>;
}

export interface Asked {
  addons: AddonsSpec;
  around: Surroundings;
  secrets: string[];
  warnings: string[];
}

/** All that is on by default is off, unless `vars` turns it on. Throws if the inventory is refused. */
export async function asked(vars: object, { hosts, inventoryFiles, kubernetes }: Setting = {}): Promise<Asked> {
  const read = await site({ ...BUILT, ...vars }, { hosts, files: inventoryFiles });
  const refusals = [...read.errors, ...read.unbuilt];
  if (refusals.length > 0) throw new Error(refusals.join('\n'));
  const spec = read.unsealed(read.spec);
  return {
    addons: spec.addons as AddonsSpec,
    around: {
      cluster: spec.cluster,
      kubernetes: kubernetes ?? '1.34.3',
      controlPlanes: spec.hosts.filter(({ roles }) => roles.controlPlane),
      etcdHosts: spec.hosts.filter(({ roles }) => roles.etcd),
      nodeCount: spec.hosts.filter(isNode).length,
    },
    secrets: [...sealsIn(JSON.stringify(read.spec)).keys()].map((seal) => read.unsealed(seal)),
    warnings: read.warnings,
  };
}

/** Verified as any download is. */
export function fromMirrors({ url, digest }: Source, mirrors: string[] = []): Promise<Buffer> {
  const { protocol, host, pathname } = new URL(url);
  const copy = [...mirrors, UPSTREAM].map((folder) => join(folder, host, pathname)).find((path) => existsSync(path));
  if (copy === undefined && protocol !== 'file:') throw new Error(`No mirror has ${url}.`);
  const source = { url: copy === undefined ? url : pathToFileURL(copy).href, digest };
  return fetchSource(source, [], 1, new AbortController().signal);
}

export interface RenderSetting extends Setting {
  /** In place of all the module's manifests: YAML, or objects. */
  upstream?: string | JsonObject[];
  live?: JsonObject[];
  installed?: string[];
}

export interface Made extends Rendered {
  version: string;
  sources: Source[];
  images: string[];
  /** From the module's `check`. */
  problems: Problem[];
  /** The inventory's. */
  warnings: string[];
  /** Among objects, resources and amendments, as `Kind/name`. Throws if there is none. */
  get(what: string): JsonObject;
}

const parsed = new Map<string, JsonObject[]>();

async function manifestOf(source: Source, mirrors?: string[]): Promise<Manifest> {
  const text = withEdits((await fromMirrors(source, mirrors)).toString(), source.edits);
  if (!parsed.has(text)) parsed.set(text, parseManifest(text, source.url));
  return { url: source.url, digest: source.digest ?? '', objects: structuredClone(parsed.get(text) ?? []) };
}

/** `name` is the add-on's, which is mostly its module's. */
export async function rendered(name: string, vars: object, setting: RenderSetting = {}): Promise<Made> {
  const { upstream, live = [], installed = [], files = {} } = setting;
  const { addons, around, warnings } = await asked(vars, setting);
  const addon = addons.wanted.find((one) => one.name === name);
  if (!addon) throw new Error(`${name} is off. These are on: ${addons.wanted.map((one) => one.name).join(', ')}.`);
  const module = moduleOf(addon);
  const wish = wishOf(addon, around, undefined, module.running?.(live));
  const sources = sourcesOf(addon, wish, addons.mirrors);
  const texts = (module.files?.(wish) ?? []).map((path) => [path, files[path] ?? path] as const);
  const input: Input<unknown> = { ...wish, live, installed, files: Object.fromEntries(texts) };
  const given = typeof upstream === 'string' ? parseManifest(upstream, 'the test') : upstream;
  const manifests = given
    ? [{ url: '', digest: '', objects: given }]
    : await Promise.all(sources.map((source) => manifestOf(source, setting.mirrors)));
  const made = render(addon, input, manifests);
  return {
    ...made,
    version: wish.version,
    sources,
    images: module.images(wish),
    problems: module.check?.(input) ?? [],
    warnings,
    get(what) {
      const found = [...made.objects, ...made.resources, ...made.amendments].find(
        ({ kind, metadata }) => `${String(kind)}/${String((metadata as JsonObject).name)}` === what,
      );
      if (!found) throw new Error(`${name} has no ${what}.`);
      return found;
    },
  };
}
