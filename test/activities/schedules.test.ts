import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { deleteSchedule, findSchedule, listSchedules, putSchedule, unschedulable } from '../../activities/schedules.ts';
import { temporalBinary } from '../temporal.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-schedules-'));
const origin = { inventory: ['/srv/hosts.ini'] };
const patiently = { timeout: 40_000 };
let server: TestWorkflowEnvironment;

async function start() {
  server = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'existing-path', path: await temporalBinary() },
      dbFilename: join(folder, 'temporal.db'),
      extraArgs: ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      log: { format: 'pretty', level: 'never' },
    },
  });
}

beforeAll(start);
afterAll(async () => {
  await server.teardown();
  rmSync(folder, { recursive: true });
});

describe("a cluster's schedules", () => {
  it("fire as Kubespray's default calendar says, for the whole cluster and without the caller's agent", async () => {
    const clusterId = randomUUID();
    const typed = { ...origin, limit: 'node1', defaults: { ansible_user: 'ops', keelson_ssh_agent_socket: '/gone' } };
    const calendar = 'Mon *-*-1,2,3,4,5,6,7 03:00:00';
    await putSchedule({ clusterId, kind: 'certificates', calendar, origin: typed }, server.client, 'keelson');

    const [schedule, ...others] = await listSchedules(clusterId, server.client);
    expect(others).toEqual([]);
    expect(schedule?.calendar).toBe(calendar);
    expect(schedule?.input).toEqual({
      ...origin,
      defaults: { ansible_user: 'ops' },
      autoApprove: true,
      scheduled: true,
      by: 'the schedule',
    });
    expect(schedule?.nextRuns).toHaveLength(3);
    for (const run of schedule?.nextRuns ?? []) {
      expect(run).toMatch(/-0[1-7]T03:0\d:/);
      expect(new Date(run).getUTCDay()).toBe(1);
    }
    expect(new Set(schedule?.nextRuns.map((run) => run.slice(11))).size).toBeGreaterThan(1);
  });

  it('are replaced in place, stay paused, and are deleted one kind at a time', async () => {
    const { client } = server;
    const clusterId = randomUUID();
    const backup = { clusterId, kind: 'backup', origin } as const;
    await putSchedule({ clusterId, kind: 'certificates', calendar: 'weekly', origin }, client, 'keelson');
    await putSchedule({ ...backup, calendar: 'daily' }, client, 'keelson');
    await putSchedule({ ...backup, calendar: '09:00 Asia/Tokyo', options: { keep: 3 } }, client, 'keelson');
    const found = () => findSchedule(clusterId, 'backup', client);
    await expect.poll(found, patiently).toMatchObject({ calendar: '09:00 Asia/Tokyo', input: { keep: 3 } });
    expect((await found())?.nextRuns[0]).toMatch(/T00:0\d:/);

    await client.schedule.getHandle(`keelson-backup-${clusterId}`).pause();
    await expect.poll(found, patiently).toMatchObject({ paused: true });
    await putSchedule({ ...backup, calendar: 'monthly' }, client, 'keelson');
    await expect.poll(found, patiently).toMatchObject({ calendar: 'monthly', paused: true, nextRuns: [] });

    expect(await deleteSchedule(clusterId, 'backup', client)).toBe(true);
    expect(await deleteSchedule(clusterId, 'backup', client)).toBe(false);
    expect((await listSchedules(clusterId, client)).map(({ kind }) => kind)).toEqual(['certificates']);
  });

  it('are refused when the server cannot follow them', async () => {
    const order = { clusterId: randomUUID(), kind: 'backup', calendar: 'daily asia/kolkata', origin } as const;
    await expect(putSchedule(order, server.client, 'keelson')).rejects.toMatchObject({ name: 'Refused' });
  });

  it('make up for downtime with one run, and never overlap', async () => {
    const clusterId = randomUUID();
    const handle = () => server.client.schedule.getHandle(`keelson-certificates-${clusterId}`);
    const info = async () => (await handle().describe()).info;
    await putSchedule({ clusterId, kind: 'certificates', calendar: '*:*:*', origin }, server.client, 'keelson');
    await expect.poll(async () => (await info()).numActionsTaken, patiently).toBe(1);
    // No worker polls, so a run that starts never ends.
    await expect.poll(async () => (await info()).numActionsSkippedOverlap, patiently).toBeGreaterThan(0);
    const [first] = (await info()).recentActions;
    await server.client.workflow.getHandle(first?.action.workflow.workflowId ?? '').terminate();
    await server.teardown();
    await sleep(3000);
    const back = new Date();
    await start();

    await expect.poll(async () => (await info()).numActionsTaken, patiently).toBe(2);
    const { recentActions, numActionsSkippedOverlap } = await info();
    expect(recentActions[1]?.scheduledAt.getTime()).toBeLessThan(back.getTime());
    await expect
      .poll(async () => (await info()).numActionsSkippedOverlap, patiently)
      .toBeGreaterThan(numActionsSkippedOverlap);
    expect(await info()).toMatchObject({ numActionsTaken: 2, numActionsMissedCatchupWindow: 0 });
  });

  it('cannot refer to a secret that lasts only as long as the operation', () => {
    const using = (file: string) => unschedulable({ ...origin, vaultPasswords: [{ file }] }, 'prod-12');
    expect(using('/home/ops/.keelson/embedded/secrets/prod-12/vault_password')?.message).toMatch(/typed/);
    expect(using('/etc/keelson/secrets/vault')).toBeUndefined();
  });
});
