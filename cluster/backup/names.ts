/** A backup's name says whose it is and when it was taken, so listing and retention need no key. */
import type { Retention } from './settings.ts';

const NAME = /^keelson-([\w-]+)-(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z\.tar\.age$/;
const DAY_MS = 86_400_000;

export interface StoredFile {
  name: string;
  bytes: number;
}

export interface StoredBackup extends StoredFile {
  clusterId: string;
  /** In ISO 8601. */
  takenAt: string;
}

/** Such as `20260131T030000Z`. */
export function stamp(time: string): string {
  return new Date(time).toISOString().replace(/[-:]|\.\d+/g, '');
}

export function backupName(clusterId: string, takenAt: string): string {
  return `keelson-${clusterId}-${stamp(takenAt)}.tar.age`;
}

/** The newest first. */
export function backupsAmong(files: StoredFile[]): StoredBackup[] {
  const backups = files.flatMap((file) => {
    const [, clusterId, year, month, day, hour, minute, second] = NAME.exec(file.name) ?? [];
    const takenAt = `${year}-${month}-${day}T${hour}:${minute}:${second}Z`;
    return clusterId === undefined || Number.isNaN(Date.parse(takenAt)) ? [] : [{ ...file, clusterId, takenAt }];
  });
  return backups.sort((a, b) => b.takenAt.localeCompare(a.takenAt));
}

/** Ages and places count back from `latest`, so neither it nor anything newer can go, whatever a clock did. */
export function expired(backups: StoredBackup[], latest: StoredBackup, { count, days }: Retention): StoredBackup[] {
  if (count === undefined && days === undefined) return [];
  const age = ({ takenAt }: StoredBackup): number => Date.parse(latest.takenAt) - Date.parse(takenAt);
  return backups
    .filter((backup) => backup.clusterId === latest.clusterId && age(backup) > 0)
    .sort((a, b) => age(a) - age(b))
    .slice((count ?? 1) - 1)
    .filter((backup) => age(backup) > (days ?? 0) * DAY_MS);
}
