/** A folder of blobs under their digests, and notes of which file or image is which. Processes may share it. */
import { createHash, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { lstat, mkdir, open, readFile, rename, rm, stat, writeFile, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { hasDigest, pathOf, sha256, type Blob, type Download } from '../../cluster/bundle/format.ts';
import { Refused } from '../../cluster/problem.ts';
import { requireOk, type Reply } from './http.ts';

export const MIB = 2 ** 20;

/** Far above any release's archive. It keeps a body that never ends from filling the worker's disk. */
const LARGEST_FILE = 8192 * MIB;

/** Where blobs are read from. The stream fails, and does not end, unless it gave just that blob. */
export interface Shelf {
  read(blob: Blob): AsyncIterable<Buffer>;
}

export async function* checked(
  blob: Blob,
  chunks: AsyncIterable<Buffer> | Buffer[],
  fault: () => Error | Promise<Error>,
): AsyncGenerator<Buffer> {
  const hash = createHash('sha256');
  for await (const chunk of chunks) {
    hash.update(chunk);
    yield chunk;
  }
  if (`sha256:${hash.digest('hex')}` !== blob.digest) throw await fault();
}

/** Writes a body to a file, and takes its digests on the way. */
class Spool extends Writable {
  readonly #hashes = [createHash('sha256'), createHash('sha512')] as const;
  #file?: FileHandle;
  #size = 0;

  constructor(
    readonly path: string,
    readonly most: number,
  ) {
    super();
  }

  override _construct(done: (error?: Error) => void): void {
    open(this.path, 'w', 0o600).then((file) => ((this.#file = file), done()), done);
  }

  override _write(chunk: Buffer, _encoding: string, done: (error?: Error) => void): void {
    this.#size += chunk.length;
    if (this.#size > this.most) return done(new Error(`it is larger than ${Math.floor(this.most / MIB)} MiB`));
    for (const hash of this.#hashes) hash.update(chunk);
    this.#file?.writeFile(chunk).then(() => done(), done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    Promise.resolve(this.#file?.close()).then(() => done(error), done);
  }

  described(): Download {
    const [short, long] = this.#hashes;
    return { digest: `sha256:${short.digest('hex')}`, size: this.#size, sha512: long.digest('hex') };
  }
}

const queues = new Map<string, Promise<unknown>>();

/** Hosts ask for the same thing at the same moment. The first fetches it, and the rest then find it. */
async function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const mine = (queues.get(key) ?? Promise.resolve()).then(work, work);
  queues.set(key, mine);
  try {
    return await mine;
  } finally {
    if (queues.get(key) === mine) queues.delete(key);
  }
}

export type Transfer = (newSink: () => Writable) => Promise<Reply & { sink: Writable }>;

export class Cache implements Shelf {
  private constructor(readonly folder: string) {}

  /** What is in it runs as root on every host, and its default place is under /tmp. So it must be this user's alone. */
  static async open(directory: string): Promise<Cache> {
    const user = process.getuid?.() ?? 0;
    const folder = join(directory, `keelson-${user}`);
    const refuse = (fault: string): never => {
      throw new Refused(`The cache ${folder} ${fault}. Mend that, or name another folder in download_cache_dir.`);
    };
    const make = (path: string): Promise<unknown> =>
      mkdir(path, { recursive: true, mode: 0o700 }).catch((error: NodeJS.ErrnoException) =>
        refuse(`cannot be made (${error.code})`),
      );
    await make(folder);
    const [outer, inner] = await Promise.all([stat(directory), lstat(folder)]);
    const isShared = (outer.mode & 0o002) !== 0 && (outer.mode & 0o1000) === 0;
    if (![0, user].includes(outer.uid) || isShared || inner.uid !== user || (inner.mode & 0o022) !== 0)
      refuse('can be changed by other users');
    for (const part of ['blobs/sha256', 'notes', 'partial']) await make(join(folder, part));
    return new Cache(folder);
  }

  path(blob: Pick<Blob, 'digest'>): string {
    return join(this.folder, pathOf(blob));
  }

  async has(blob: Blob): Promise<boolean> {
    return (await stat(this.path(blob)).catch(() => undefined))?.size === blob.size;
  }

  async *read(blob: Blob): AsyncGenerator<Buffer> {
    yield* checked(blob, createReadStream(this.path(blob)), async () => {
      await rm(this.path(blob), { force: true });
      return new Error(`${this.path(blob)} was damaged, and has been deleted. The next try fetches it anew.`);
    });
  }

  /** Keeps a body, unless it lacks the digest or has more than `most` bytes. */
  async receive(digest: string | undefined, transfer: Transfer, most = LARGEST_FILE): Promise<Download> {
    const partial = this.#partial();
    try {
      const found = (requireOk(await transfer(() => new Spool(partial, most))).sink as Spool).described();
      if (!hasDigest(found, digest)) {
        const shown = digest?.startsWith('sha512:') ? `sha512:${found.sha512}` : found.digest;
        throw new Error(`it has the checksum ${shown}, not ${digest}`);
      }
      await rename(partial, this.path(found));
      return found;
    } finally {
      await rm(partial, { force: true });
    }
  }

  async keep(bytes: Buffer): Promise<Download> {
    const kept = {
      digest: sha256(bytes),
      size: bytes.length,
      sha512: createHash('sha512').update(bytes).digest('hex'),
    };
    await this.#put(this.path(kept), bytes);
    return kept;
  }

  /** Runs `fetch` unless the blob is here. */
  ensure(blob: Blob, fetch: () => Promise<unknown>): Promise<void> {
    return inTurn(this.path(blob), async () => {
      if (!(await this.has(blob))) await fetch();
    });
  }

  /** What `fetch` gave the last time, for as long as its blobs are here. */
  once<T>(key: string, blobsOf: (found: T) => Blob[], fetch: () => Promise<T>, anew = false): Promise<T> {
    const note = join(this.folder, 'notes', sha256(key).replace('sha256:', ''));
    const recall = async (): Promise<T | undefined> => {
      const known = JSON.parse(await readFile(note, 'utf8')) as T;
      return (await Promise.all(blobsOf(known).map((blob) => this.has(blob)))).every(Boolean) ? known : undefined;
    };
    return inTurn(note, async () => {
      const known = anew ? undefined : await recall().catch(() => undefined);
      if (known !== undefined) return known;
      const found = await fetch();
      await this.#put(note, JSON.stringify(found));
      return found;
    });
  }

  #partial(): string {
    return join(this.folder, 'partial', randomUUID());
  }

  async #put(path: string, content: string | Buffer): Promise<void> {
    const partial = this.#partial();
    await writeFile(partial, content, { mode: 0o600 });
    await rename(partial, path);
  }
}
