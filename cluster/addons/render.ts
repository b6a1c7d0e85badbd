/** From an add-on's settings and what was read for it, to all that it should have in the cluster. */
import { withoutPulls } from '../bundle/pods.ts';
import { Refused } from '../problem.ts';
import { same, type JsonObject } from '../json.ts';
import type { Chart, Input, Source, Wish } from './addon.ts';
import { MANIFEST_DIGESTS } from './digests.ts';
import { applicable, distinct, inOrder, label, refOf } from './objects.ts';
import type { AddonRecord, Manifest } from './record.ts';
import { moduleOf, type AddonSpec, type AddonsSpec } from './table.ts';

export type Surroundings = Omit<Wish<unknown>, 'settings' | 'version'>;

export interface Rendered {
  objects: JsonObject[];
  chart?: Chart;
  resources: JsonObject[];
  amendments: JsonObject[];
}

/** `running` is the version of one that somebody else installed. */
export function wishOf(addon: AddonSpec, around: Surroundings, record?: AddonRecord, running?: string): Wish<unknown> {
  const installed = record?.module === addon.module ? record.version : running;
  return { ...around, settings: addon.settings, version: addon.version ?? installed ?? moduleOf(addon).defaultVersion };
}

function mirrored(url: string, mirrors: AddonsSpec['mirrors']): string {
  return url.replace(/^\{(github|raw)\}/, (_whole, site: 'github' | 'raw') => mirrors[site]);
}

/** A mirror's copy is held to the digest of the original. */
export function sourcesOf(addon: AddonSpec, wish: Wish<unknown>, mirrors: AddonsSpec['mirrors']): Source[] {
  const own = (moduleOf(addon).sources?.(wish) ?? []).map(({ url, digest, edits }) => {
    const shipped = Object.hasOwn(MANIFEST_DIGESTS, url) ? `sha256:${MANIFEST_DIGESTS[url]}` : undefined;
    return { url, digest: digest ?? shipped, ...(edits && { edits }) };
  });
  const given = addon.sources?.map(({ url, digest }, index, all) => ({
    url: url.replaceAll('{version}', wish.version),
    digest: digest ?? (all.length === own.length ? own[index]?.digest : undefined),
  }));
  return (given ?? own).map((source) => ({ ...source, url: mirrored(source.url, mirrors) }));
}

/** With a digest it is the same file wherever it came from. Without one, a URL is read once. */
export function manifestFor({ url, digest, edits }: Source, known: Manifest[]): Manifest | undefined {
  return known.find(
    (one) => (digest === undefined ? one.url === url : one.digest === digest) && same(one.edits, edits),
  );
}

export function render(addon: AddonSpec, input: Input<unknown>, manifests: Manifest[]): Rendered {
  const module = moduleOf(addon);
  const upstream = manifests.flatMap(({ objects }) => objects);
  const chart = module.chart?.(input);
  const objects = inOrder((module.objects?.(input, upstream) ?? upstream).map(applicable));
  const rendered = {
    objects: input.cluster.downloadOptions.bundle ? withoutPulls(objects) : objects,
    chart: chart && (JSON.parse(JSON.stringify(chart)) as Chart),
    resources: (module.resources?.(input) ?? []).map(applicable),
    amendments: (module.amendments?.(input) ?? []).map(applicable),
  };
  const refs = [...rendered.objects, ...rendered.resources].map(refOf);
  const last = new Set(distinct(refs));
  const twice = refs.find((ref) => !last.has(ref));
  if (twice) throw new Refused(`It has ${label(twice)} twice.`);
  return rendered;
}
