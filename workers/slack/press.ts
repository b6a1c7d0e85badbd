import { type Client, WorkflowNotFoundError, WorkflowUpdateFailedError } from '@temporalio/client';
import { z } from 'zod';
import type { Approver } from '../../activities/approval/policy.ts';
import { slackProof } from '../../activities/approval/proof.ts';
import type { ButtonValue } from '../../activities/slack/notice.ts';

const PATIENCE_MS = 30_000;

const buttonValue: z.ZodType<ButtonValue> = z.object({
  workflowId: z.string(),
  runId: z.string(),
  planHash: z.string().optional(),
  wait: z.int().optional(),
});

const blockActions = z.object({
  type: z.literal('block_actions'),
  user: z.object({ id: z.string().regex(/^\w+$/), username: z.string().optional() }),
  channel: z.object({ id: z.string() }),
  message: z.object({ ts: z.string(), thread_ts: z.string().optional() }).optional(),
  actions: z.tuple([
    z.object({ action_id: z.enum(['approve', 'reject', 'pause', 'resume', 'skip', 'cancel']), value: z.string() }),
  ]),
});

export type Press = z.infer<typeof blockActions>;

/** Undefined for any interaction that is not a press of one of our buttons. */
export function pressIn(payload: unknown): Press | undefined {
  return blockActions.safeParse(payload).data;
}

/** Passes a press that is known to come from Slack on to its workflow, and returns what to tell the presser. */
export async function answer(client: Client, approvers: Approver[], botToken: string, press: Press): Promise<string> {
  const { id, username } = press.user;
  const approver = approvers.find(({ slackId }) => slackId === id);
  if (approvers.length > 0 && !approver) return `You (${id}) are not on the list of approvers, so nothing was done.`;
  const by = approver?.name ?? (username ? `${username} (${id})` : id);
  const [{ action_id: choice, value }] = press.actions;
  try {
    const { workflowId, runId, planHash = '', wait } = buttonValue.parse(JSON.parse(value));
    const message =
      choice === 'approve' || choice === 'reject'
        ? { by, planHash, proof: slackProof(botToken, id, { runId, planHash, choice }) }
        : { by, wait };
    const handle = client.workflow.getHandle(workflowId, runId);
    return await client.withDeadline(Date.now() + PATIENCE_MS, () =>
      handle.executeUpdate<string, [object]>(choice, { args: [message] }),
    );
  } catch (error) {
    if (error instanceof WorkflowUpdateFailedError) return error.cause?.message ?? error.message;
    if (error instanceof WorkflowNotFoundError) return 'That operation has ended, so nothing was done.';
    if (error instanceof SyntaxError || error instanceof z.ZodError) return 'That button names no operation.';
    return `The operation did not answer (${(error as Error).message}). Check that a worker runs, then press again.`;
  }
}
