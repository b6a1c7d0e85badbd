/** Pulls over the OCI distribution protocol, through the mirrors and with the logins that the hosts' runtime has. */
import type { Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { blobsOfImage, sha256, type Blob, type Descriptor, type StoredImage } from '../../cluster/bundle/format.ts';
import { fullName, imageNamed } from '../../cluster/bundle/image-name.ts';
import { endpointsOf, type Endpoint, type Registries } from '../../cluster/bundle/registries.ts';
import { Refused } from '../../cluster/problem.ts';
import type { Arch } from '../../cluster/spec.ts';
import { MIB, type Cache } from './cache.ts';
import { follow, fromAny, Gathered, readSmall, requireOk, type Line, type Reply, type Request } from './http.ts';

const LARGEST_CONFIG_MIB = 16;
const INDEX = 'application/vnd.oci.image.index.v1+json';
const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
const ACCEPTED = [
  INDEX,
  'application/vnd.docker.distribution.manifest.list.v2+json',
  MANIFEST,
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

const part = z.object({
  mediaType: z.string().default(''),
  digest: z.string().regex(/^sha256:[\da-f]{64}$/),
  size: z.int().nonnegative(),
});
const platform = z.object({ os: z.string(), architecture: z.string(), variant: z.string().optional() }).partial();
const document = z.object({
  mediaType: z.string().optional(),
  manifests: z.array(part.extend({ platform: platform.optional() })).optional(),
  config: part.optional(),
  layers: z.array(part).default([]),
});

export type Document = z.infer<typeof document> & { descriptor: Descriptor };

/** With the answer to its last challenge. */
type Contact = Endpoint & { authorization?: string };

export class Repository {
  readonly #line: Line;
  readonly #cache: Cache;
  readonly #name: string;
  #endpoints: Contact[];

  constructor(line: Line, cache: Cache, name: string, registries: Registries) {
    [this.#line, this.#cache, this.#name] = [line, cache, name];
    this.#endpoints = endpointsOf(name, registries);
  }

  /** A manifest or an index, by tag or by digest. Its very bytes go into the cache. */
  document(reference: string): Promise<Document> {
    const isDigest = reference.startsWith('sha256:');
    return this.#fromAny(!isDigest, async (endpoint) => {
      const { bytes } = requireOk(await this.#get(endpoint, `manifests/${reference}`, () => new Gathered(4))).sink;
      if (isDigest && sha256(bytes) !== reference) throw new Error(`it has the digest ${sha256(bytes)}`);
      const found = document.safeParse(JSON.parse(bytes.toString())).data;
      if (!found?.manifests && !found?.config) throw new Error('its manifest is of neither schema 2 nor OCI');
      const { digest, size } = await this.#cache.keep(bytes);
      const mediaType = found.mediaType ?? (found.manifests ? INDEX : MANIFEST);
      return { ...found, descriptor: { mediaType, digest, size } };
    });
  }

  blob(blob: Blob): Promise<void> {
    // A redirect or a challenge comes the same way, and may be longer than a small blob.
    const most = blob.size + MIB;
    return this.#cache.ensure(blob, () =>
      this.#fromAny(false, (endpoint) =>
        this.#cache.receive(blob.digest, (newSink) => this.#get(endpoint, `blobs/${blob.digest}`, newSink), most),
      ),
    );
  }

  /** A blob that is read into memory. */
  async content(blob: Blob, mostMiB: number): Promise<Buffer> {
    if (blob.size > mostMiB * MIB) throw new Refused(`${this.#name} has a part of more than ${mostMiB} MiB.`);
    await this.blob(blob);
    return buffer(this.#cache.read(blob));
  }

  /** One that has answered is asked first from then on, so that a mirror that is down is waited for only once. */
  #fromAny<T>(resolving: boolean, take: (endpoint: Contact) => Promise<T>): Promise<T> {
    const able = this.#endpoints.filter(({ resolves }) => resolves || !resolving);
    return fromAny(this.#line, this.#name, able, async (endpoint) => {
      const result = await take(endpoint);
      const passed = able.slice(0, able.indexOf(endpoint));
      this.#endpoints = [...this.#endpoints.filter((one) => !passed.includes(one)), ...passed];
      return result;
    });
  }

  async #get<S extends Writable>(endpoint: Contact, path: string, newSink: () => S): Promise<Reply & { sink: S }> {
    const ask = (): Promise<Reply & { sink: S }> => {
      const { url, query, authorization, headers } = endpoint;
      const all = { accept: `${ACCEPTED}, */*`, ...headers, ...(authorization && { authorization }) };
      return follow(this.#line, { ...endpoint, url: `${url}/${path}${query}`, headers: all }, newSink);
    };
    const reply = await ask();
    if (reply.status !== 401) return reply;
    endpoint.authorization = await this.#answer(endpoint, reply.headers['www-authenticate'] ?? '');
    return ask();
  }

  async #answer({ url, login, insecure, ca, client }: Contact, challenge: string): Promise<string> {
    if (!/^bearer /i.test(challenge)) {
      if (!login) throw new Error('it asks for a login, and there is none for it');
      return login;
    }
    const field = (name: string): string | undefined => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1];
    const realm = new URL(field('realm') ?? '');
    if (login && realm.protocol !== 'https:' && url.startsWith('https:'))
      throw new Error('it asks for its login over plain HTTP');
    const service = field('service');
    if (service !== undefined) realm.searchParams.set('service', service);
    realm.searchParams.set('scope', field('scope') ?? `repository:${url.replace(/^.*?\/v2\//, '')}:pull`);
    const request: Request = { url: realm.href, headers: login ? { authorization: login } : {}, insecure, ca, client };
    const text = (await readSmall(this.#line, request)).toString();
    const token = /"(?:access_)?token"\s*:\s*("[^"]+")/.exec(text)?.[1];
    if (token === undefined) throw new Error('it gives no token');
    return `Bearer ${JSON.parse(token) as string}`;
  }
}

/** `anew` asks the registry what a tag stands for, though the cache knows what it once did. */
export function pullImage(
  line: Line,
  cache: Cache,
  { name, arch, anew }: { name: string; arch: Arch; anew?: boolean },
  registries: Registries,
): Promise<StoredImage> {
  const { tag = '', digest } = imageNamed(name);
  const pull = async (): Promise<StoredImage> => {
    const repository = new Repository(line, cache, name, registries);
    const refuse = (): never => {
      throw new Refused(`${name} has no build for linux/${arch}.`);
    };
    const top = await repository.document(digest ?? tag);
    const builds = top.manifests?.filter((one) => one.platform?.os === 'linux' && one.platform.architecture === arch);
    // A later variant needs a newer processor.
    const build = builds?.find((one) => ['v1', 'v8', undefined].includes(one.platform?.variant));
    const { descriptor, config, layers } = builds ? await repository.document((build ?? refuse()).digest) : top;
    if (config === undefined) return refuse();
    const settings = await repository.content(config, LARGEST_CONFIG_MIB);
    if (!builds && platform.parse(JSON.parse(settings.toString())).architecture !== arch) refuse();
    for (const layer of layers) await repository.blob(layer);
    const bare = ({ digest, size }: Blob): Blob => ({ digest, size });
    return {
      name: fullName(name),
      architecture: arch,
      ...(builds && { index: top.descriptor }),
      manifest: descriptor,
      config: bare(config),
      layers: layers.map(bare),
    };
  };
  return cache.once(`image ${fullName(name)} ${arch}`, blobsOfImage, pull, anew && digest === undefined);
}
