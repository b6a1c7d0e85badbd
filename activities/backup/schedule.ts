import type { InventoryRequest } from '../../cluster/request.ts';
import { setSchedule, type ScheduleOutcome } from '../schedules.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import { encrypterFor } from './archive.ts';
import { readSource } from './source.ts';
import { ownStore } from './take.ts';

/** Ends the schedule if `calendar` is null. */
export async function scheduleBackups(
  attempt: Attempt,
  secrets: Secrets,
  origin: InventoryRequest,
  calendar: string | null,
): Promise<ScheduleOutcome> {
  const { clusterId } = (await readSource(attempt, secrets)).session;
  return setSchedule({ clusterId, kind: 'backup', calendar, origin }, async () => {
    const { place, store, settings } = await ownStore(secrets);
    await encrypterFor(settings.recipients);
    // A folder is made by the first backup.
    if (place.startsWith('s3://')) await store.list();
    if (settings.retention.count !== undefined || settings.retention.days !== undefined) return [];
    return [{ severity: 'warning', message: 'No backup will be deleted.', remedy: 'Add --keep or --keep-days.' }];
  });
}
