import { Refused, type Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { deleteSchedule, findSchedule, putSchedule, scheduleWarnings, unschedulable } from '../schedules.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { encrypterFor } from './archive.ts';
import { readSource } from './source.ts';
import { ownStore } from './take.ts';

export interface BackupSchedule {
  /** Whether there was one before. */
  existed: boolean;
  nextRuns: string[];
  problems: Problem[];
}

/** Ends the schedule if `calendar` is null. What would stop every run is refused now, while somebody is looking. */
export async function scheduleBackups(
  attempt: Attempt,
  secrets: Secrets,
  origin: InventoryRequest,
  calendar: string | null,
): Promise<BackupSchedule> {
  const { clusterId } = (await readSource(attempt, secrets)).session;
  if (calendar === null) return { existed: await deleteSchedule(clusterId, 'backup'), nextRuns: [], problems: [] };

  const obstacle = unschedulable(origin);
  if (obstacle) throw new Refused([obstacle]);
  const { place, store, settings } = await ownStore(secrets);
  encrypterFor(settings.recipients);
  // A folder is made by the first backup.
  if (place.startsWith('s3://')) await store.list();
  const existed = (await findSchedule(clusterId, 'backup')) !== undefined;
  await putSchedule({ clusterId, kind: 'backup', calendar, origin });

  const problems = scheduleWarnings();
  if (settings.retention.count === undefined && settings.retention.days === undefined) {
    problems.push({ severity: 'warning', message: 'No backup will be deleted.', remedy: 'Add --keep or --keep-days.' });
  }
  return { existed, nextRuns: (await findSchedule(clusterId, 'backup'))?.nextRuns ?? [], problems };
}
