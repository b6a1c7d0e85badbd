import { setTimeout as sleep } from 'node:timers/promises';
import type { OperationStatus } from '../../workflows/operation/messages.ts';
import { withBackend } from '../backend.ts';
import type { ClusterOptions } from '../cluster-options.ts';
import { catchInterrupt, EXIT, Interrupted, type ExitCode } from '../exit.ts';
import { operationId } from '../request.ts';
import { prepareSubmission } from '../submission.ts';
import type { Output } from '../terminal/output.ts';
import { coloured } from '../terminal/text.ts';
import { begin } from './begin.ts';
import { follow, POLL_MS, type Following } from './follow.ts';
import type { Operation } from './handle.ts';
import { lateYesFor, type LateYes } from './late-yes.ts';

export interface ChangeOptions extends ClusterOptions {
  yes?: boolean;
  detach?: boolean;
}

async function pause(operation: Operation, output: Output): Promise<ExitCode> {
  await operation.signal('pause').catch((error: Error) => {
    throw error.name === 'WorkflowNotFoundError'
      ? new Interrupted(`The operation had already ended. To see how: ${operation.command('watch')}`)
      : new Error(`Could not pause the operation, so it goes on. Try: ${operation.command('pause')}`, { cause: error });
  });
  output.note(coloured('yellow', 'Paused: steps that have begun will finish, and no new one starts.'));
  output.note(`To go on, run the same command again, or: ${operation.command('resume')}`);
  output.note(`To give up: ${operation.command('cancel')}`);
  output.value({ workflowId: operation.workflowId, state: 'paused' });
  return EXIT.interrupted;
}

/** An answer shows that a worker has taken it up. A late `--yes` has to wait for the plan. */
async function underWay(operation: Operation, lateYes?: LateYes): Promise<OperationStatus> {
  for (; ; await sleep(POLL_MS)) {
    const status = await operation.status();
    const planning = status.approval === undefined && (status.state === 'planning' || status.state === 'running');
    if (lateYes === undefined || !(planning || (await lateYes(status)))) return status;
  }
}

async function detach(operation: Operation, output: Output, { interrupted, lateYes }: Following): Promise<ExitCode> {
  const status = await Promise.race([interrupted, underWay(operation, lateYes)]);
  if (status === 'interrupted') throw new Interrupted();
  output.print([`Started ${operation.toString()}.`, `To follow it: ${operation.command('watch')}`]);
  output.value({ workflowId: operation.workflowId, runId: operation.runId, state: status.state });
  return EXIT.done;
}

/** Runs a workflow that changes hosts, and follows it. `extra` holds the workflow's own options. */
export async function runOperation(
  type: string,
  options: ChangeOptions,
  output: Output,
  extra: object = {},
  idSuffix = '',
): Promise<ExitCode> {
  const submission = await prepareSubmission(options);
  return withBackend(output, async (backend) => {
    const workflowId = operationId(submission.sources) + idSuffix;
    const stash = await submission.stashFor(backend, workflowId);
    // From before the start, so that no Ctrl-C can leave the operation running.
    const { caught: interrupted, release } = catchInterrupt();
    const yes = options.yes ?? false;
    const { operation, attached } = await begin(backend, { type, workflowId, stash, extra, yes }, output);
    const following = { interrupted, lost: backend.lost, lateYes: attached && yes ? lateYesFor(operation) : undefined };
    try {
      return await (options.detach === true ? detach : follow)(operation, output, following);
    } catch (error) {
      if (error instanceof Interrupted) return await pause(operation, output);
      throw error;
    } finally {
      release();
    }
  });
}
