import { lendAgent } from '../agent-link.ts';
import type { Command } from '../command.ts';
import { catchInterrupt, EXIT, Interrupted } from '../exit.ts';
import { findRun, targetOptions, type TargetOptions } from '../operation/find.ts';
import { follow, reportDone } from '../operation/follow.ts';
import { Operation } from '../operation/handle.ts';

export const watch: Command<TargetOptions> = {
  usage: 'watch',
  summary: 'follow an operation; Ctrl-C leaves it running',
  options: targetOptions,
  async run(options, output) {
    const { withBackend } = await import('../backend.ts');
    return withBackend(output, async (backend) => {
      const { client, runsOperations, lost } = backend;
      const run = await findRun(client, options);
      const operation = new Operation(client, run);
      if (run.status.name === 'RUNNING' && !runsOperations) {
        output.print([
          `${operation.toString()} was interrupted, and watching resumes nothing.`,
          `To go on, run its command again, or: ${operation.command('resume')}`,
        ]);
        output.value({ workflowId: operation.workflowId, state: 'interrupted' });
        return EXIT.waiting;
      }
      output.note(`Watching ${operation.toString()}.`);
      if (run.status.name !== 'RUNNING') return reportDone(operation, await operation.result(), output);
      await lendAgent(backend, operation.workflowId);
      return follow(operation, output, { interrupted: catchInterrupt().caught, lost }).catch((error: unknown) => {
        throw error instanceof Interrupted ? new Interrupted('Stopped watching. The operation goes on.') : error;
      });
    });
  },
};
