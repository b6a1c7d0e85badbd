/** The activities behind `logs`, `doctor` and `drift`. None changes a host. */
import type { InventoryRequest } from '../cluster/request.ts';
import type { OutputQuery } from '../cluster/step-output.ts';
import { asActivity } from './define.ts';
import { checkAccess } from './doctor/access.ts';
import { checkWorker } from './doctor/worker.ts';
import { driftIn, scheduleDrift } from './drift.ts';
import { readOutput } from './output/read.ts';
import type { Shells } from './ssh/shell.ts';
import { inspect } from './survey/inspect.ts';

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- The workflows' types are derived from it.
export function oversightActivities(shells: Shells) {
  return {
    readOutput: (request: InventoryRequest, query: OutputQuery) =>
      asActivity(shells, request, (attempt, secrets) => readOutput(attempt, secrets, query)),
    checkAccess: (request: InventoryRequest) => asActivity(shells, request, checkAccess),
    checkWorker: () => checkWorker(process.env),
    lookForDrift: async (request: InventoryRequest) => driftIn(await asActivity(shells, request, inspect)),
    scheduleDrift: (request: InventoryRequest, calendar: string | null) =>
      asActivity(shells, request, (attempt, secrets) => scheduleDrift(attempt, secrets, request, calendar)),
  };
}
