import { Refused } from '../../cluster/problem.ts';
import type { Command } from '../command.ts';
import { targetOptions, type TargetOptions } from '../operation/find.ts';
import type { Verb } from '../operation/handle.ts';

function steering(verb: Verb, args: string, summary: string): Command<TargetOptions> {
  return {
    usage: `${verb} ${args}`.trim(),
    summary,
    options: targetOptions,
    async run(options, output, [host]) {
      // `--limit` is taken with Ansible's other flags, and whoever types it here does not mean every host.
      if (verb === 'skip' && options.limit !== undefined && host === undefined) {
        throw new Refused('--limit does not narrow a skip. Name the host, as in `keelson skip HOST`, or leave it out.');
      }
      const { steer } = await import('../operation/steer.ts');
      return steer(options, output, (operation, wasInterrupted) =>
        operation.steer(verb, { host }).catch((error: unknown) => {
          // An operation that a crash cut off was never paused. It only lacked a worker, and has one now.
          if (!(verb === 'resume' && wasInterrupted && host === undefined && error instanceof Refused)) throw error;
          return `The interrupted operation goes on from where it stood. To follow it: ${operation.command('watch')}`;
        }),
      );
    },
  };
}

export const pause = steering('pause', '', 'let running steps finish, and start no new one');
export const resume = steering('resume', '[host]', 'lift a pause, or try again a step that waits for a person');
export const skip = steering('skip', '[host]', 'go on without a step that waits for a person');
export const cancel = steering('cancel', '', 'stop at the next safe point, and clean up');
