// Runs a workflow to its end, as the person on call would.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowHandle } from '@temporalio/client';
import { TASK_QUEUE } from '../../cluster/request.ts';
import { signals, statusQuery } from '../../workflows/operation/messages.ts';
import { ERRANDS } from '../../workers/operations.ts';
import type { Watch } from './watch.ts';

const MOST_RESUMES = 3;
const by = 'the test';

export function start(client: Client, type: string, input: object): Promise<WorkflowHandle> {
  return client.workflow.start(type, { taskQueue: TASK_QUEUE, workflowId: `${type}-${randomUUID()}`, args: [input] });
}

/** Approves what it is asked to, and answers a failed step with `resume`. Gives the reasons of those steps. */
export async function operate(client: Client, type: string, input: object, watch: Watch): Promise<string[]> {
  const handle = await start(client, type, { ...input, autoApprove: true, by });
  const resumed = new Map<number, string>();
  // The server and the worker come and go.
  const tried = <T>(call: () => Promise<T>): Promise<T | undefined> =>
    client.withDeadline(Date.now() + 5000, call).catch(() => undefined);

  while (((await tried(() => handle.describe()))?.status.name ?? 'RUNNING') === 'RUNNING') {
    await sleep(1000);
    const status = ERRANDS.has(type) ? undefined : await tried(() => handle.query(statusQuery));
    if (status?.state === 'awaiting-approval') {
      await tried(() => handle.signal(signals.approve, { planHash: status.plan!.hash, by }));
    }
    watch.asksForPerson = Boolean(status?.waits.length);
    for (const { id, host, step, reason } of status?.waits ?? []) {
      resumed.set(id, `${host ?? 'cluster'}: ${step}: ${reason}`);
      console.log(`${new Date().toISOString()} asked for a person: ${resumed.get(id)}`);
      if (resumed.size > MOST_RESUMES) {
        await handle.terminate();
        throw new Error(`${type} does not get past:\n${[...resumed.values()].join('\n')}`);
      }
      // Meanwhile a full disk is emptied, or a host finishes starting.
      await sleep(1000 * 3 ** resumed.size);
      await tried(() => handle.signal(signals.resume, { by, wait: id }));
    }
  }
  await handle.result();
  return [...resumed.values()];
}
