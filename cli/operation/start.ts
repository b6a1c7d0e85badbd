import { createHash } from 'node:crypto';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { canonical } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import { inFlight } from '../../workers/operations.ts';
import { withBackend, type Backend } from '../backend.ts';
import type { ClusterOptions } from '../cluster-options.ts';
import { catchInterrupt, EXIT, Interrupted, type ExitCode } from '../exit.ts';
import { operationId } from '../request.ts';
import type { Stash } from '../secrets.ts';
import { prepareSubmission } from '../submission.ts';
import type { Output } from '../terminal/output.ts';
import { coloured } from '../terminal/text.ts';
import { staleEnvironment } from '../worker-environment.ts';
import { follow } from './follow.ts';
import { Operation, whoAmI } from './handle.ts';

export interface ChangeOptions extends ClusterOptions {
  yes?: boolean;
  detach?: boolean;
}

interface Order {
  type: string;
  workflowId: string;
  stash: Stash;
  /** The workflow's own options. */
  extra: object;
  yes: boolean;
}

/** `--yes` and `--detach` are left out: adding one to a command that waits is a way to go on with it. */
function digestOf({ type, stash, extra }: Order): string {
  return createHash('sha256')
    .update(canonical([type, stash.identity, extra]))
    .digest('hex');
}

function refuseIfOther(backend: Backend, order: Order, run: WorkflowExecutionDescription): Operation {
  const operation = new Operation(backend.client, run);
  if (run.memo?.input === digestOf(order)) return operation;
  throw new Refused(
    `${operation.toString()} is in flight on this cluster${run.type === order.type ? ', with other options' : ''}. ` +
      `Go on with it by its own command or \`${operation.command('resume')}\`, or end it: \`${operation.command('cancel')}\`.`,
  );
}

async function attach(
  backend: Backend,
  order: Order,
  run: WorkflowExecutionDescription,
  output: Output,
): Promise<Operation> {
  const operation = refuseIfOther(backend, order, run);
  output.note(
    `Going on with ${operation.toString()}. It keeps the settings that it read then: to change them, cancel it first.`,
  );
  order.stash.write();
  const stale = await staleEnvironment(backend, order.stash.request);
  if (stale !== undefined) output.problems([{ severity: 'warning', message: stale }]);
  await backend.queueFor('operations');

  const { state, pausing, plan, approval, waits } = await operation.status();
  // Somebody else may have answered first, or the operation may have ended. Following it shows which.
  const steer: Operation['steer'] = (verb, message) => operation.steer(verb, message).catch(() => '');
  if (state === 'paused' || pausing) await steer('resume');
  if (waits.length > 0) await steer('resume');
  if (order.yes && state === 'awaiting-approval' && approval?.approvers === undefined) {
    await steer('approve', { planHash: plan?.hash });
  }
  return operation;
}

async function startOrAttach(backend: Backend, order: Order, output: Output): Promise<Operation> {
  const { client, local } = backend;
  const { type, workflowId, stash, extra, yes } = order;
  const running = await inFlight(client, workflowId);
  if (running !== undefined) return attach(backend, order, running, output);

  stash.write();
  const stale = await staleEnvironment(backend, stash.request);
  if (stale !== undefined) {
    const remedy =
      local?.form === 'serve'
        ? 'Give both the same values.'
        : 'Use the same values, wait until its work is done, or set another KEELSON_HOME for this cluster.';
    throw new Refused([{ severity: 'error', message: stale, remedy }]);
  }
  try {
    const { firstExecutionRunId: runId } = await client.workflow.start(type, {
      workflowId,
      taskQueue: await backend.queueFor('operations'),
      args: [{ ...stash.request, ...extra, autoApprove: yes, by: whoAmI() }],
      memo: { input: digestOf(order) },
    });
    return new Operation(client, { workflowId, runId, type, startTime: new Date() });
  } catch (error) {
    if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    return startOrAttach(backend, order, output);
  }
}

async function pause(operation: Operation, output: Output): Promise<ExitCode> {
  await operation.signal('pause');
  output.note(coloured('yellow', 'Paused: steps that have begun will finish, and no new one starts.'));
  output.note(`To go on, run the same command again, or: ${operation.command('resume')}`);
  output.note(`To give up: ${operation.command('cancel')}`);
  output.value({ workflowId: operation.workflowId, state: 'paused' });
  return EXIT.interrupted;
}

/** Starts a workflow that changes hosts, or goes on with it if the same command started it before, and follows it. */
export async function runOperation(
  type: string,
  options: ChangeOptions,
  output: Output,
  extra: object = {},
): Promise<ExitCode> {
  const submission = await prepareSubmission(options);
  return withBackend(output, async (backend) => {
    const workflowId = operationId(submission.sources);
    const stash = submission.stashFor(backend, workflowId);
    // From before the start, so that no Ctrl-C can leave the operation running.
    const interrupt = catchInterrupt();
    const operation = await startOrAttach(
      backend,
      { type, workflowId, stash, extra, yes: options.yes ?? false },
      output,
    );
    try {
      if (options.detach !== true) {
        return await follow(operation, output, {
          interrupted: interrupt.caught,
          lost: backend.lost,
          onEnd: stash.remove,
        });
      }
      const status = await Promise.race([interrupt.caught, operation.status()]);
      if (status === 'interrupted') throw new Interrupted();
      output.print([`Started ${operation.toString()}.`, `To follow it: ${operation.command('watch')}`]);
      output.value({ workflowId, runId: operation.runId, state: status.state });
      return EXIT.done;
    } catch (error) {
      if (error instanceof Interrupted) return await pause(operation, output);
      throw error;
    } finally {
      interrupt.release();
    }
  });
}
