import { posix } from 'node:path';
import { snapshotOf } from '../../cluster/backup/manifest.ts';
import type { S3Settings } from '../../cluster/backup/settings.ts';
import { Refused } from '../../cluster/problem.ts';
import { Damaged, openArchive, type OpenArchive } from '../backup/archive.ts';
import { openStore } from '../backup/store.ts';
import { admitBackup } from '../confinement.ts';

/** All that opens one backup. In a history its secrets are sealed. */
export interface BackupRef {
  location: string;
  identity: string;
  s3: S3Settings;
  /** The snapshot's, once it has been planned for. */
  sha256?: string;
}

export async function withBackup<T>(ref: BackupRef, use: (archive: OpenArchive) => Promise<T>): Promise<T> {
  const { location, identity, s3, sha256 } = ref;
  await admitBackup(location, s3);
  const store = openStore(posix.dirname(location), s3);
  let archive: OpenArchive | undefined;
  try {
    archive = await openArchive(await store.read(posix.basename(location)), identity);
    if (sha256 !== undefined && sha256 !== snapshotOf(archive.manifest).sha256) {
      throw new Refused(`${location} has been replaced since the plan was made. Run the restore again.`);
    }
    return await use(archive);
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    throw new Refused(`${location} is damaged, or is no backup of Keelson's (${error.message}). Name another.`);
  } finally {
    await archive?.close();
  }
}
