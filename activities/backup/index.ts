import type { StoredBackup } from '../../cluster/backup/names.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { asActivity } from '../define.ts';
import type { Shells } from '../ssh/shell.ts';
import { scheduleBackups } from './schedule.ts';
import { listBackups, pruneBackups, takeBackup } from './take.ts';

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
export function backupActivities(shells: Shells) {
  return {
    pinInventory: (request: InventoryRequest) =>
      asActivity(shells, request, async (_attempt, secrets) => (await secrets.origin()).pinned),
    takeBackup: (request: InventoryRequest, takenAt: string) =>
      asActivity(shells, request, (attempt, secrets) => takeBackup(attempt, secrets, takenAt)),
    pruneBackups: (request: InventoryRequest, latest: StoredBackup) =>
      asActivity(shells, request, (_attempt, secrets) => pruneBackups(secrets, latest)),
    listBackups: (request: InventoryRequest) =>
      asActivity(shells, request, (_attempt, secrets) => listBackups(secrets)),
    scheduleBackups: (request: InventoryRequest, calendar: string | null) =>
      asActivity(shells, request, (attempt, secrets) => scheduleBackups(attempt, secrets, request, calendar)),
  };
}
