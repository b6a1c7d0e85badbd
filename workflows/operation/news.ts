/** A large cluster's status is large, and a follower asks twice a second. So it is told only what it has not heard. */
import { workflowInfo } from '@temporalio/workflow';
import type { Heard, News, ProgressEvent } from './messages.ts';
import { lastSequence, operation, status } from './state.ts';

/** The answer to the `status` query. Asked with no argument, it is the status and nothing else. */
export function news(earlier?: Partial<Heard>): News {
  const whole = status();
  if (!earlier) return whole;
  const heard = { runId: workflowInfo().runId, sequence: lastSequence(), plans: operation.plansShown };
  if (earlier.runId !== heard.runId) return { ...whole, heard };
  const isFresh = ({ sequence }: ProgressEvent): boolean => sequence > (earlier.sequence ?? 0);
  return {
    ...whole,
    heard,
    plan: earlier.plans === heard.plans ? undefined : whole.plan,
    hosts: Object.fromEntries([...operation.hosts].filter(([, event]) => isFresh(event))),
    events: whole.events.filter(isFresh),
  };
}
