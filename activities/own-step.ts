import { AsyncLocalStorage } from 'node:async_hooks';
import { Context } from '@temporalio/activity';

interface Execution {
  workflowId: string;
  runId: string;
}

export interface OwnStep {
  /** As the operator sees it. */
  label: string;
  /** Numbers that outlast a hand-over to another worker. They travel unencrypted, so a key must name no host. */
  carried: Record<string, number>;
  /** In a slice of a large cluster: the operation that it works for. */
  partOf?: Execution;
}

/** The step that the running activity belongs to. The worker sets it. */
export const ownStep = new AsyncLocalStorage<OwnStep>();

/** The workflow that people know, and that holds the lease. */
export function ownOperation(): Execution {
  return ownStep.getStore()?.partOf ?? Context.current().info.workflowExecution ?? { workflowId: '', runId: '' };
}
