/** Finds and fetches all that an inventory needs, on a machine that has the network. It asks no host. */
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import pLimit from 'p-limit';
import type { Chart, Source } from '../../cluster/addons/addon.ts';
import { parseManifest, withEdits } from '../../cluster/addons/manifest.ts';
import type { Manifest } from '../../cluster/addons/record.ts';
import { render, sourcesOf, wishOf } from '../../cluster/addons/render.ts';
import { moduleOf, type AddonsSpec } from '../../cluster/addons/table.ts';
import { addressOf, BUNDLE_FORMAT, describeChart, keyOf, type Contents } from '../../cluster/bundle/format.ts';
import { fullName } from '../../cluster/bundle/image-name.ts';
import { Listing, scopeOf, type Leg } from '../../cluster/bundle/listing.ts';
import { helmOf } from '../../cluster/bundle/needs.ts';
import { alwaysPulledIn, imagesIn } from '../../cluster/bundle/pods.ts';
import { registriesOf, type Registries } from '../../cluster/bundle/registries.ts';
import { publicForm } from '../../cluster/bundle/supply.ts';
import { sorted } from '../../cluster/planner/versions.ts';
import { Refused } from '../../cluster/problem.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import type { Arch, DownloadOptions, HostSpec } from '../../cluster/spec.ts';
import { fetchSupplied, throughWorker } from '../addons/fetch.ts';
import { tail } from '../remote.ts';
import { messageOf } from '../session.ts';
import type { Cache } from './cache.ts';
import { templated, unpackHelm } from './chart-images.ts';
import { pullChart } from './charts.ts';
import { fetchFile } from './files.ts';
import { fromWorker, type Line } from './http.ts';
import { pullImage } from './registry.ts';

const AT_ONCE = 4;
const isLocal = (url: string): boolean => url.startsWith('file:');

export interface Errand {
  legs: [Leg, ...Leg[]];
  architectures: Arch[];
  cache: Cache;
  /** Tried where the inventory has none for a registry. */
  logins: Registries['credentials'];
  signal: AbortSignal;
  /** Takes the secrets out of what is shown, or kept in the bundle. */
  hide(text: string): string;
  progress(line: string): void;
}

export class Gathering {
  readonly listing: Listing;
  readonly #errand: Errand;
  readonly #options: DownloadOptions;
  readonly #line: Line;
  readonly #manifests = new Map<string, Contents['manifests'][number]>();
  readonly #charts = new Map<string, Contents['charts'][number]>();

  constructor(errand: Errand) {
    const { legs, architectures, signal } = errand;
    this.#errand = errand;
    this.#options = { ...legs[0].spec.cluster.downloadOptions, bundle: undefined };
    this.#line = { ...this.#options, signal, http: fromWorker(signal) };
    this.listing = new Listing(architectures);
  }

  get kubernetes(): string[] {
    return sorted(this.#errand.legs.flatMap(({ releases }) => releases.map(({ kubernetes }) => kubernetes)));
  }

  /** Unless it is `thorough`, it fetches only people's own manifests, and opens no chart. */
  async list(thorough: boolean): Promise<Listing> {
    for (const leg of this.#errand.legs) {
      this.listing.addHosts(leg);
      if (leg.spec.hosts.some((host) => runtimeOf(host).name === 'docker'))
        this.listing.warn("Docker comes as the system's packages, which a bundle does not hold.", 'Mirror those.');
      if (leg.spec.addons) await this.#listAddons(leg, leg.spec.addons, thorough);
    }
    return this.listing;
  }

  /** Reports all that cannot be had at once. */
  async fetch(): Promise<Contents> {
    const { cache, architectures, progress } = this.#errand;
    const { files, images } = await this.list(true);
    const limit = pLimit(AT_ONCE);
    const get = <T>(what: string, fetch: () => Promise<T>): Promise<T> => limit(() => (progress(what), fetch()));
    const gotFiles = [...files].map(async ([name, file]) => ({
      ...{ name, url: this.#shown(file.urls[0] ?? '') },
      ...(await get(name, () => fetchFile(this.#line, cache, file, this.#options))),
    }));
    const gotImages = [...images].flatMap(([name, { host, everyNode }]) =>
      architectures.map(async (arch) => {
        const wanted = { name, arch, anew: true };
        const pull = (): ReturnType<typeof pullImage> => pullImage(this.#line, cache, wanted, this.#registries(host));
        return { ...(await get(`${name} for ${arch}`, pull)), everyNode };
      }),
    );
    const failures = (await Promise.allSettled([...gotFiles, ...gotImages])).flatMap((one) =>
      one.status === 'rejected' ? [one.reason as Error] : [],
    );
    const unexpected = failures.find((error) => !(error instanceof Refused));
    if (unexpected) throw unexpected;
    if (failures.length > 0) throw new Refused(failures.flatMap((error) => (error as Refused).problems));
    return {
      ...{ format: BUNDLE_FORMAT, kubernetes: this.kubernetes, architectures },
      files: await Promise.all(gotFiles),
      images: await Promise.all(gotImages),
      manifests: [...this.#manifests.values()],
      charts: [...this.#charts.values()],
    };
  }

  #shown(url: string): string {
    return this.#errand.hide(publicForm(url));
  }

  #registries(host: HostSpec | undefined): Registries {
    const own = host ? registriesOf(host) : { mirrors: [], credentials: [] };
    return { ...own, credentials: [...own.credentials, ...this.#errand.logins] };
  }

  async #listAddons({ spec, releases }: Leg, addons: AddonsSpec, thorough: boolean): Promise<void> {
    const { listing } = this;
    const node = spec.hosts.find(isNode);
    const kubernetes = releases.at(-1)?.kubernetes ?? '';
    const around = { ...scopeOf(spec), kubernetes, nodeCount: spec.hosts.filter(isNode).length };
    for (const addon of addons.wanted) {
      const [module, wish] = [moduleOf(addon), wishOf(addon, around)];
      const files = Object.fromEntries((module.files?.(wish) ?? []).map((path) => [path, '']));
      const input = { ...wish, live: [], files, installed: [] };
      const [sources, known, chart] = [
        sourcesOf(addon, wish, addons.mirrors),
        module.images(wish),
        module.chart?.(input),
      ];
      listing.addImages(known, node, true);
      for (const source of sources) if (!isLocal(source.url)) listing.manifests.set(source.url, source);
      if (thorough || (known.length === 0 && module.defaultVersion === '')) {
        const manifests = await Promise.all(sources.map((source) => this.#manifest(source)));
        const { objects, resources } = render(addon, input, manifests);
        listing.addImages(imagesIn([...objects, ...resources]), node, true);
      }
      if (chart === undefined) continue;
      listing.addChart(chart);
      for (const arch of listing.architectures) listing.addFiles(helmOf(addons, arch));
      if (thorough) listing.addImages(await this.#chart(chart, addons, kubernetes, node), node, true);
      else listing.warn(`\`bundle create\` adds the images that ${describeChart(chart)} names.`);
    }
  }

  async #manifest(source: Source): Promise<Manifest> {
    const { cache, signal } = this.#errand;
    const { url, edits } = source;
    const key = keyOf(url);
    const known = this.#manifests.get(key);
    const bytes = known
      ? await readFile(cache.path(known))
      : await fetchSupplied(source, [throughWorker(this.#options, signal)], this.#options, signal);
    // What lies beside the inventory travels with it, and may hold secrets.
    if (!isLocal(url)) this.#manifests.set(key, { url: this.#shown(url), key, ...(await cache.keep(bytes)) });
    return { url, digest: '', objects: parseManifest(withEdits(bytes.toString(), edits), url) };
  }

  /** Gives its images. */
  async #chart(chart: Chart, addons: AddonsSpec, kubernetes: string, node?: HostSpec): Promise<string[]> {
    const { cache, progress } = this.#errand;
    progress(describeChart(chart));
    const pulled = isLocal(chart.chart)
      ? await cache.keep(await readFile(fileURLToPath(chart.chart)))
      : await pullChart(this.#line, cache, chart, this.#registries(node));
    const scratch = await mkdtemp(join(cache.folder, 'partial', 'helm-'));
    let images: string[] = [];
    try {
      const objects = await templated(await this.#helm(addons, scratch), cache.path(pulled), chart, {
        kubernetes,
        scratch,
      });
      images = imagesIn(objects).map(fullName);
      for (const image of alwaysPulledIn(objects)) {
        const remedy = "Set IfNotPresent in the chart's values.";
        this.listing.warn(`The chart of ${chart.release} always pulls ${image}, which needs a registry.`, remedy);
      }
    } catch (error) {
      if (error instanceof Refused) throw error;
      const message = `Helm could not say which images the chart of ${chart.release} has: ${tail(messageOf(error), 3)}`;
      this.listing.warn(message, 'Name them in keelson_bundle_images.');
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
    const key = keyOf(addressOf(chart));
    const all = [...new Set([...(this.#charts.get(key + pulled.digest)?.images ?? []), ...images])];
    const url = this.#shown(addressOf(chart));
    this.#charts.set(key + pulled.digest, { url, key, asked: chart.version, ...pulled, images: all });
    return all;
  }

  /** The one that the hosts will use, if it runs here. */
  async #helm(addons: AddonsSpec, folder: string): Promise<string> {
    const { cache } = this.#errand;
    const [file] = helmOf(addons, process.arch === 'arm64' ? 'arm64' : 'amd64');
    if (process.platform !== 'linux' || file === undefined) return 'helm';
    return unpackHelm(cache.path(await fetchFile(this.#line, cache, file, this.#options)), folder);
  }
}
