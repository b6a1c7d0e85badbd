import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { startSlackListener } from '../../../workers/slack/listener.ts';
import { startProxy } from '../../proxy-stand-in.ts';
import { type PressOptions, type SlackMessage, SlackStandIn } from '../../slack-stand-in.ts';
import { type Bench, failing, planOf, startBench } from '../../workflows/operation/bench.ts';

let bench: Bench;
beforeAll(async () => void (bench = await startBench()));
afterAll(() => bench.stop());

async function startSlack(mode: 'http' | 'socket', policy: NodeJS.ProcessEnv = {}) {
  const slack = await SlackStandIn.start(mode);
  const env = { ...slack.env, KEELSON_APPROVERS: 'ops=U0OPS,dba=U0DBA', ...policy };
  const log: string[] = [];
  const address = mode === 'http' ? { KEELSON_SLACK_LISTEN: '127.0.0.1:0' } : {};
  const listener = await startSlackListener(bench.client, { ...env, ...address }, (line) => log.push(line));
  onTestFinished(async () => {
    await listener?.stop();
    await slack.stop();
  });
  const url = listener?.address ?? '';
  async function press(message: SlackMessage, button: string, user: string, options?: PressOptions) {
    const { status, reply } = await slack.press(message, button, user, { url, ...options });
    return reply ?? status;
  }
  return { slack, env, log, url, press, offering: (button: string) => slack.message(({ buttons }) => buttons[button]) };
}

it('takes two approvals over HTTP, refuses every other press, and reports to the end', async () => {
  const { slack, env, log, press, offering } = await startSlack('http', { KEELSON_APPROVALS_REQUIRED: '2' });
  const run = await bench.start({ autoApprove: true }, { env });
  const plan = await offering('approve');
  expect(plan.body).toContain('w1: upgrade. It runs 1.33.4.');
  expect(await press(plan, 'approve', 'U0OPS', { signingSecret: 'a guess' })).toBe(401);
  expect(await press(plan, 'approve', 'U0OPS', { ageSeconds: 600 })).toBe(401);
  expect(await press(plan, 'approve', 'U0OPS', { ageSeconds: -600 })).toBe(401);
  expect(await press(plan, 'approve', 'U0GUEST')).toMatch(/not on the list/);
  expect((await run.status()).approval?.approvedBy).toEqual([]);
  expect(await press(plan, 'approve', 'U0OPS')).toBe('Approved by ops. The plan needs 1 more approval (from dba).');
  expect(await press(plan, 'approve', 'U0OPS')).toMatch(/^ops has already approved/);
  expect(run.done).toEqual([]);
  expect(await press(plan, 'approve', 'U0DBA')).toBe('Approved by ops and dba.');
  expect((await run.handle.result()).approvals[0]?.approvedBy).toEqual(['ops', 'dba']);

  const [head, ...thread] = slack.messages;
  expect(head).toMatchObject({ text: expect.stringMatching(/: done$/), body: expect.stringContaining('ops and dba') });
  expect(head?.buttons).toEqual({});
  expect(new Set(thread.map(({ threadTs }) => threadTs))).toEqual(new Set([plan.ts]));
  expect(thread.map(({ body }) => body).join('\n')).toMatch(/uncordon: done on w1\n.*: done$/);
  expect(await press(plan, 'reject', 'U0OPS')).toBe('That operation has ended, so nothing was done.');

  const history = JSON.stringify(await run.handle.fetchHistory().then(({ events }) => events?.map(decoded)));
  expect(history).toContain('slack:U0DBA:');
  for (const secret of Object.values(slack.secrets)) expect(history + log.join()).not.toContain(secret);
  await run.replay();
});

function decoded(value: unknown): unknown {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return value && typeof value === 'object' ? Object.values(value).map(decoded) : value;
}

it('refuses the button of a plan that has since changed, and takes a rejection', async () => {
  const { slack, env, press, offering } = await startSlack('http');
  const run = await bench.start({ plans: [planOf('aaa'), planOf('bbb')] }, { env });
  const old = await offering('approve');
  await press(old, 'approve', 'U0OPS');
  const current = await slack.message(({ buttons }) => buttons.approve?.includes('"bbb"'));
  expect(await press(old, 'approve', 'U0DBA')).toBe('Plan aaa is not the current plan, which is bbb.');
  expect(slack.messages[0]?.text).toMatch(/replaced by a newer plan$/);
  expect(slack.messages[0]?.buttons).toEqual({});
  await press(current, 'reject', 'U0DBA');
  expect(await run.failure()).toMatchObject({ type: 'Refused', message: 'The plan was rejected by dba.' });
});

it('lets a request for approval expire', async () => {
  const { slack, env, press, offering } = await startSlack('http', { KEELSON_APPROVAL_TTL: '1s' });
  const [plan, run] = await Promise.all([offering('approve'), bench.start({}, { env })]);
  await run.until('refused');
  expect(await press(plan, 'approve', 'U0OPS')).toMatch(/operation (is ending|has ended)/);
  expect(await run.failure()).toMatchObject({ type: 'Refused', message: expect.stringContaining('expired') });
  expect(slack.messages[0]?.body).toContain('expired');
  expect(run.done).toEqual([]);
});

it('steers over Socket Mode, after an outage and through a rate limit', async () => {
  const { slack, env, press, offering } = await startSlack('socket');
  const work = { 'drain w1': failing('NeedsPerson', 'A budget blocks it.') };
  const run = await bench.start({ options: { skippable: true } }, { env, work });
  await press(await offering('approve'), 'approve', 'U0OPS');
  const first = await offering('skip');
  expect(first.body).toContain('A budget blocks it.');

  const before = slack.calls.length;
  slack.become('down');
  await slack.until(() => slack.calls.slice(before).includes('apps.connections.open'));
  slack.become('up');
  expect(await press(first, 'skip', 'U0GUEST')).toMatch(/not on the list/);
  expect(await press(first, 'resume', 'U0DBA')).toBe('Resumed "drain" on w1.');
  const second = await slack.message(({ buttons, ts }) => buttons.skip && ts !== first.ts);
  for (const stale of ['skip', 'cancel']) expect(await press(first, stale, 'U0DBA')).toMatch(/no longer open/);

  await press(await offering('pause'), 'pause', 'U0OPS');
  const paused = await slack.message(({ text }) => text.endsWith('paused'));
  expect(await press(paused, 'resume', 'U0OPS')).toMatch(/^The pause is lifted/);
  expect(await press(paused, 'resume', 'U0OPS')).toBe('The operation is not paused.');
  slack.rateLimits = 1;
  await run.ask('skip', { by: 'ops' });
  expect((await run.handle.result()).skipped).toEqual(['w1']);
  expect(slack.rateLimits).toBe(0);
  expect(slack.messages.find(({ ts }) => ts === second.ts)?.body).toContain('Skipped by ops.');
  expect(slack.messages.at(-1)?.body).toMatch(/done\nSkipped: w1$/);
});

it('takes one approval through `keelson slack` and the other from `keelson approve --sign-with`', async () => {
  const slack = await SlackStandIn.start('socket');
  onTestFinished(() => slack.stop());
  const key = bench.keyFor('dba');
  const env = {
    ...slack.env,
    KEELSON_APPROVERS: 'ops=U0OPS,dba',
    KEELSON_APPROVER_KEYS: bench.keysFile,
    KEELSON_APPROVALS_REQUIRED: '2',
  };
  const keelson = ['--import', 'tsx', 'cli/main.ts'];
  const options = { env: { ...env, PATH: process.env.PATH, TEMPORAL_ADDRESS: bench.address } };
  const listener = spawn(process.execPath, [...keelson, 'slack'], { ...options, stdio: 'ignore' });
  onTestFinished(() => void listener.kill('SIGKILL'));
  const run = await bench.start({ hosts: [] }, { env });
  await slack.press(await slack.message(({ buttons }) => buttons.approve), 'approve', 'U0OPS');
  const approve = ['approve', '--workflow-id', run.handle.workflowId, '--by', 'dba', '--sign-with', key];
  const { stdout } = await promisify(execFile)(process.execPath, [...keelson, ...approve], options);
  expect(stdout).toContain('Approved by ops and dba.');
  await run.handle.result();
  listener.kill('SIGTERM');
  expect(await once(listener, 'exit')).toEqual([0, null]);
});

it('posts and listens through a proxy', async () => {
  const proxy = await startProxy();
  const { env, press, offering } = await startSlack('socket', { http_proxy: `http://${proxy.address}` });
  const run = await bench.start({}, { env });
  await press(await offering('approve'), 'approve', 'U0OPS');
  await run.handle.result();
  expect(proxy.requests).toEqual(expect.arrayContaining(['POST /api/chat.postMessage', 'GET /link']));
});

it('finishes while Slack is down, and says that it is', async () => {
  const { slack, env } = await startSlack('http', { KEELSON_APPROVERS: '' });
  slack.become('down');
  const run = await bench.start({}, { env });
  await run.until(({ events }) => events.some(({ detail }) => detail?.startsWith('Slack cannot be reached')));
  await run.handle.signal('approve', { planHash: 'aaa', by: 'ops' });
  await run.handle.result();
  expect(run.done).toHaveLength(3);
  expect(slack.messages).toEqual([]);
  await run.replay();
});

it('does its work while Slack hangs', async () => {
  const { slack, env } = await startSlack('http', { KEELSON_APPROVERS: '' });
  slack.become('hanging');
  const run = await bench.start({ autoApprove: true }, { env });
  await run.until('done');
  expect(slack.messages).toEqual([]);
  slack.become('up');
  await run.handle.result();
  expect(slack.messages.at(-1)?.text).toMatch(/: done$/);
});

it('says what to do about a wrong channel', async () => {
  const { env } = await startSlack('http', { KEELSON_APPROVERS: '', KEELSON_SLACK_CHANNEL: 'C0WRONG' });
  const run = await bench.start({ hosts: [] }, { env });
  const { events } = await run.until(({ events }) => events.some(({ step }) => step === 'slack'));
  expect(events.at(-1)?.detail).toMatch(/channel_not_found.*Check KEELSON_SLACK_CHANNEL/);
  await run.ask('approve', { planHash: 'aaa', by: 'ops' });
  await run.handle.result();
});

it('fits a huge plan into a message, and keeps mentions out of its notification', async () => {
  const { env, press, offering } = await startSlack('http');
  const changes = Array.from({ length: 400 }, (_, index) => ({
    host: `w${index}`,
    action: 'reconfigure',
    reason: index < 300 ? 'The same for many.' : `Its own reason, ${index}.`,
    diff: index < 300 ? undefined : '+ "line"\n'.repeat(300),
  }));
  const run = await bench.start(
    { plans: [{ hash: 'aaa', changes, problems: [] }], hosts: ['<!channel>'], confirm: true },
    { env },
  );
  const plan = await offering('approve');
  expect(plan.body).toContain('w7 and 292 more: reconfigure');
  expect(plan.body).toMatch(/and \d+ more, not shown here/);
  await press(plan, 'approve', 'U0OPS');
  const question = await offering('resume');
  expect(question.text).toContain('&lt;!channel&gt;: confirm');
  await press(question, 'cancel', 'U0OPS');
  await run.failure();
  expect((await run.status()).state).toBe('cancelled');
});

it('turns away requests that are too large, unsigned or misdirected', async () => {
  const { url } = await startSlack('http');
  const status = async (to: string, body: string) => (await fetch(to, { method: 'POST', body })).status;
  expect(await status(url, 'x'.repeat(2 << 20))).toBe(413);
  expect(await status(url, 'payload={}')).toBe(401);
  expect(await status(`${url}/other`, '')).toBe(404);
});

it('starts only when set up, and refuses half a setup', async () => {
  expect(await startSlackListener(bench.client, {})).toBeUndefined();
  await expect(startSlackListener(bench.client, { KEELSON_SLACK_APP_TOKEN: 'xapp-1' })).rejects.toThrow(/BOT_TOKEN/);
  await expect(startSlackListener(bench.client, { KEELSON_SLACK_LISTEN: '3000' })).rejects.toThrow(/SIGNING_SECRET/);
});
