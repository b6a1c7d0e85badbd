import { TestWorkflowEnvironment } from '@temporalio/testing';
import { installedTemporal } from '../workers/embedded/temporal-binary.ts';

/** Tests fetch nothing: `npm test` has done that before they start. */
export async function temporalBinary(): Promise<string> {
  const path = await installedTemporal();
  if (path === undefined) throw new Error("Temporal's CLI is missing. `npm run pretest` fetches it.");
  return path;
}

/** A real Temporal server on a free port, with its database in memory. End it with `teardown()`. */
export async function startTemporal(): Promise<TestWorkflowEnvironment> {
  return TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path: await temporalBinary() },
      extraArgs: ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      log: { format: 'pretty', level: 'never' },
    },
  });
}
