import type { Client } from '@temporalio/client';
import { approversIn } from '../../activities/approval/policy.ts';
import { sentence } from '../../activities/slack/blocks.ts';
import { secretIn, slackSettings, type SlackSettings } from '../../activities/slack/settings.ts';
import { webClient } from '../../activities/slack/web-client.ts';
import { Refused } from '../../cluster/problem.ts';
import { listenOverHttp } from './http.ts';
import { listenOverSocket } from './socket.ts';

export interface SlackListener {
  /** Its URL, or `Socket Mode`. */
  address: string;
  stop(): Promise<void>;
}

export interface Receiver {
  /** Takes an interaction that is known to come from Slack. Returns at once: Slack waits only three seconds. */
  receive(payload: unknown): void;
  log(line: string): void;
}

function settingsIn(env: NodeJS.ProcessEnv): SlackSettings {
  const settings = slackSettings(env);
  if (!settings) throw new Refused('The Slack listener needs KEELSON_SLACK_BOT_TOKEN and KEELSON_SLACK_CHANNEL.');
  return settings;
}

/** What it gives takes an interaction that is known to come from Slack, and settles once the presser has an answer. */
export async function pressHandler(
  client: Client,
  env: NodeJS.ProcessEnv,
  log: Receiver['log'],
): Promise<(payload: unknown) => Promise<void>> {
  const settings = settingsIn(env);
  const { botToken } = settings;
  const approvers = approversIn(env);
  const [{ chat }, { answer, pressIn }] = await Promise.all([webClient(settings), import('./press.ts')]);

  return async (payload) => {
    const press = pressIn(payload);
    if (!press) return;
    const { user, channel, message, actions } = press;
    const reply = await answer(client, approvers, botToken, press);
    log(`${user.id} pressed ${actions[0].action_id}: ${JSON.stringify(reply)}`);
    // A thread's head has a thread_ts too, and its presser is looking at the channel.
    const thread_ts = message?.thread_ts === message?.ts ? undefined : message?.thread_ts;
    await chat.postEphemeral({ channel: channel.id, user: user.id, thread_ts, ...sentence(reply) });
  };
}

/** Turns button presses into Updates. Gives nothing where `env` sets up neither Socket Mode nor HTTP. */
export async function startSlackListener(
  client: Client,
  env: NodeJS.ProcessEnv,
  log: (line: string) => void = (line) => console.error(`Slack: ${line}`),
): Promise<SlackListener | undefined> {
  const appToken = secretIn(env, 'KEELSON_SLACK_APP_TOKEN');
  const signingSecret = secretIn(env, 'KEELSON_SLACK_SIGNING_SECRET');
  const address = env.KEELSON_SLACK_LISTEN?.trim();
  if (address && (appToken || !signingSecret)) {
    throw new Refused('KEELSON_SLACK_LISTEN is for HTTP: set KEELSON_SLACK_SIGNING_SECRET, and no app token.');
  }
  if (!appToken && !signingSecret) return undefined;
  const [settings, handle] = [settingsIn(env), await pressHandler(client, env, log)];
  const receiver: Receiver = {
    receive: (payload) =>
      void handle(payload).catch((error: Error) => log(`Could not answer a press: ${error.message}`)),
    log,
  };
  if (appToken) return listenOverSocket(settings, appToken, receiver);
  return signingSecret ? listenOverHttp(address || '3000', signingSecret, receiver) : undefined;
}
