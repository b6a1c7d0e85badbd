/** What a job left on Temporal's server. */
import type { Client } from '@temporalio/client';
import proto from '@temporalio/proto';

const { Payloads } = proto.temporal.api.common.v1;

export interface Largest {
  size: number;
  of: string;
}

export interface Histories {
  count: number;
  events: number;
  mostEvents: Largest;
  mostBytes: Largest;
  payload: Largest;
}

export const NOTHING: Largest = { size: 0, of: 'nothing' };

export function larger(a: Largest, b: Largest): Largest {
  return b.size > a.size ? b : a;
}

/** The server's limit is on all of a call's arguments together. */
export function payloadBytes(value: unknown): number {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return 0;
  if ('payloads' in value && Array.isArray(value.payloads))
    return Payloads.encode({ payloads: value.payloads }).finish().length;
  return Math.max(0, ...Object.values(value).map(payloadBytes));
}

/** Of a workflow and all its descendants. */
export async function readHistories(client: Client, workflowId: string): Promise<Histories> {
  const all: Histories = { count: 0, events: 0, mostEvents: NOTHING, mostBytes: NOTHING, payload: NOTHING };
  const queue = [workflowId];
  for (const id of queue) {
    const handle = client.workflow.getHandle(id);
    const [{ type, historyLength, historySize = 0 }, { events }] = [
      await handle.describe(),
      await handle.fetchHistory(),
    ];
    all.count++;
    all.events += historyLength;
    all.mostEvents = larger(all.mostEvents, { size: historyLength, of: type });
    all.mostBytes = larger(all.mostBytes, { size: historySize, of: type });
    for (const event of events ?? []) {
      const child = event.childWorkflowExecutionStartedEventAttributes?.workflowExecution?.workflowId;
      if (child) queue.push(child);
      const kind = Object.keys(event).find((key) => key.endsWith('EventAttributes'));
      const what =
        event.activityTaskScheduledEventAttributes?.activityType?.name ?? kind?.replace('EventAttributes', '');
      all.payload = larger(all.payload, { size: payloadBytes(event), of: `${what} in ${type}` });
    }
  }
  return all;
}
