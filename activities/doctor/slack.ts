/** Slack is only asked questions, so a check leaves no message behind. */
import type { Check } from '../../cluster/check.ts';
import { messageOf } from '../session.ts';
import { secretIn, slackSettings, type SlackSettings } from '../slack/settings.ts';
import { webClient } from '../slack/web-client.ts';

const check = (state: Check['state'], detail: string): Check => ({ name: 'slack', state, detail });

/** Slack's own code for a refusal. The SDK gives a whole page in its place when a proxy answers. */
function codeOf(error: unknown): string | undefined {
  const code = (error as { data?: { error?: unknown } }).data?.error;
  return typeof code === 'string' && /^\w{1,80}$/.test(code) ? code : undefined;
}

function refused(error: unknown, variable: string): Check {
  const code = codeOf(error);
  if (code) return check('failed', `Slack refuses ${variable} (${code}).`);
  return check('failed', `Slack cannot be reached: ${messageOf(error).slice(0, 200)}`);
}

async function checkChannel(settings: SlackSettings): Promise<Check> {
  const { channel } = settings;
  if (!/^[CG][A-Z\d]+$/.test(channel)) return check('skipped', `Only a channel's id can be checked, not ${channel}.`);
  try {
    const found = (await (await webClient(settings)).conversations.info({ channel })).channel;
    if (found?.is_archived) return check('failed', `The channel ${channel} is archived.`);
    if (found?.is_member === false) return check('warning', `The app is not in the channel ${channel}. Invite it.`);
    return check('ok', `The app is in the channel ${channel}.`);
  } catch (error) {
    if (codeOf(error) !== 'missing_scope') return refused(error, 'KEELSON_SLACK_CHANNEL');
    return check('skipped', 'The channel cannot be checked without the scope channels:read.');
  }
}

async function checkButtons(env: NodeJS.ProcessEnv, settings: SlackSettings): Promise<Check> {
  const appToken = secretIn(env, 'KEELSON_SLACK_APP_TOKEN');
  if (appToken === undefined) {
    return secretIn(env, 'KEELSON_SLACK_SIGNING_SECRET') === undefined
      ? check('skipped', 'This worker takes no button presses. They need `keelson slack`, or a worker that does.')
      : check('skipped', 'Button presses come over HTTP, which only Slack can try.');
  }
  const { apps } = await webClient({ ...settings, botToken: appToken });
  return apps.connections.open().then(
    () => check('ok', 'The app token opens Socket Mode.'),
    (error: unknown) => refused(error, 'KEELSON_SLACK_APP_TOKEN'),
  );
}

export async function checkSlack(env: NodeJS.ProcessEnv): Promise<Check[]> {
  const settings = slackSettings(env);
  if (settings === undefined) return [check('skipped', 'It is not set up on the worker.')];
  let bot: Check;
  try {
    const { user, team, response_metadata } = await (await webClient(settings)).auth.test();
    bot =
      response_metadata?.scopes?.includes('chat:write') === false
        ? check('failed', 'The bot token lacks the scope chat:write.')
        : check('ok', `The bot token is that of ${user} in ${team}.`);
  } catch (error) {
    return [refused(error, 'KEELSON_SLACK_BOT_TOKEN')];
  }
  return [bot, ...(await Promise.all([checkChannel(settings), checkButtons(env, settings)]))];
}
