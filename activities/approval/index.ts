import { ApplicationFailure, Context } from '@temporalio/activity';
import { Refused } from '../../cluster/problem.ts';
import { type Policy, policyIn, type Voter } from './policy.ts';
import { type Claim, verifyProof } from './proof.ts';

export interface OperationActivities {
  readPolicy(): Promise<Policy>;
  verifyVerdict(claim: Claim, by: string, proof: string): Promise<Voter>;
  cancelOwnWorkflow(): Promise<void>;
}

async function refusing<T>(action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw error instanceof Refused ? ApplicationFailure.nonRetryable(error.message, 'Refused', error.problems) : error;
  }
}

export function createOperationActivities(env: NodeJS.ProcessEnv): OperationActivities {
  return {
    readPolicy: () => refusing(() => policyIn(env)),
    verifyVerdict: (claim, by, proof) => refusing(() => verifyProof(env, claim, by, proof)),
    async cancelOwnWorkflow() {
      const { client, info } = Context.current();
      const { workflowExecution } = info;
      if (workflowExecution)
        await client.workflow.getHandle(workflowExecution.workflowId, workflowExecution.runId).cancel();
    },
  };
}
