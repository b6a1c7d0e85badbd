/** What the worker hands to hosts, where they do not download for themselves: a bundle, or a cache that it fills. */
import type { Chart } from '../../cluster/addons/addon.ts';
import {
  chartIn,
  describeChart,
  everyNodeImages,
  fileIn,
  imageIn,
  type Blob,
  type Contents,
  type StoredImage,
} from '../../cluster/bundle/format.ts';
import type { Registries } from '../../cluster/bundle/registries.ts';
import type { CacheSettings } from '../../cluster/bundle/supply.ts';
import type { Artifact } from '../../cluster/downloads.ts';
import { sh } from '../../cluster/shell.ts';
import type { Arch } from '../../cluster/spec.ts';
import { firstThat } from '../api/kubectl.ts';
import type { Downloader } from '../host/downloads.ts';
import type { Remote } from '../remote.ts';
import { messageOf, remote, type Session } from '../session.ts';
import { ConnectionLost } from '../ssh/shell.ts';
import { lacking, type Bundle } from './archive.ts';
import type { Shelf } from './cache.ts';
import { pullChart } from './charts.ts';
import { fetchFile } from './files.ts';
import { fromHost, fromWorker, type Http } from './http.ts';
import { openBundle, openCache } from './open.ts';
import { pullImage } from './registry.ts';

/** Each refuses what cannot be had. */
export interface Depot extends Shelf {
  file(file: Artifact): Promise<Blob>;
  image(name: string, arch: Arch): Promise<StoredImage>;
  chart(chart: Chart): Promise<Blob>;
  /** The images that a pod may need on any node. */
  everyNode(arch: Arch): string[];
  /** Of a bundle. */
  contents?: Contents;
}

export function delegatesOf(session: Session): Remote[] {
  const { delegate } = session.cluster.downloadOptions.cache ?? {};
  const named = [...session.controlPlanes, ...session.etcdHosts].find(({ name }) => name === delegate);
  return (named ? [named] : session.controlPlanes).map((peer) => remote(session, peer));
}

function inBundle(bundle: Bundle): Depot {
  const { contents } = bundle;
  const or = <T>(found: T | undefined, what: string): Promise<T> =>
    found === undefined ? Promise.reject(lacking(bundle, [what])) : Promise.resolve(found);
  return {
    contents,
    read: (blob) => bundle.read(blob),
    file: (file) => or(fileIn(contents, file), file.fileName),
    image: (name, arch) => or(imageIn(contents, name, arch), `${name} for ${arch}`),
    chart: (chart) => or(chartIn(contents, chart), describeChart(chart)),
    everyNode: (arch) => everyNodeImages(contents, arch),
  };
}

function fetcherOf({ host, delegates = [host], proxy, signal }: Downloader, { fetcher }: CacheSettings): Http {
  if (fetcher === 'worker') return fromWorker(signal);
  if (fetcher === 'self') return fromHost(() => Promise.resolve(host), proxy);
  let chosen: Promise<Remote> | undefined;
  const choose = (): Promise<Remote> =>
    firstThat(
      delegates.map(({ peer }) => peer),
      async (peer) => {
        const delegate = delegates.find((one) => one.peer === peer) ?? host;
        await delegate.read('answer', sh`true`);
        return delegate;
      },
      'No host that could download answers.',
    ).catch((error: unknown) => Promise.reject(new ConnectionLost(messageOf(error))));
  return fromHost(() => (chosen ??= choose()), proxy);
}

export async function depotFor(
  from: Downloader,
  registries: Registries = { mirrors: [], credentials: [] },
): Promise<Depot | undefined> {
  const { options, signal } = from;
  if (options.bundle) return inBundle(await openBundle(options.bundle));
  if (options.cache === undefined) return undefined;
  const cache = await openCache(options.cache);
  const line = { ...options, signal, http: fetcherOf(from, options.cache) };
  return {
    read: (blob) => cache.read(blob),
    file: (file) => fetchFile(line, cache, file, options),
    image: (name, arch) => pullImage(line, cache, { name, arch, anew: options.pull === 'always' }, registries),
    chart: (chart) => pullChart(line, cache, chart, registries),
    everyNode: () => options.cache?.images ?? [],
  };
}
