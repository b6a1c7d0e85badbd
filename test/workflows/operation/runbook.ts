import { ActivityCancellationType, proxyActivities } from '@temporalio/workflow';
import type { Plan } from '../../../cluster/plan.ts';
import {
  approval,
  followThrough,
  operate,
  type OperationInput,
  Skipped,
  skippedHosts,
  step,
  type StepOptions,
  waitForPerson,
  waitSeconds,
} from '../../../workflows/operation/index.ts';

export interface RunbookInput extends OperationInput {
  /** Each is put up for approval in turn. */
  plans: Plan[];
  hosts: string[];
  options?: StepOptions;
  confirm?: boolean;
  seconds?: number;
  nested?: boolean;
}

const { work } = proxyActivities<{ work(name: string): Promise<void> }>({
  startToCloseTimeout: '1m',
  heartbeatTimeout: '30s',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry: { maximumAttempts: 1 },
});

export function upgradeSomething(input: RunbookInput) {
  async function upgrade(host: string) {
    try {
      await step(host, 'drain', () => work(`drain ${host}`), input.options);
      if (input.confirm) await waitForPerson({ host, step: 'confirm', reason: 'Look first.', canSkip: false });
      await waitSeconds(host, 'settle', input.seconds ?? 0);
      await step(host, 'upgrade', () => work(`upgrade ${host}`));
    } catch (error) {
      if (!(error instanceof Skipped)) throw error;
    } finally {
      await followThrough(host, 'uncordon', () => work(`uncordon ${host}`));
    }
  }

  return operate(input, async () => {
    const approvals = [];
    for (const plan of input.plans) approvals.push(await approval(plan, { auto: !!input.autoApprove, by: input.by }));
    const all = () => Promise.all(input.hosts.map(upgrade));
    await (input.nested ? step(undefined, 'all hosts', all) : all());
    return { approvals, skipped: skippedHosts() };
  });
}
