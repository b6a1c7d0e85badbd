/** A bundle's file. Its contents decide where every other byte is and what it must be, so nothing goes unchecked. */
import { createReadStream, createWriteStream } from 'node:fs';
import { open, rename, rm, type FileHandle } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import {
  blobsOf,
  BUNDLE_FORMAT,
  CONTENTS,
  CONTENTS_DIGEST,
  contentsSchema,
  pathOf,
  sha256,
  type Blob,
  type Contents,
} from '../../cluster/bundle/format.ts';
import { BLOCK, END, entry, header, padding, sizeIn } from '../../cluster/bundle/tar.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { checked, type Shelf } from './cache.ts';

const LARGEST_CONTENTS = 16 * 2 ** 20;

/** The first entries, and then each blob. */
export async function* tarOf(first: Buffer, blobs: Blob[], shelf: Shelf): AsyncGenerator<Buffer> {
  yield first;
  for (const blob of blobs) {
    yield header(pathOf(blob), blob.size);
    yield* shelf.read(blob);
    yield padding(blob.size);
  }
  yield END;
}

function opening(text: string): Buffer {
  const line = `${sha256(text).replace('sha256:', '')}  ${CONTENTS}\n`;
  return Buffer.concat([entry(CONTENTS, text), entry(CONTENTS_DIGEST, line)]);
}

async function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

function damaged(path: string, fault: string): Refused {
  return new Refused([
    {
      severity: 'error',
      message: `The bundle ${path} is damaged: ${fault}.`,
      remedy: 'Copy it again, or make it anew.',
    },
  ]);
}

async function withFile<T>(path: string, use: (file: FileHandle) => Promise<T>): Promise<T> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    throw new Refused(`The bundle ${path} cannot be read (${error.code}). It has to be on the worker's machine.`);
  });
  try {
    if (!(await file.stat()).isFile()) throw new Refused(`The bundle ${path} is not a file.`);
    return await use(file);
  } finally {
    await file.close();
  }
}

function contentsIn(path: string, text: string): Contents {
  let parsed: { format?: unknown } | null;
  try {
    parsed = JSON.parse(text) as typeof parsed;
  } catch {
    throw damaged(path, `${CONTENTS} is not JSON`);
  }
  if (Number(parsed?.format) > BUNDLE_FORMAT)
    throw new Refused(
      `The bundle ${path} has format ${Number(parsed?.format)}, from a newer Keelson. Upgrade Keelson.`,
    );
  const { data, error } = contentsSchema.safeParse(parsed);
  if (!data) throw damaged(path, `${CONTENTS} is wrong at ${error.issues[0]?.path.join('.')}`);
  return data;
}

/** Whether it begins as one, whole or not. */
export function isBundle(path: string): Promise<boolean> {
  return withFile(path, async (file) => sizeIn(await bytesAt(file, 0, BLOCK), CONTENTS) !== undefined);
}

export function lacking({ path }: Bundle, things: string[]): Refused {
  const remedy = 'Make it anew from this inventory, with --arch, --from and --to as this cluster needs them.';
  return new Refused([{ severity: 'error', message: `The bundle ${path} lacks ${things.join(', ')}.`, remedy }]);
}

export class Bundle implements Shelf {
  /** Where each blob's bytes begin. */
  readonly #offsets = new Map<string, number>();
  readonly size: number;

  private constructor(
    readonly path: string,
    /** The digest of its contents, and so of all of it. */
    readonly id: string,
    readonly contents: Contents,
    start: number,
  ) {
    let position = start;
    for (const { digest, size } of blobsOf(contents)) {
      this.#offsets.set(digest, position + BLOCK);
      position += BLOCK + size + padding(size).length;
    }
    this.size = position + END.length;
  }

  /** Reads and checks its contents alone. Each blob is checked as it is read. */
  static open({ path, id }: { path: string; id?: string }): Promise<Bundle> {
    return withFile(path, async (file) => {
      const length = sizeIn(await bytesAt(file, 0, BLOCK), CONTENTS);
      if (length === undefined || length > LARGEST_CONTENTS) {
        const remedy = 'If it was compressed on the way, undo that. `keelson bundle create` makes one.';
        throw new Refused([
          { severity: 'error', message: `${path} is not a bundle, or its start is damaged.`, remedy },
        ]);
      }
      const text = (await bytesAt(file, BLOCK, length)).toString();
      const first = opening(text);
      if (!first.equals(await bytesAt(file, 0, first.length)))
        throw damaged(path, `${CONTENTS} does not have its digest`);
      if (id !== undefined && id !== sha256(text))
        throw new Refused(`The bundle ${path} has the id ${sha256(text)}, and not ${id}.`);
      const bundle = new Bundle(path, sha256(text), contentsIn(path, text), first.length);
      const { size } = await file.stat();
      if (size !== bundle.size)
        throw damaged(path, `it ${size < bundle.size ? 'is cut short, at' : 'has'} ${size} bytes, not ${bundle.size}`);
      return bundle;
    });
  }

  /** It appears whole and verified, or not at all. */
  static async write(path: string, contents: Contents, shelf: Shelf): Promise<Bundle> {
    const partial = `${path}.partial`;
    try {
      const first = opening(`${JSON.stringify(contents, null, 2)}\n`);
      await pipeline(tarOf(first, blobsOf(contents), shelf), createWriteStream(partial));
      await withFile(partial, (file) => file.sync());
      await (await Bundle.open({ path: partial })).verify();
      await rename(partial, path);
      return await Bundle.open({ path });
    } finally {
      await rm(partial, { force: true });
    }
  }

  read(blob: Blob): AsyncIterable<Buffer> {
    const fault = `The bundle ${this.path} has changed since it was verified. Put the right one back, then resume.`;
    return this.#read(blob, () => new NeedsPerson(fault));
  }

  /** Reads every byte. */
  verify(signal?: AbortSignal): Promise<void> {
    return withFile(this.path, async (file) => {
      const expect = async (position: number, bytes: Buffer): Promise<void> => {
        if (!bytes.equals(await bytesAt(file, position, bytes.length)))
          throw damaged(this.path, `the block at byte ${position} has changed`);
      };
      for (const blob of blobsOf(this.contents)) {
        const start = this.#offsets.get(blob.digest) ?? 0;
        await expect(start - BLOCK, header(pathOf(blob), blob.size));
        const chunks = this.#read(blob, () => damaged(this.path, `${this.#nameOf(blob)} does not have its digest`));
        while (!(await chunks.next()).done) signal?.throwIfAborted();
        await expect(start + blob.size, padding(blob.size));
      }
      await expect(this.size - END.length, END);
    });
  }

  async *#read(blob: Blob, fault: () => Error): AsyncGenerator<Buffer> {
    const start = this.#offsets.get(blob.digest) ?? 0;
    const range = { start, end: start + blob.size - 1, highWaterMark: 2 ** 18 };
    yield* checked(blob, blob.size === 0 ? [] : createReadStream(this.path, range), fault);
  }

  #nameOf({ digest }: Blob): string {
    const { files, images, manifests, charts } = this.contents;
    const isIt = (one: Blob | undefined): boolean => one?.digest === digest;
    const image = images.find((one) => [one.index, one.manifest, one.config, ...one.layers].some(isIt));
    return files.find(isIt)?.name ?? [...manifests, ...charts].find(isIt)?.url ?? `a part of ${image?.name}`;
  }
}
