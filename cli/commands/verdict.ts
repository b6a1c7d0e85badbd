import { Option } from 'commander';
import type { Command } from '../command.ts';
import { targetOptions, type TargetOptions } from '../operation/find.ts';
import { planLines } from '../terminal/plan-view.ts';

interface VerdictOptions extends TargetOptions {
  planHash?: string;
  reason?: string;
}

function verdict(choice: 'approve' | 'reject', summary: string): Command<VerdictOptions> {
  return {
    usage: choice,
    summary,
    options: [
      ...targetOptions,
      new Option('--plan-hash <hash>', 'only if this is still the plan'),
      new Option('--reason <text>', 'for the record'),
    ],
    async run(options, output) {
      const { steer } = await import('../operation/steer.ts');
      return steer(options, output, async (operation) => {
        const { plan, state } = await operation.status();
        if (plan !== undefined && state === 'awaiting-approval' && options.planHash === undefined)
          output.print(planLines(plan));
        return operation.steer(choice, { planHash: options.planHash ?? plan?.hash, reason: options.reason });
      });
    },
  };
}

export const approve = verdict('approve', 'approve the plan that an operation waits with');
export const reject = verdict('reject', 'reject that plan, which ends the operation');
