import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, test } from 'vitest';
import { leaseStanding, operationInFlight } from '../../../activities/host/lease.ts';
import { installed, memberIn, UNREACHABLE } from '../../cluster/facts.ts';
import { aSpec } from '../../cluster/specs.ts';

/** Each workflow is named after its status, and the server has never heard of `elsewhere`. */
const getHandle = (workflowId: string) => ({
  async describe() {
    if (workflowId === 'elsewhere') throw new WorkflowNotFoundError('not found', workflowId, undefined);
    return { status: { name: workflowId } };
  },
});

async function leasedTo(...workflowIds: string[]) {
  const facts = installed(aSpec());
  facts.hosts.set('node5', UNREACHABLE);
  for (const [index, workflowId] of workflowIds.entries()) {
    const holder = { operation: 'upgradeCluster', workflowId, runId: `run-${index}`, since: 'noon' };
    memberIn(facts, `node${index + 1}`).lease = { epoch: index + 7, holder };
  }
  const client = { workflow: { getHandle }, withAbortSignal: (_signal: unknown, run: () => unknown) => run() };
  return new MockActivityEnvironment(undefined, { client: client as unknown as Client }).run(async () => ({
    inFlight: (await operationInFlight(facts.hosts))?.workflowId,
    ...(await leaseStanding(facts.hosts)),
  }));
}

test('a lease that an ended operation left on one host does not hide the running one on the others', async () => {
  expect(await leasedTo('FAILED', 'RUNNING')).toEqual({
    inFlight: 'RUNNING',
    epoch: 8,
    conflict: expect.stringContaining('Wait for it'),
  });
});

test('a holder counts until this server knows that it has ended', async () => {
  expect(await leasedTo('COMPLETED')).toEqual({ epoch: 7 });
  expect(await leasedTo('elsewhere')).toMatchObject({
    inFlight: 'elsewhere',
    conflict: expect.stringContaining('keelson unlock'),
  });
});
