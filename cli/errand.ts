import { randomBytes } from 'node:crypto';
import { withBackend } from './backend.ts';
import type { ClusterOptions } from './cluster-options.ts';
import { catchInterrupt, Interrupted } from './exit.ts';
import { unwrap } from './failure.ts';
import { prepareSubmission } from './submission.ts';
import type { Output } from './terminal/output.ts';
import { staleEnvironment } from './worker-environment.ts';

/** Runs a workflow that answers and ends, such as `planCluster`. It resumes no operation. */
export async function runErrand<T>(
  type: string,
  options: ClusterOptions,
  output: Output,
  extra: object = {},
): Promise<T> {
  const submission = await prepareSubmission(options);
  return withBackend(output, async (backend) => {
    const workflowId = `${type}-${randomBytes(5).toString('hex')}`;
    const stash = await submission.stashFor(backend, workflowId);
    const taskQueue = await backend.queueFor('errands');
    const interrupt = catchInterrupt();
    try {
      stash.write();
      const stale = await staleEnvironment(backend, stash.request);
      if (stale !== undefined) output.problems([{ severity: 'warning', message: stale }]);
      const handle = await backend.client.workflow.start(type, {
        workflowId,
        taskQueue,
        args: [{ ...stash.request, ...extra }],
        // So that one whose command was killed does not stay for ever.
        workflowExecutionTimeout: '30 minutes',
      });
      const answered = handle.result().then((result) => ({ result: result as T }));
      const outcome = await Promise.race([answered, interrupt.caught, backend.lost]);
      if (outcome !== 'interrupted') return outcome.result;
      await handle.terminate('Interrupted');
      throw new Interrupted();
    } catch (error) {
      throw unwrap(error);
    } finally {
      interrupt.release();
      // The daemon would do this too, but not if it has died.
      stash.remove();
    }
  });
}
