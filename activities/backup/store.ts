import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { StoredFile } from '../../cluster/backup/names.ts';
import type { S3Settings } from '../../cluster/backup/settings.ts';
import type { Bytes } from './archive.ts';
import { folderStore } from './folder-store.ts';
import { s3Store } from './s3-store.ts';

/** Where backups are kept. What only a person can mend, such as a wrong key or a missing file, throws `Refused`. */
export interface Store {
  /** Only what is directly in it. */
  list(): Promise<StoredFile[]>;
  /** The name appears only once `content` has ended well. */
  write(name: string, content: Bytes): Promise<void>;
  read(name: string): Promise<Bytes>;
  remove(name: string): Promise<void>;
}

const S3 = /^s3:\/\/([^/]+)\/?(.*)$/;

/** A store's or a backup's place, in a form that means the same from any directory, and ends with no slash. */
export function absolutePlace(place: string, directory = process.cwd()): string {
  return S3.test(place) ? place.replace(/\/+$/, '') : resolve(directory, place.replace(/^~(?=\/|$)/, homedir()));
}

export function openStore(place: string, s3: S3Settings): Store {
  const [, bucket, prefix = ''] = S3.exec(place) ?? [];
  return bucket === undefined ? folderStore(place) : s3Store(bucket, prefix, s3);
}
