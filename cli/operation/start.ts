import { withBackend } from '../backend.ts';
import type { ClusterOptions } from '../cluster-options.ts';
import { catchInterrupt, EXIT, Interrupted, type ExitCode } from '../exit.ts';
import { operationId } from '../request.ts';
import { prepareSubmission } from '../submission.ts';
import type { Output } from '../terminal/output.ts';
import { coloured } from '../terminal/text.ts';
import { begin } from './begin.ts';
import { follow } from './follow.ts';
import type { Operation } from './handle.ts';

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

async function detach(operation: Operation, output: Output, interrupted: Promise<'interrupted'>): Promise<ExitCode> {
  // An answer shows that a worker has taken it up.
  const status = await Promise.race([interrupted, operation.status()]);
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
    const operation = await begin(backend, { type, workflowId, stash, extra, yes: options.yes ?? false }, output);
    try {
      if (options.detach === true) return await detach(operation, output, interrupted);
      return await follow(operation, output, { interrupted, lost: backend.lost });
    } catch (error) {
      if (error instanceof Interrupted) return await pause(operation, output);
      throw error;
    } finally {
      release();
    }
  });
}
