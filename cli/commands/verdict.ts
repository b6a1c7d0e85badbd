import { Option } from 'commander';
import type { Command } from '../command.ts';
import { targetOptions, type TargetOptions } from '../operation/find.ts';
import { planLines } from '../terminal/plan-view.ts';

interface VerdictOptions extends TargetOptions {
  planHash?: string;
  reason?: string;
  by?: string;
  signWith?: string;
}

function verdict(choice: 'approve' | 'reject', summary: string): Command<VerdictOptions> {
  return {
    usage: choice,
    summary,
    options: [
      ...targetOptions,
      new Option('--plan-hash <hash>', 'only if this is still the plan'),
      new Option('--reason <text>', 'for the record'),
      new Option('--by <name>', "your name in the worker's list of approvers (default: your user name)"),
      new Option('--sign-with <key>', 'the SSH key that proves that name').env('KEELSON_SIGN_WITH'),
    ],
    async run(options, output) {
      const { steer } = await import('../operation/steer.ts');
      return steer(options, output, async (operation) => {
        const { plan, state, approval } = await operation.status();
        if (plan !== undefined && state === 'awaiting-approval' && options.planHash === undefined) {
          output.print(planLines(plan));
        }
        const { planHash = plan?.hash, reason, by, signWith } = options;
        let proof: string | undefined;
        if (signWith && planHash !== undefined && approval?.approvers !== undefined) {
          const { statement } = await import('../../activities/approval/proof.ts');
          const { sign } = await import('../../activities/approval/ssh-signature.ts');
          proof = await sign(signWith, statement({ runId: operation.runId, planHash, choice }));
        }
        return operation.steer(choice, { planHash, reason, proof, ...(by === undefined ? {} : { by }) });
      });
    },
  };
}

export const approve = verdict('approve', 'approve the plan that an operation waits with');
export const reject = verdict('reject', 'reject that plan, which ends the operation');
