// Temporal's own controller wakes the handler, as a local process in place of a function. It needs no lab.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { defaultPayloadConverter } from '@temporalio/common';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { hasDeployment } from '../../workers/pollers.ts';
import { temporalBinary } from '../temporal.ts';
import { Keelson } from './keelson.ts';
import { until } from './lab.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-waking-'));
const log = join(folder, 'invocations');
const deadHost = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
const input = { inventory: join(folder, 'hosts.ini') };
const version = { deploymentName: 'keelson', buildId: '1' };
let server: TestWorkflowEnvironment;

const count = (word: string) => readFileSync(log, 'utf8').split(word).length - 1;
const allAsleep = () => until('every invocation to end', () => count('began') === count('ended'));
const start = (type: string, workflowId: string, more = {}) =>
  server.client.workflow.start(type, { taskQueue: 'keelson', workflowId, args: [input], ...more });

beforeAll(async () => {
  const settings = {
    'frontend.enableServerVersionCheck': false,
    'workercontroller.enabled': true,
    'workercontroller.compute_providers.enabled': ['subprocess'],
    'workercontroller.scaling_algorithms.enabled': ['no-sync'],
  };
  server = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path: await temporalBinary() },
      extraArgs: Object.entries(settings).flatMap(([key, value]) => [
        '--dynamic-config-value',
        `${key}=${JSON.stringify(value)}`,
      ]),
      log: { format: 'pretty', level: 'never' },
    },
  });
  const host = `node1 ansible_host=127.0.0.1 ansible_port=${(deadHost.address() as AddressInfo).port}`;
  writeFileSync(input.inventory, `[kube_control_plane]\n${host}\n[etcd]\nnode1\n[kube_node]\nnode1\n`);
  writeFileSync(log, '');
  const env = { TEMPORAL_ADDRESS: server.address, KEELSON_BUILD_ID: '1', TMPDIR: folder, KEELSON_LOG_LEVEL: 'error' };
  writeFileSync(join(folder, 'function.json'), JSON.stringify({ seconds: 60, env, log }));

  const { workflowService } = server.client;
  const args = [fileURLToPath(new URL('invoke.js', import.meta.url)), join(folder, 'function.json')].join();
  const provider = {
    type: 'subprocess',
    details: defaultPayloadConverter.toPayload({ command: process.execPath, args }),
  };
  // A process takes longer to start than the 100 ms after which the controller would start another.
  const scaler = { type: 'no-sync', details: defaultPayloadConverter.toPayload({ scale_up_cooloff_ms: 10_000 }) };
  const caller = { namespace: 'default', identity: 'test' };
  await workflowService.createWorkerDeployment({ ...caller, deploymentName: 'keelson', requestId: 'a' });
  await workflowService.createWorkerDeploymentVersion({
    ...caller,
    deploymentVersion: version,
    computeConfig: { scalingGroups: { all: { provider, scaler } } },
    requestId: 'b',
  });
  // The server invokes a new version once, and learns its task queue from that.
  await until('the first invocation to end', () => count('ended') > 0);
  await workflowService.setWorkerDeploymentCurrentVersion({ ...caller, ...version });
  // Work that comes before the queue knows of it waits for the controller's look at the backlog, minutes later.
  await until('the queue to know its deployment', () => hasDeployment(server.client, 'keelson'));
  await sleep(5000);
});

beforeEach(allAsleep);

afterAll(async () => {
  await server.teardown();
  deadHost.close();
  await allAsleep();
  expect(readFileSync(log, 'utf8')).not.toMatch(/^ended \d+ [^0]/m);
  rmSync(folder, { recursive: true, force: true });
});

test('new work wakes it, and so does a signal for an operation that waits', async () => {
  const handle = await start('applyCluster', 'waits');
  await until('the survey', async () =>
    (await handle.fetchHistory()).events!.some((event) => event.activityTaskCompletedEventAttributes),
  );
  await allAsleep();
  await handle.signal('cancel', { by: 'ada' });
  await until('the end', async () => (await handle.describe()).status.name === 'CANCELLED');
});

test('a timer wakes it', async () => {
  const before = count('began');
  const handle = await start('planCluster', 'later', { startDelay: '5s' });
  expect(count('began')).toBe(before);
  expect(JSON.stringify(await handle.result())).toContain('node1');
});

test('a schedule wakes it', async () => {
  const schedule = await server.client.schedule.create({
    scheduleId: 'soon',
    spec: { intervals: [{ every: '5s' }] },
    state: { remainingActions: 1 },
    action: { type: 'startWorkflow', workflowType: 'planCluster', taskQueue: 'keelson', args: [input] },
  });
  const { action } = await until('its run', async () => (await schedule.describe()).info.recentActions[0]);
  const plan = await server.client.workflow.getHandle(action.workflow.workflowId).result();
  expect(JSON.stringify(plan)).toContain('node1');
});

test('commands start, follow and steer an operation while no worker polls', async () => {
  const keelson = new Keelson({ TEMPORAL_ADDRESS: server.address });
  expect(await keelson.run('apply', '-i', input.inventory)).toMatchObject({ code: 3 });
  await allAsleep();
  expect(await keelson.run('watch', '-i', input.inventory)).toMatchObject({
    code: 3,
    output: expect.stringContaining('node1'),
  });
  await allAsleep();
  await keelson.succeed('cancel', '-i', input.inventory);
  await keelson.stop();
});
