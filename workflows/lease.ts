import { workflowInfo } from '@temporalio/workflow';
import type { OperationEntry } from '../activities/host/lease.ts';
import { activities, briefly } from './activities.ts';
import { Cancelled, step } from './operation/index.ts';
import type { Run } from './run.ts';

/** A plan that is older when it gets the lease is made again, since a pause can last for days. */
export const FRESH_MS = 5 * 60_000;

export interface LeaseTerms {
  /** Beyond the control planes. */
  hosts: string[];
  planHash: string;
  approvedBy: string[];
  /** For a rescue, which cannot wait for a majority of the control planes. */
  anyNumber?: boolean;
  /** With `false`, a lease that cannot be taken fails the operation, and no person is asked. */
  attended?: boolean;
}

/** Holds the cluster's lease around `action`, and writes how it went into each host's log of operations. */
export async function whileLeased(run: Run, terms: LeaseTerms, action: () => Promise<void>): Promise<void> {
  const { workflowId, workflowType: operation } = workflowInfo();
  const { planHash, approvedBy } = terms;
  const peers = [...new Set(terms.hosts)].map((name) => run.peer(name));
  const scope = run.scope;
  const started = new Date().toISOString();
  run.lease = await step(undefined, 'take the lease', () => activities.takeLease(scope, peers, terms.anyNumber), {
    park: terms.attended,
  });
  let outcome: OperationEntry['outcome'] = 'failed';
  try {
    await action();
    outcome = 'done';
  } catch (error) {
    if (error instanceof Cancelled) outcome = 'cancelled';
    throw error;
  } finally {
    const entry = { operation, workflowId, planHash, approvedBy, outcome, started, ended: new Date().toISOString() };
    // A lease that stays behind belongs to a workflow that has ended, and the next operation takes it over.
    await briefly.releaseLease({ ...scope, lease: run.lease }, peers, entry).catch(() => undefined);
  }
}
