import { msToTs } from '@temporalio/common/lib/time.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { retryOrphans } from '../../../workers/embedded/orphans.ts';
import { startTemporal } from '../../temporal.ts';

const SCHEDULE_ACTIVITY = 1;

test("an activity whose worker died is retried at once, and another queue's is left alone", async () => {
  const temporal = await startTemporal();
  onTestFinished(() => temporal.teardown());
  const { client } = temporal;
  const service = client.workflowService;
  const poll = (method: string, name: string) =>
    client.withDeadline(Date.now() + 50_000, () => service[method]({ namespace: 'default', taskQueue: { name } }));

  // The test plays the worker, since a real one would not die with its task.
  for (const queue of ['ours', 'theirs']) {
    await client.workflow.start('applyCluster', { taskQueue: queue, workflowId: queue });
    const { taskToken } = await poll('pollWorkflowTaskQueue', queue);
    const scheduleActivityTaskCommandAttributes = {
      activityId: '1+2',
      activityType: { name: 'joinNode' },
      taskQueue: { name: queue },
      startToCloseTimeout: msToTs('2h'),
      heartbeatTimeout: msToTs('1h'),
      retryPolicy: { initialInterval: msToTs('1h') },
    };
    const commands = [{ commandType: SCHEDULE_ACTIVITY, scheduleActivityTaskCommandAttributes }];
    await service.respondWorkflowTaskCompleted({ namespace: 'default', taskToken, commands });
    expect((await poll('pollActivityTaskQueue', queue)).attempt).toBe(1);
  }
  await vi.waitFor(async () => expect((await client.workflow.count()).count).toBe(2), { timeout: 30_000 });

  await retryOrphans(client, 'ours');
  // It waits for a worker now, so this costs it no further attempt.
  await retryOrphans(client, 'ours');
  expect(await poll('pollActivityTaskQueue', 'ours')).toMatchObject({ activityId: '1+2', attempt: 2 });
  const { raw } = await client.workflow.getHandle('theirs').describe();
  expect(raw.pendingActivities).toMatchObject([{ attempt: 1, lastFailure: null }]);
});
