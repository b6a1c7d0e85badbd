/** Cilium's images, as its chart names them. */
import { merge, type JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Image } from '../patch.ts';

export const CILIUM_VERSION = '1.20.1';

interface Row {
  /** In the chart's values. */
  path: string[];
  name: string;
  /** In the chart of `CILIUM_VERSION`, for an image that is released apart from Cilium. */
  tag?: string;
  runs(values: JsonObject): boolean;
}

const hasUi = (values: JsonObject): boolean => at(values, 'hubble', 'ui', 'enabled') === true;

const IMAGES = {
  agent: { path: ['image'], name: 'cilium', runs: () => true },
  operator: { path: ['operator', 'image'], name: 'operator', runs: () => true },
  envoy: {
    path: ['envoy', 'image'],
    name: 'cilium-envoy',
    tag: 'v1.37.5-1786810558-766ccfb37260a43e9d228837aa84ce3faf9f64e7',
    runs: (values) => at(values, 'envoy', 'enabled') !== false && values.l7Proxy !== false,
  },
  relay: {
    path: ['hubble', 'relay', 'image'],
    name: 'hubble-relay',
    runs: (values) => at(values, 'hubble', 'relay', 'enabled') === true,
  },
  ui: { path: ['hubble', 'ui', 'frontend', 'image'], name: 'hubble-ui', tag: 'v0.13.5', runs: hasUi },
  uiBackend: { path: ['hubble', 'ui', 'backend', 'image'], name: 'hubble-ui-backend', tag: 'v0.13.5', runs: hasUi },
  certgen: {
    path: ['certgen', 'image'],
    name: 'certgen',
    tag: 'v0.4.9',
    runs: (values) => at(values, 'hubble', 'tls', 'auto', 'method') === 'cronJob',
  },
} satisfies Record<string, Row>;

export type CiliumImages = Record<keyof typeof IMAGES, Image>;

/** The chart's digest would win over a tag, and a copy in another registry seldom keeps it. */
export function imageValues(images: CiliumImages): JsonObject {
  const layers = Object.entries<Row>(IMAGES).map(([key, { path, name }]) => {
    const { repository, tag } = images[key as keyof CiliumImages];
    if (repository === `quay.io/cilium/${name}` && tag === undefined) return {};
    const image: JsonObject = { repository, ...(tag !== undefined && { tag }), useDigest: false };
    return path.reduceRight<JsonObject>((inner, step) => ({ [step]: inner }), image);
  });
  return merge(...layers);
}

/** Those that run. Without a tag where only the chart knows it. */
function inUse(values: JsonObject, version: string): { name: string; repository: string; whole?: string }[] {
  return Object.values<Row>(IMAGES)
    .filter((row) => row.runs(values))
    .map(({ path, name, tag: own }) => {
      const field = (key: string): string | undefined => at(values, ...path, key)?.toString();
      const repository = `${field('repository') ?? `quay.io/cilium/${name}`}${name === 'operator' ? '-generic' : ''}`;
      const tag = field('tag') ?? (own === undefined ? `v${version}` : version === CILIUM_VERSION ? own : undefined);
      return { name, repository, whole: field('override') ?? (tag && `${repository}:${tag}`) };
    });
}

export function imagesIn(values: JsonObject, version: string): string[] {
  return inUse(values, version).flatMap(({ whole }) => whole ?? []);
}

export function checkMirroredImages(values: JsonObject, version: string): Problem[] {
  return inUse(values, version)
    .filter(({ repository, whole }) => whole === undefined && !repository.startsWith('quay.io/'))
    .map(({ name, repository }) => ({
      severity: 'warning',
      message: `The chart of Cilium ${version} chooses the tag of ${repository}, so Keelson's lists of images leave it out.`,
      remedy: `See that the registry has it, or set cilium_${name.replace('cilium-', '').replaceAll('-', '_')}_image_tag.`,
    }));
}
