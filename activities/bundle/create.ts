/** `keelson bundle`: from an inventory to a list, or to an archive. */
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { addressOf, type Contents } from '../../cluster/bundle/format.ts';
import type { Leg } from '../../cluster/bundle/listing.ts';
import { releasesAfter, startingRelease } from '../../cluster/bundle/needs.ts';
import type { Registries } from '../../cluster/bundle/registries.ts';
import { placesOf, placesOfFile, publicForm } from '../../cluster/bundle/supply.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { Arch, Release, Spec } from '../../cluster/spec.ts';
import { literalSecrets } from '../../inventory/checks/request.ts';
import { Secrets } from '../secrets.ts';
import { messageOf } from '../session.ts';
import { Bundle } from './archive.ts';
import { Cache } from './cache.ts';
import { Gathering } from './gather.ts';
import { openCache } from './open.ts';

export interface Order {
  request: InventoryRequest;
  architectures: Arch[];
  /** What the cluster runs, where that is not what the inventory says. */
  from?: Partial<Release>;
  /** As for `keelson upgrade`. */
  to?: string;
  signal: AbortSignal;
  progress(line: string): void;
}

export interface Overview extends Pick<Contents, 'kubernetes' | 'architectures'> {
  files: { name: string; urls: string[]; digest?: string }[];
  images: string[];
  manifests: { urls: string[]; digest?: string }[];
  charts: { url: string; version?: string }[];
  problems: Problem[];
  /** Of a bundle. */
  id?: string;
  bytes?: number;
}

export function overviewOf({ id, size, contents }: Bundle, problems: Problem[] = []): Overview {
  const { kubernetes, architectures, files, images, manifests, charts } = contents;
  return {
    ...{ id, bytes: size, kubernetes, architectures, problems },
    files: files.map(({ name, url, digest }) => ({ name, urls: [url], digest })),
    images: [...new Set(images.map(({ name }) => name))],
    manifests: manifests.map(({ url, digest }) => ({ urls: [url], digest })),
    charts: charts.map(({ url, version }) => ({ url, version })),
  };
}

/** What `docker login` has saved in the clear. */
async function savedLogins(): Promise<Registries['credentials']> {
  const saved = z.object({ auths: z.record(z.string(), z.object({ auth: z.string().optional() })) });
  const text = await readFile(join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'config.json'), 'utf8');
  return Object.entries(saved.parse(JSON.parse(text)).auths).map(([registry, { auth }]) => ({ registry, auth }));
}

async function specOf(request: InventoryRequest, opened: Secrets): Promise<Spec> {
  const secrets = new Secrets(request);
  const { spec, problems, unbuilt } = (await secrets.inventory()).spec();
  // This request goes into no history.
  const moot = new Set(literalSecrets(request).map(({ message }) => message));
  const errors = [
    ...problems.filter(({ severity, message }) => severity === 'error' && !moot.has(message)),
    ...unbuilt,
  ];
  if (errors.length > 0) throw new Refused(errors.map((problem) => ({ ...problem, severity: 'error' })));
  // The machine that has the network need not have the passwords of hosts.
  const hosts = await secrets.unseal(spec.hosts.map(({ login: _login, ...host }) => host));
  const { cluster, addons } = await secrets.unseal({ ...spec, hosts: [] });
  opened.include(secrets.known);
  return { cluster, addons, hosts: spec.hosts.map((host, index) => ({ ...host, ...hosts[index] })) };
}

async function legsOf({ request, from, to }: Order, secrets: Secrets): Promise<[Leg, ...Leg[]]> {
  const spec = await specOf(request, secrets);
  const start = startingRelease(spec.cluster, from);
  if (to === undefined) return [{ spec, releases: [start, ...(from ? releasesAfter(spec.cluster, start) : [])] }];
  const later = await specOf({ ...request, vars: [...[request.vars ?? []].flat(), { kube_version: to }] }, secrets);
  return [
    { spec, releases: [start] },
    { spec: later, releases: releasesAfter(later.cluster, start) },
  ];
}

/** Downloads wait in a folder under `scratch`, unless the inventory keeps a cache. No secret leaves in a result. */
async function gathering(
  order: Order,
  scratch: string,
  use: (gathering: Gathering, cache: Cache, spec: Spec) => Promise<Overview>,
): Promise<Overview> {
  const secrets = new Secrets(order.request);
  const hide = (text: string): string => secrets.hide(text);
  const hideAll = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value), (_key, inner: unknown) => (typeof inner === 'string' ? hide(inner) : inner)) as T;
  const legs = await legsOf(order, secrets);
  const [{ spec }] = legs;
  const folder = await mkdtemp(join(scratch, '.keelson-bundle-')).catch((error: NodeJS.ErrnoException) => {
    throw new Refused(`The folder ${scratch} cannot be written to (${error.code}).`);
  });
  try {
    const kept = spec.cluster.downloadOptions.cache;
    const cache = await (kept ? openCache(kept) : Cache.open(folder));
    const logins = await savedLogins().catch(() => []);
    const errand = { ...order, legs, cache, logins, hide, progress: (line: string) => order.progress(hide(line)) };
    return hideAll(await use(new Gathering(errand), cache, spec));
  } catch (error) {
    throw error instanceof Refused ? new Refused(hideAll(error.problems)) : new Error(hide(messageOf(error)));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export function listNeeds(order: Order): Promise<Overview> {
  return gathering(order, tmpdir(), async (gathering, _cache, { cluster: { downloadOptions } }) => {
    const { architectures, files, images, manifests, charts, warnings } = await gathering.list(false);
    return {
      ...{ kubernetes: gathering.kubernetes, architectures, problems: warnings },
      files: [...files].map(([name, file]) => ({
        name,
        urls: placesOfFile(file, downloadOptions).map(({ url }) => publicForm(url)),
        digest: file.digest,
      })),
      images: [...images.keys()],
      manifests: [...manifests.values()].map(({ url, digest }) => ({
        urls: placesOf(url, downloadOptions).map(publicForm),
        digest,
      })),
      charts: [...charts.values()].map((chart) => ({ url: publicForm(addressOf(chart)), version: chart.version })),
    };
  });
}

export function createBundle(order: Order, path: string): Promise<Overview> {
  return gathering(order, dirname(path), async (gathering, cache) => {
    const contents = await gathering.fetch();
    return overviewOf(await Bundle.write(path, contents, cache), gathering.listing.warnings);
  });
}
