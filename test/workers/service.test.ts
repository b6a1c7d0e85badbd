// Keelson's workers, clients and built workflows on a real server behind TLS. Only what would touch a host is a stand-in.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime, Worker, type LogEntry } from '@temporalio/worker';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { createOperationActivities } from '../../activities/approval/index.ts';
import { checkWorker } from '../../activities/doctor/worker.ts';
import { driftIn } from '../../activities/drift.ts';
import { ownStep } from '../../activities/own-step.ts';
import { putSchedule } from '../../activities/schedules.ts';
import { connectClient } from '../../workers/connect.ts';
import { startCodecEndpoint } from '../../workers/encryption/endpoint.ts';
import { monitorWorker } from '../../workers/monitoring/worker.ts';
import { temporalSetup } from '../../workers/setup.ts';
import { newKey, startService, type Service } from '../service.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { temporalBinary } from '../temporal.ts';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const [older, newer] = [newKey(), newKey()];
const logged: LogEntry[] = [];
const logger = new DefaultLogger('INFO', (entry) => logged.push(entry));
const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 40_000, interval: 100 });
const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toISOString();

let service: Service;

beforeAll(async () => {
  Runtime.install({ logger });
  service = await startService();
});
afterAll(() => service.stop());

/** A queue of its own, with a client. */
async function site(more: Record<string, string> = {}) {
  const taskQueue = `site-${randomUUID()}`;
  const env = { ...service.mtls, KEELSON_PAYLOAD_KEYS: `${older},${newer}`, KEELSON_TASK_QUEUE: taskQueue, ...more };
  const client: Client = await connectClient(temporalSetup(env));
  onTestFinished(() => client.connection.close());

  async function startWorker(activities: object, changes = {}) {
    const setup = temporalSetup({ ...env, ...changes });
    const connection = await NativeConnection.connect(setup.connection);
    const worker = await Worker.create({
      ...(await setup.worker()).options,
      connection,
      shutdownGraceTime: 1,
      activities: { ...createOperationActivities(env), pruneBackups: async () => [], ...activities },
    });
    const ended = worker.run().then(() => connection.close());
    const stop = () => (worker.getState() === 'RUNNING' && worker.shutdown(), ended);
    onTestFinished(stop);
    return { worker, stop };
  }

  const start = (type: string, inventory: string) =>
    client.workflow.start(type, { taskQueue, workflowId: randomUUID(), args: [{ inventory }], memo: { inventory } });
  return { env, client, startWorker, start };
}

function run(program: string, args: string[], env: object): Promise<{ code?: number; stdout: string; stderr: string }> {
  return promisify(execFile)(program, args, { env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env } }).catch(
    (failure) => failure,
  );
}

test('a stopping worker hands its step to one with the next key, and no retry is used up', async () => {
  const { startWorker, start, client } = await site();
  let began = false;
  const first = await startWorker({
    async takeBackup() {
      if (Context.current().info.attempt === 1) throw new Error('not yet');
      ownStep.getStore()!.carried.waited = 7;
      began = true;
      // As a survey does, which takes an abort for a host's silence.
      return Context.current().cancelled.catch(() => ({ location: 'half of it' }));
    },
  });
  const handle = await start('backupCluster', 'prod');
  await eventually(() => expect(began).toBe(true));
  await first.stop();
  await startWorker(
    {
      takeBackup: async () => ({
        location: `${Context.current().info.activityId} ${ownStep.getStore()!.carried.waited}`,
      }),
    },
    { KEELSON_PAYLOAD_KEYS: `${newer},${older}` },
  );
  expect((await handle.result()).backup.location).toBe('1+2 7');

  const history = await handle.fetchHistory();
  const scheduled = history.events!.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
  // The failure counts, and the attempt that was cut off does not.
  expect(scheduled.map(({ retryPolicy }) => retryPolicy!.maximumAttempts)).toEqual([8, 7, 8]);
  const { workflowBundle, dataConverter, sinks } = (await temporalSetup((await site()).env).worker()).options;
  await Worker.runReplayHistory({ workflowBundle, dataConverter, sinks }, history);
  expect(await (await client.workflow.getHandle(handle.workflowId).describe()).staticSummary()).toBe('Back up prod');
  expect(logged.map(({ message, meta }) => ({ message, ...meta }))).toContainEqual(
    expect.objectContaining({ message: 'Handing over to another worker', cluster: 'prod', step: 'take a backup' }),
  );
});

test("the server stores nothing in the clear, and Temporal's CLI reads and writes through the codec", async () => {
  const { env, startWorker, start } = await site();
  await startWorker({
    async takeBackup({ inventory }) {
      Context.current().heartbeat(`beating for ${inventory}`);
      if (Context.current().info.attempt === 1) throw new Error(`${inventory} is slow`);
      throw ApplicationFailure.nonRetryable(`${inventory} is on fire`, 'NeedsPerson');
    },
  });
  const handle = await start('backupCluster', 'zebra');
  await expect(handle.result()).rejects.toMatchObject({ cause: { message: 'zebra is on fire' } });

  const token = 'a-token-that-is-long-enough';
  const codec = await startCodecEndpoint({ ...env, KEELSON_CODEC_TOKEN: token, KEELSON_CODEC_LISTEN: '0' }, logger);
  onTestFinished(codec.stop);
  const temporal = async (line: string, given = token) =>
    run(
      await temporalBinary(),
      [...line.split(' '), '--codec-endpoint', codec.address, '--codec-auth', `Bearer ${given}`],
      env,
    );
  const id = `--workflow-id ${handle.workflowId}`;
  const [status, details, started, stranger] = await Promise.all([
    temporal(`workflow query ${id} --name status`),
    temporal(`workflow metadata ${id}`),
    temporal(
      `workflow execute --output json --type backupCluster --task-queue ${env.KEELSON_TASK_QUEUE} --input {"inventory":"okapi"}`,
    ),
    temporal(`workflow query ${id} --name status`, 'wrong'),
  ]);
  expect(status.stdout, status.stderr).toContain('"error":"zebra is on fire"');
  expect(details.stdout, details.stderr).toMatch(/\*\*Failed\*\*[^]*zebra is on fire/);
  expect(started.stdout, started.stderr).toContain('okapi is on fire');
  expect([stranger.code, stranger.stdout.includes('zebra'), stranger.stderr]).toEqual([
    1,
    false,
    expect.stringMatching(/401|Unauthorized/),
  ]);

  expect(service.database()).toContain(handle.workflowId);
  expect(service.database().match(/.{0,40}(zebra|okapi).{0,40}/g)).toBeNull();
});

test('a schedule runs on its site, Slack hears of each finding once and can steer, and the metrics follow', async () => {
  const slack = await SlackStandIn.start();
  onTestFinished(() => slack.stop());
  const { env, client, startWorker, start } = await site(slack.env);
  const listener = spawn(process.execPath, [MAIN, 'slack'], { env, stdio: 'ignore' });
  onTestFinished(() => void listener.kill('SIGKILL'));
  const report = {
    apiAnswers: true,
    hosts: [],
    problems: [],
    drift: [{ host: 'gazelle', action: 'update', reason: 'Its kubelet was edited by hand. <!channel>' }],
    nearestExpiry: { expires: hoursAgo(-30.5 * 24) },
    lastBackup: { takenAt: hoursAgo(48) },
  };
  let looks = 0;
  const { worker } = await startWorker({
    scheduleDrift: (origin, calendar) => putSchedule({ clusterId: 'c1', kind: 'drift', calendar, origin }),
    lookForDrift: async () => (looks++, driftIn(report as never)),
    takeBackup: async () => ({ takenAt: hoursAgo(1) }),
    pruneBackups: () => Promise.reject(ApplicationFailure.nonRetryable('No.', 'NeedsPerson')),
    survey: () => Promise.reject(ApplicationFailure.nonRetryable('No host answers.', 'NeedsPerson')),
  });
  const args = [{ inventory: 'gnu/hosts.ini', calendar: 'yearly' }];
  await client.workflow.execute('scheduleDriftReports', { taskQueue: worker.options.taskQueue, workflowId: 's', args });
  const schedule = client.schedule.getHandle('keelson-drift-c1');
  async function look() {
    const before = (await schedule.describe()).info.recentActions.length;
    await schedule.trigger('BUFFER_ALL');
    await eventually(async () => expect((await schedule.describe()).info.recentActions.length).toBe(before + 1));
    const { workflowId, firstExecutionRunId } = (await schedule.describe()).info.recentActions.at(-1)!.action.workflow;
    return (await client.workflow.getHandle(workflowId, firstExecutionRunId).result()).posted;
  }
  expect([await look(), await look()]).toEqual([true, false]);
  expect(slack.messages).toMatchObject([
    { text: 'gnu/hosts.ini has drifted', body: expect.stringContaining('gazelle: update') },
  ]);
  report.drift = [];
  expect([await look(), slack.messages[1].text, looks]).toEqual([true, 'gnu/hosts.ini matches its inventory', 3]);
  expect(service.database()).not.toMatch(/gazelle|gnu\/hosts/);

  const parked = await start('applyCluster', 'gnu/hosts.ini');
  await start('backupCluster', 'gnu/hosts.ini').then((handle) => handle.result().catch(() => {}));
  vi.stubEnv('KEELSON_MONITOR_LISTEN', '0');
  const monitor = (await monitorWorker(worker, client, logger))!;
  vi.unstubAllEnvs();
  onTestFinished(monitor.stop);
  const get = (path: string) => fetch(monitor.address + path);
  const metrics = await eventually(async () => {
    const text = await (await get('/metrics')).text();
    expect(text).toContain(`keelson_person_wait_seconds{workflow_id="${parked.workflowId}",state="needs-person"}`);
    expect(text).toContain('keelson_drift_changes{cluster="gnu/hosts.ini"} 0');
    return text;
  });
  expect(metrics).toContain('keelson_certificate_days_left{cluster="gnu/hosts.ini"} 30.4');
  expect(metrics).toMatch(/keelson_backup_age_seconds{cluster="gnu\/hosts.ini"} 172[89]\d\d\b/);
  expect(metrics).toContain('keelson_operations_in_flight{operation="applyCluster",state="needs-person"} 1');
  expect(metrics).toContain('keelson_person_waits_total{operation="applyCluster",reason="failure"} 1');
  expect(metrics).toMatch(/keelson_operations_total{operation="backupCluster",outcome="failed"} [1-9]/);
  expect(metrics).toMatch(/keelson_step_duration_seconds_count{step="take a backup",outcome="done"} [1-9]/);
  const lint = spawnSync('promtool', ['check', 'metrics'], { input: metrics, encoding: 'utf8' });
  // Its one complaint is about a unit that is meant.
  const only = 'keelson_certificate_days_left use base unit "seconds" instead of "days"\n';
  if (lint.error === undefined) expect(lint.stderr).toBe(only);

  const question = await slack.message(({ buttons }) => buttons.resume && buttons.cancel);
  expect((await eventually(() => slack.press(question, 'cancel', 'U0OPS'))).reply).toMatch(/^Cancelling/);

  expect((await get('/readyz')).status).toBe(200);
  worker.shutdown();
  expect([(await get('/readyz')).status, (await get('/healthz')).status]).toEqual([503, 200]);
});

test('doctor, with an API key from a profile, finds a sound service, a refusal and a missing key', async () => {
  const { env, startWorker } = await site();
  const { KEELSON_TASK_QUEUE, KEELSON_PAYLOAD_KEYS } = env;
  const byKey = {
    TEMPORAL_TLS_CLIENT_CERT_PATH: '',
    TEMPORAL_TLS_CLIENT_KEY_PATH: '',
    TEMPORAL_API_KEY: service.apiKey,
  };
  await startWorker({ checkWorker: () => checkWorker({}) }, byKey);
  const profile = `[profile.team]
address = "${env.TEMPORAL_ADDRESS}"
namespace = "${env.TEMPORAL_NAMESPACE}"
api_key = "${service.apiKey}"
tls = { server_ca_cert_path = "${env.TEMPORAL_TLS_SERVER_CA_CERT_PATH}", server_name = "${env.TEMPORAL_TLS_SERVER_NAME}" }`;
  const base = { TEMPORAL_CONFIG_FILE: service.write('temporal.toml', profile), TEMPORAL_PROFILE: 'team' };
  const doctor = (more: object) =>
    run(process.execPath, [MAIN, 'doctor'], { ...base, KEELSON_TASK_QUEUE, KEELSON_PAYLOAD_KEYS, ...more });

  const [sound, stranger, keyless] = await Promise.all([
    doctor({}),
    doctor({ TEMPORAL_API_KEY: 'wrong' }),
    doctor({ KEELSON_PAYLOAD_KEYS: '' }),
  ]);
  expect([sound.code, sound.stdout]).toEqual([
    undefined,
    expect.stringMatching(/^ok +server .*namespace platform, TLS, an API key, payloads encrypted.*\nok +worker /),
  ]);
  expect([stranger.code, stranger.stdout]).toEqual([1, expect.stringMatching(/^failed +server .*Who are you/)]);
  expect([keyless.code, keyless.stdout]).toEqual([
    1,
    expect.stringMatching(/failed +worker .*which this command lacks/),
  ]);
});
