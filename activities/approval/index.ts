import { ApplicationFailure, Context } from '@temporalio/activity';
import { Refused } from '../../cluster/problem.ts';
import type { Subject } from '../slack/blocks.ts';
import type { Notice, Placement, Posted } from '../slack/notice.ts';
import { post } from '../slack/post.ts';
import { slackSettings } from '../slack/settings.ts';
import { type Policy, policyIn, type Voter } from './policy.ts';
import { type Claim, verifyProof } from './proof.ts';

export interface OperationActivities {
  readPolicy(): Promise<Policy>;
  verifyVerdict(claim: Claim, by: string, proof: string): Promise<Voter>;
  cancelOwnWorkflow(): Promise<void>;
  postToSlack(notice: Notice, place: Placement): Promise<Posted>;
}

async function refusing<T>(action: () => T | Promise<T>): Promise<T> {
  try {
    return await action();
  } catch (error) {
    throw error instanceof Refused ? ApplicationFailure.nonRetryable(error.message, 'Refused', error.problems) : error;
  }
}

function caller(): Subject {
  const { workflowType: type, workflowExecution } = Context.current().info;
  if (!type || !workflowExecution) throw new Refused('Only a workflow can run this activity.');
  return { type, ...workflowExecution };
}

export function createOperationActivities(env: NodeJS.ProcessEnv): OperationActivities {
  return {
    readPolicy: () => refusing(() => policyIn(env)),
    verifyVerdict: (claim, by, proof) => refusing(() => verifyProof(env, claim, by, proof)),
    async cancelOwnWorkflow() {
      const { workflowId, runId } = caller();
      await Context.current().client.workflow.getHandle(workflowId, runId).cancel();
    },
    postToSlack: (notice, place) =>
      refusing(() => {
        const settings = slackSettings(env);
        if (!settings) throw new Refused('A worker has no Slack settings. Give every worker the same ones.');
        return post(settings, caller(), notice, place);
      }),
  };
}
