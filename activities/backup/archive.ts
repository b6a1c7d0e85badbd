/** A backup's bytes: a tar archive in the age format. Only the snapshot is large, and it is never held whole. */
import { createHash } from 'node:crypto';
import { text } from 'node:stream/consumers';
import type { Decrypter, Encrypter } from 'age-encryption';
import { createTarDecoder, createTarPacker, type ParsedTarEntry } from 'modern-tar';
import {
  MANIFEST,
  parseManifest,
  SNAPSHOT,
  snapshotOf,
  type Manifest,
  type ManifestFile,
} from '../../cluster/backup/manifest.ts';
import { Refused } from '../../cluster/problem.ts';
import { messageOf } from '../session.ts';

export type Bytes = ReadableStream<Uint8Array>;

const AGE_MARK = 'age-encryption.org/v1\n';
/** For the manifest and for each key. */
const MOST_TEXT_BYTES = 2 ** 20;

/** The backup itself is at fault, and not the way to it. */
export class Damaged extends Error {}

export function describeText(name: string, content: string): ManifestFile {
  return { name, bytes: Buffer.byteLength(content), sha256: createHash('sha256').update(content).digest('hex') };
}

/** Passes a file on, and fails in place of ending if it is not the one described. */
async function* checked(file: ManifestFile, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const hash = createHash('sha256');
  let bytes = 0;
  for await (const chunk of chunks) {
    hash.update(chunk);
    bytes += chunk.length;
    yield chunk;
  }
  if (bytes !== file.bytes) throw new Error(`${file.name} has ${bytes} bytes, not ${file.bytes}`);
  if (hash.digest('hex') !== file.sha256) throw new Error(`${file.name} does not have its digest`);
}

export async function encrypterFor(recipients: string[]): Promise<Encrypter> {
  if (recipients.length === 0) {
    throw new Refused(
      "A backup holds the cluster's keys, so it is always encrypted. Make a key with `age-keygen -o FILE`, and give " +
        'its public half with --recipient or in `keelson_backup_recipients`.',
    );
  }
  const encrypter = new (await import('age-encryption')).Encrypter();
  for (const [index, recipient] of recipients.entries()) {
    try {
      encrypter.addRecipient(recipient);
    } catch {
      throw new Refused(`Recipient ${index + 1} is not an age public key. \`age-keygen -y FILE\` prints one.`);
    }
  }
  return encrypter;
}

/** The stream fails, and does not end, unless `snapshot` gives just what the manifest describes. */
export function writeArchive(
  encrypter: Encrypter,
  manifest: Manifest,
  keys: ReadonlyMap<string, string>,
  snapshot: AsyncIterable<Uint8Array>,
): Promise<Bytes> {
  const { readable, controller } = createTarPacker();
  const add = async (name: string, size: number, chunks: AsyncIterable<Uint8Array> | Uint8Array[]): Promise<void> => {
    const entry = controller.add({ name, size, mode: 0o600, mtime: new Date(manifest.takenAt) }).getWriter();
    for await (const chunk of chunks) await entry.write(chunk);
    await entry.close();
  };
  const fill = async (): Promise<void> => {
    const json = Buffer.from(`${JSON.stringify(manifest, null, 2)}\n`);
    await add(MANIFEST, json.length, [json]);
    for (const file of manifest.files) {
      const content = file.name === SNAPSHOT ? checked(file, snapshot) : [Buffer.from(keys.get(file.name) ?? '')];
      await add(file.name, file.bytes, content);
    }
    controller.finalize();
  };
  fill().catch((error: unknown) => controller.error(error));
  return encrypter.encrypt(readable);
}

async function decrypterFor(keyFile: string): Promise<Decrypter> {
  const decrypter = new (await import('age-encryption')).Decrypter();
  const keys = keyFile
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line !== '' && !line.startsWith('#'));
  try {
    for (const key of keys) decrypter.addIdentity(key);
    if (keys.length > 0) return decrypter;
  } catch {
    // The library's words would quote the key.
  }
  throw new Refused('The identity is not an age key file, whose key starts with "AGE-SECRET-KEY-". Give that file.');
}

export interface OpenArchive {
  manifest: Manifest;
  /** By their names in the archive. */
  keys: Map<string, string>;
  /** Only its end vouches for it. It fails instead if anything in the backup is wrong. */
  snapshot: AsyncGenerator<Uint8Array>;
  close(): Promise<void>;
}

/** Throws `Damaged` or `Refused` for what is wrong with the backup or the key, and passes on the errors of `source`. */
export async function openArchive(source: Bytes, keyFile: string): Promise<OpenArchive> {
  const reader = source.getReader();
  const close = (): Promise<void> => reader.cancel().catch(() => undefined);
  let outage: unknown;
  let awaited = Buffer.from(AGE_MARK);
  const watched = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { done, value } = await reader.read().catch((error: unknown) => Promise.reject((outage = error)));
      if (done) return controller.close();
      // The library would read another kind of file to its first line's end, and quote that line.
      const opening = value.subarray(0, awaited.length);
      if (!awaited.subarray(0, opening.length).equals(opening))
        throw new Error('it does not begin as an age file does');
      awaited = awaited.subarray(opening.length);
      controller.enqueue(value);
    },
  });
  const blame = (error: unknown): unknown => {
    if (outage !== undefined || error instanceof Refused) return outage ?? error;
    const message = messageOf(error);
    if (message.startsWith('no identity matched')) {
      return new Refused('The backup is not encrypted to this identity. Give the key file of one of its recipients.');
    }
    return new Damaged(message);
  };

  try {
    const clear = await (await decrypterFor(keyFile)).decrypt(watched);
    const entries = clear.pipeThrough(createTarDecoder({ strict: true })).getReader();
    const next = async (name: string): Promise<ParsedTarEntry['body']> => {
      const { value } = await entries.read();
      if (value?.header.name !== name) throw new Error(`${name} is missing`);
      if (name !== SNAPSHOT && value.header.size > MOST_TEXT_BYTES) throw new Error(`${name} is too large`);
      return value.body;
    };
    const manifest = parseManifest(await text(await next(MANIFEST)));
    const keys = new Map<string, string>();
    for (const file of manifest.files.slice(0, -1))
      keys.set(file.name, await text(checked(file, await next(file.name))));
    async function* snapshot(): AsyncGenerator<Uint8Array> {
      try {
        yield* checked(snapshotOf(manifest), await next(SNAPSHOT));
        if (!(await entries.read()).done) throw new Error('it holds more than its manifest lists');
      } catch (error) {
        throw blame(error);
      }
    }
    return { manifest, keys, snapshot: snapshot(), close };
  } catch (error) {
    await close();
    throw blame(error);
  }
}
