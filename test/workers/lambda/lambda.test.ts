import { existsSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { ownStore } from '../../../activities/backup/take.ts';
import { Secrets } from '../../../activities/secrets.ts';
import { loadSettings } from '../../../workers/lambda/settings.ts';
import { handler, type UrlRequest } from '../../../workers/lambda/slack.ts';
import { timetable } from '../../../workers/lambda/timetable.ts';
import { failure, setUp } from '../../activities/ssh/fixture.ts';
import { startAws } from '../../aws-stand-in.ts';
import { folderWith } from '../../inventory/ansible/folder.ts';
import { site } from '../../inventory/site.ts';
import { SlackStandIn } from '../../slack-stand-in.ts';
import { startBench, type Bench } from '../../workflows/operation/bench.ts';

let bench: Bench;
beforeAll(async () => void (bench = await startBench()));
afterAll(() => bench.stop());

afterEach(async () => {
  vi.stubEnv('KEELSON_SETTINGS_SECRET', '');
  await loadSettings();
  vi.unstubAllEnvs();
});

async function inFunction(secrets: Record<string, object | string>) {
  const texts = Object.entries(secrets).map(([id, value]) => [id, JSON.stringify(value)]);
  const aws = await startAws(Object.fromEntries(texts));
  onTestFinished(() => aws.stop());
  const disk = folderWith({});
  const env = { ...aws.env, TMPDIR: disk, HOME: '/nowhere', AWS_LAMBDA_FUNCTION_NAME: 'keelson' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const load = (id: string) => (vi.stubEnv('KEELSON_SETTINGS_SECRET', id), loadSettings());
  return { aws, load, home: join(disk, 'keelson') };
}

test('an activity has most of the invocation, which ends before its deadline', () => {
  expect(timetable(900_000)).toEqual({ pollMs: 60_000, graceMs: 830_000, forceMs: 838_000 });
  expect(timetable(60_000)).toEqual({ pollMs: 20_000, graceMs: 30_000, forceMs: 38_000 });
  expect(() => timetable(3000)).toThrow('60 s or more');
});

test('variables and files come from the secret, and go when it drops them', async () => {
  const { load, home } = await inFunction({
    first: { KEELSON_APPROVALS_REQUIRED: 2, '~/.ssh/id_ed25519': 'one\r\ntwo' },
    second: {},
    upward: { A: '', '~/../hunter2': '' },
    text: 'hunter2',
  });
  const key = join(home, '.ssh/id_ed25519');
  await load('first');
  expect([process.env.HOME, process.env.KEELSON_APPROVALS_REQUIRED]).toEqual([home, '2']);
  expect([readFileSync(key, 'utf8'), statSync(key).mode & 0o777]).toEqual(['one\ntwo\n', 0o600]);
  await load('second');
  expect([existsSync(key), process.env.KEELSON_APPROVALS_REQUIRED]).toEqual([false, undefined]);
  expect(await failure(load('upward'))).toMatch(/^Refused: Entry 2 of the secret upward is named neither/);
  expect(await failure(load('text'))).toMatch(/^Refused: The secret text must be a JSON object/);
});

test('nothing is entrusted to its disk: no host key, backup or new password', async () => {
  const { home } = await inFunction({});
  const { hello } = await setUp();
  const login = { knownHostsFiles: [join(home, 'known_hosts')], newHostKeys: 'accept' as const };
  expect(await failure(hello(login))).toMatch(/^NeedsPerson: .*would not remember it.* ssh-ed25519 AAAA/);

  const { cluster, errors } = await site({
    keelson_backup_store: home,
    kube_encrypt_secret_data: true,
    kube_encrypt_token: "{{ lookup('password', 'key') }}",
  });
  expect(errors.join()).toMatch(/each run would have a new password/);
  expect(await failure(ownStore(new Secrets(cluster.origin)))).toMatch(/^Refused: .*Name s3:/);
});

test('Slack gets its answer first, and a second invocation passes the press on', async () => {
  const slack = await SlackStandIn.start();
  const { KEELSON_SLACK_LISTEN, ...env } = { ...slack.env, KEELSON_APPROVERS: 'ops=U0OPS' } as Record<string, string>;
  const { aws, load } = await inFunction({ slack: { ...env, TEMPORAL_ADDRESS: bench.address } });
  await load('slack');
  const invocation = { invokedFunctionArn: 'keelson-slack' };
  const functionUrl = createServer(async (request, response) => {
    const body = (await buffer(request)).toString('base64');
    const requestContext = { http: { method: request.method } };
    const event = { headers: request.headers, body, isBase64Encoded: true, requestContext } as UrlRequest;
    response.writeHead((await handler(event, invocation)).statusCode).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(async () => {
    functionUrl.close().closeAllConnections();
    await slack.stop();
  });

  const run = await bench.start({}, { env });
  const plan = await slack.message(({ buttons }) => buttons.approve);
  const url = `http://127.0.0.1:${(functionUrl.address() as AddressInfo).port}/`;
  expect((await slack.press(plan, 'approve', 'U0OPS', { url, signingSecret: 'a guess' })).status).toBe(401);
  expect((await slack.press(plan, 'approve', 'U0OPS', { url, ageSeconds: 600 })).status).toBe(401);
  expect((await fetch(url)).status).toBe(405);
  expect(aws.invoked).toEqual([]);

  const pressed = slack.press(plan, 'approve', 'U0OPS', { url });
  await vi.waitFor(() => expect(aws.invoked).toMatchObject([{ name: 'keelson-slack', type: 'Event' }]), 30_000);
  expect((await run.status()).state).toBe('awaiting-approval');
  const event = aws.invoked[0]!.event as UrlRequest;
  expect(await handler({ ...event, body: btoa('payload={}') }, invocation)).toEqual({ statusCode: 401 });
  await handler(event, invocation);
  expect(await pressed).toEqual({ status: 200, reply: 'Approved by ops.' });
  expect((await run.handle.result()).approvals[0]?.approvedBy).toEqual(['ops']);
});
