// test/e2e/contract.test.ts runs the same cases on real hosts.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { createActivities } from '../../activities/index.ts';
import { createShells } from '../../activities/ssh/pool.ts';
import { TASK_QUEUE } from '../../cluster/request.ts';
import { createWorker } from '../../workers/worker.ts';
import { writeInventory } from '../sim/inventory.ts';
import { serveSsh } from '../sim/ssh.ts';
import { MIRROR_URL } from '../sim/system/mirror.ts';
import { World } from '../sim/world.ts';
import { startTemporal } from '../temporal.ts';
import { casesOn } from './cases.ts';
import { checker } from './check.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-contract-'));
const [world, shells] = [new World(), createShells()];
for (const name of ['node1', 'node2']) world.add(name);
const ssh = await serveSsh(world, folder);
const inventory = await writeInventory(world, folder, { controlPlanes: ['node1'], workers: ['node2'], vars: ssh.vars });
const check = await checker(shells, inventory, MIRROR_URL);

async function install(): Promise<void> {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const temporal = await startTemporal();
  try {
    const { activities } = createActivities(shells);
    const worker = await createWorker({ connection: temporal.nativeConnection, activities });
    const start = { workflowId: 'install', taskQueue: TASK_QUEUE, args: [{ inventory, autoApprove: true }] };
    await worker.runUntil(temporal.client.workflow.execute('installCluster', { ...start, workflowRunTimeout: '100s' }));
  } finally {
    await temporal.teardown();
  }
}

afterEach(() => expect(world.faults.splice(0)).toEqual([]));
afterAll(async () => {
  await shells.close();
  await ssh.close();
  rmSync(folder, { recursive: true });
});

describe('on a blank host', () => {
  for (const one of casesOn('blank')) test(one.name, () => check(one));
});

describe('in a cluster', () => {
  beforeAll(install);
  for (const one of casesOn('cluster')) test(one.name, () => check(one));
});
