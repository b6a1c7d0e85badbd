/** What a bundle holds. docs/offline.md describes the format, and released bundles must stay readable. */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import type { Chart, Source } from '../addons/addon.ts';
import type { Artifact } from '../downloads.ts';
import type { Arch } from '../spec.ts';
import { fullName } from './image-name.ts';
import { publicForm } from './supply.ts';

export const BUNDLE_FORMAT = 1;
export const CONTENTS = 'bundle.json';
export const CONTENTS_DIGEST = 'bundle.json.sha256';

const architecture = z.enum(['amd64', 'arm64']);
const blob = z.object({ digest: z.string().regex(/^sha256:[\da-f]{64}$/), size: z.int().nonnegative() });
const descriptor = blob.extend({ mediaType: z.string() });
/** Inventories may give either digest. */
const download = blob.extend({ sha512: z.string() });

const image = z.object({
  name: z.string(),
  architecture,
  /** The list of platforms that the name leads to, unless it leads straight to the manifest. */
  index: descriptor.optional(),
  manifest: descriptor,
  config: blob,
  layers: z.array(blob),
});

export const contentsSchema = z.object({
  format: z.literal(BUNDLE_FORMAT),
  kubernetes: z.array(z.string()),
  architectures: z.array(architecture),
  files: z.array(download.extend({ name: z.string(), url: z.string() })),
  images: z.array(image.extend({ everyNode: z.boolean() })),
  manifests: z.array(download.extend({ url: z.string(), key: z.string() })),
  charts: z.array(
    download.extend({
      url: z.string(),
      key: z.string(),
      /** As the inventory gave it, which may be a range. */
      asked: z.string().optional(),
      version: z.string().optional(),
      images: z.array(z.string()),
    }),
  ),
});

export type Blob = z.infer<typeof blob>;
export type Descriptor = z.infer<typeof descriptor>;
export type Download = z.infer<typeof download>;
export type StoredImage = z.infer<typeof image>;
export type Contents = z.infer<typeof contentsSchema>;

export function sha256(content: string | Buffer): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}

export function pathOf({ digest }: Pick<Blob, 'digest'>): string {
  return `blobs/${digest.replace(':', '/')}`;
}

/** Each once, in the order of their digests. */
function distinctBlobs(blobs: Blob[]): Blob[] {
  const byDigest = new Map(blobs.map(({ digest, size }) => [digest, { digest, size }]));
  return [...byDigest.values()].sort((a, b) => (a.digest < b.digest ? -1 : 1));
}

export function blobsOfImage({ index, manifest, config, layers }: StoredImage): Blob[] {
  return distinctBlobs([...(index ? [index] : []), manifest, config, ...layers]);
}

export function blobsOf({ files, images, manifests, charts }: Contents): Blob[] {
  return distinctBlobs([...files, ...images.flatMap(blobsOfImage), ...manifests, ...charts]);
}

export function hasDigest({ digest, sha512 }: Download, wanted: string | undefined): boolean {
  return wanted === undefined || wanted === digest || wanted === `sha512:${sha512}`;
}

/** Stands for a URL whose query may be secret. A new password makes no new key. */
export function keyOf(url: string): string {
  return sha256(url.replace(/(?<=:\/\/)[^/]*@/, ''));
}

export function addressOf({ chart, repository }: Chart): string {
  return repository === undefined ? chart : `${repository.replace(/\/+$/, '')}/${chart}`;
}

export function describeChart(chart: Chart): string {
  return `the chart ${publicForm(addressOf(chart))} ${chart.version ?? ''}`.trim();
}

/** By name and digest, and not by URL: the machine that made the bundle may have used other mirrors. */
export function fileIn({ files }: Contents, { fileName, digest }: Artifact): Download | undefined {
  return files.find((file) => file.name === fileName && hasDigest(file, digest));
}

export function imageIn({ images }: Contents, name: string, arch: Arch): Contents['images'][number] | undefined {
  const wanted = fullName(name);
  return images.find((one) => one.name === wanted && one.architecture === arch);
}

/** A chart that is an archive is fetched as a manifest is. */
export function manifestIn({ manifests, charts }: Contents, { url, digest }: Source): Download | undefined {
  return [...manifests, ...charts].find((one) =>
    digest === undefined ? one.key === keyOf(url) : hasDigest(one, digest),
  );
}

export function chartIn({ charts }: Contents, chart: Chart): Contents['charts'][number] | undefined {
  if (chart.digest !== undefined) return charts.find((one) => hasDigest(one, chart.digest));
  const bare = (version: string | undefined): string | undefined => version?.replace(/^v/, '');
  const fits = (one: Contents['charts'][number]): boolean =>
    chart.version === undefined ||
    // An archive's URL says which it is.
    one.version === undefined ||
    [one.asked, one.version].map(bare).includes(bare(chart.version));
  return charts.find((one) => one.key === keyOf(addressOf(chart)) && fits(one));
}

export function everyNodeImages({ images }: Contents, arch: Arch): string[] {
  return images.filter((one) => one.everyNode && one.architecture === arch).map(({ name }) => name);
}
