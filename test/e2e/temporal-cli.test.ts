import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Worker } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { createActivities } from '../../dist/activities/index.js';
import { createWorker } from '../../dist/workers/worker.js';
import { startTemporal } from '../temporal.ts';
import { etcdMembers, expectPodsToTalk } from './cluster.ts';
import { lab, until } from './lab.ts';

test("an install begun and approved with Temporal's CLI completes, with a new worker for every activity", async () => {
  await lab.reset(5);
  const server = await startTemporal();
  const { nativeConnection: connection, address, client } = server;
  const temporal = async (...args: string[]) =>
    (
      await promisify(execFile)(process.env.KEELSON_TEMPORAL_BIN!, [
        'workflow',
        ...args,
        '--address',
        address,
        '--workflow-id',
        'prod',
      ])
    ).stdout;

  // Each worker has one slot, and stops polling as soon as it has a task.
  const served: string[][] = [];
  const [workers, running]: [Worker[], Promise<void>[]] = [[], []];
  const hire = async () => {
    const { activities, close } = createActivities();
    const own: string[] = [];
    const once = Object.entries(activities).map(([name, activity]) => [
      name,
      async (...args: unknown[]) => {
        own.push(name);
        served.push(own);
        worker.shutdown();
        await hire();
        return activity(...args);
      },
    ]);
    const worker = await Worker.create({
      connection,
      taskQueue: 'keelson',
      activities: Object.fromEntries(once),
      maxConcurrentActivityTaskExecutions: 1,
      shutdownGraceTime: '10m',
    });
    workers.push(worker);
    running.push(worker.run().finally(close));
  };
  const { activities } = createActivities();
  const workflows = await createWorker({ connection, activities, enableNonLocalActivities: false });
  workers.push(workflows);
  running.push(workflows.run());
  await hire();
  onTestFinished(async () => {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.all(running);
    await server.teardown();
  });

  const input = JSON.stringify({ inventory: `${lab.inventoryAsItStands}/hosts.ini` });
  await temporal('start', '--task-queue', 'keelson', '--type', 'installCluster', '--input', input);
  const status = async () => JSON.parse(await temporal('query', '--name', 'status', '--output', 'json')).queryResult[0];
  await until('the plan', async () => (await status()).state === 'awaiting-approval');
  await temporal(
    'signal',
    '--name',
    'approve',
    '--input',
    JSON.stringify({ planHash: (await status()).plan.hash, by: 'operator' }),
  );

  expect((await client.workflow.getHandle('prod').result()).approvedBy).toEqual(['operator']);
  expect(served.flat()).toEqual(expect.arrayContaining(['survey', 'initCluster', 'joinNode', 'proveCluster']));
  expect(served.filter((names) => names.length > 1)).toEqual([]);
  expect(await etcdMembers()).toEqual(['node1', 'node2', 'node3']);
  await expectPodsToTalk(4, 5);
});
