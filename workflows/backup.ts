/** A backup changes nothing in the cluster, so it needs neither an approval nor the lease. */
import type { TakenBackup } from '../activities/backup/take.ts';
import type { ScheduleOutcome } from '../activities/schedules.ts';
import type { JsonObject } from '../cluster/json.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { activities, briefly } from './activities.ts';
import { requestOf } from './input.ts';
import { errand } from './errands.ts';
import { causeOf, fail, operate, refuse, step, type OperationInput, type OperationResult } from './operation/index.ts';

/** Each is short for one of the variables `keelson_backup_*`. */
export interface StoreOptions {
  store?: string;
  recipients?: string[];
  keep?: number;
  keepDays?: number;
}

export interface BackupResult extends OperationResult {
  backup: TakenBackup;
  deleted: string[];
}

export function withStoreOptions(input: InventoryRequest & StoreOptions, more: JsonObject = {}): InventoryRequest {
  const request = requestOf(input);
  const { store, recipients, keep, keepDays: keep_days } = input;
  const given = Object.entries({ store, recipients, keep, keep_days, ...more }).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : [[`keelson_backup_${name}`, value] as const],
  );
  return given.length === 0
    ? request
    : { ...request, vars: [...[request.vars ?? []].flat(), Object.fromEntries(given)] };
}

export function backupCluster(input: OperationInput & StoreOptions): Promise<BackupResult> {
  return operate(input, async () => {
    const given = withStoreOptions(input);
    const takenAt = new Date().toISOString();
    // It fails and asks nobody, since a run that waited would keep a schedule from starting the next.
    const options = { park: false, interruptible: true };
    // Old backups are deleted by the rules of the commit that this one was taken by.
    const inRepository = [given.inventory].flat().some((source) => typeof source === 'object' && source !== null);
    const request = inRepository
      ? await step(undefined, 'fetch the inventory', () => activities.pinInventory(given), options)
      : given;
    const backup = await step(undefined, 'take a backup', () => activities.takeBackup(request, takenAt), options);
    const deleted = await step(undefined, 'delete old backups', () =>
      activities
        .pruneBackups(request, backup)
        .catch((error: unknown) => fail(`${backup.location} is stored, but old ones stay. ${causeOf(error)}`)),
    );
    const summary = [
      `Stored ${backup.location} (${backup.bytes} bytes).`,
      ...deleted.map((name) => `Deleted ${name}.`),
    ];
    return { plan: { hash: '', changes: [], problems: [] }, approvedBy: [], skipped: [], summary, backup, deleted };
  });
}

export async function listBackups(input: InventoryRequest & StoreOptions): Promise<{ backups: TakenBackup[] }> {
  return { backups: await errand(briefly.listBackups(withStoreOptions(input))) };
}

export async function scheduleBackups(
  input: InventoryRequest & StoreOptions & { calendar: string | null },
): Promise<ScheduleOutcome> {
  const request = withStoreOptions(input);
  if (typeof input.calendar !== 'string' && input.calendar !== null) {
    refuse('`calendar` must be a systemd calendar expression such as "daily", or null to end the schedule.');
  }
  return errand(briefly.scheduleBackups(request, input.calendar));
}
