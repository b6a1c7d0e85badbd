import { expect, onTestFinished, test } from 'vitest';
import { checkHost } from '../../activities/doctor/access.ts';
import { checkWorker } from '../../activities/doctor/worker.ts';
import { aHost } from '../cluster/specs.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { setUp } from './ssh/fixture.ts';

test.each([
  [{ sudo: 'unlisted' }, ['ok', 'failed'], /sudoers/],
  [{ sudo: 'password' }, ['ok', 'failed'], /needs a password/],
  [{ methods: [['password']] }, ['failed', 'skipped'], /ops@127/],
] as const)('a host with %j gives %j for SSH and sudo', async (options, states, detail) => {
  const { shells, login } = await setUp(options as object);
  const checks = await checkHost({ shells, signal: new AbortController().signal }, { ...aHost(), login });
  expect(checks.map(({ state }) => state)).toEqual(states);
  expect(checks.find(({ state }) => state === 'failed')?.detail).toMatch(detail);
});

test("each of Slack's settings is tried, and nothing is posted", async () => {
  const slack = await SlackStandIn.start('socket');
  onTestFinished(() => slack.stop());
  const failures = async (more: object) =>
    (await checkWorker({ ...slack.env, ...more })).checks.flatMap(({ state, detail }) =>
      state === 'ok' ? [] : detail,
    );
  expect(await failures({})).toEqual([]);
  for (const name of ['KEELSON_SLACK_BOT_TOKEN', 'KEELSON_SLACK_APP_TOKEN', 'KEELSON_SLACK_CHANNEL']) {
    expect(await failures({ [name]: 'C0WRONG' })).toEqual([expect.stringContaining(`refuses ${name}`)]);
  }
  expect(await failures({ KEELSON_APPROVAL_TTL: 'soon' })).toEqual([expect.stringContaining('KEELSON_APPROVAL_TTL')]);
  expect(slack.messages).toEqual([]);
});
