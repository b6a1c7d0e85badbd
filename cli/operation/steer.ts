import { Refused } from '../../cluster/problem.ts';
import { lendAgent } from '../agent-link.ts';
import { withBackend } from '../backend.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import type { Output } from '../terminal/output.ts';
import { findRun, type TargetOptions } from './find.ts';
import { Operation } from './handle.ts';

/** Finds the running operation, has a worker take it up, and prints the sentence that `act` gets from it. */
export function steer(
  options: TargetOptions,
  output: Output,
  act: (operation: Operation, wasInterrupted: boolean) => Promise<string>,
): Promise<ExitCode> {
  return withBackend(output, async (backend) => {
    const run = await findRun(backend.client, options);
    const operation = new Operation(backend.client, run);
    if (run.status.name !== 'RUNNING') {
      throw new Refused(`${operation.toString()} has already ended (${run.status.name.toLowerCase()}).`);
    }
    await lendAgent(backend, operation.workflowId);
    await backend.queueFor('operations');
    const message = await act(operation, !backend.runsOperations);
    output.print(message);
    output.value({ workflowId: operation.workflowId, message });
    return EXIT.done;
  });
}
