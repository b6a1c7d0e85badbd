import { ApplicationFailure } from '@temporalio/activity';
import { render, type Subject } from './blocks.ts';
import type { Notice, Placement, Posted } from './notice.ts';
import type { SlackSettings } from './settings.ts';
import { webClient } from './web-client.ts';

/** Slack's error codes for trouble on its own side. */
const PASSING = new Set([
  'ratelimited',
  'rate_limited',
  'internal_error',
  'fatal_error',
  'service_unavailable',
  'request_timeout',
]);

const REMEDIES = new Map([
  ['channel_not_found', 'Check KEELSON_SLACK_CHANNEL, and invite the app to that channel.'],
  ['not_in_channel', 'Invite the app to the channel.'],
  ['invalid_auth', 'Check KEELSON_SLACK_BOT_TOKEN.'],
  ['missing_scope', 'Give the app the chat:write scope.'],
]);

export async function post(
  settings: SlackSettings,
  subject: Subject,
  notice: Notice,
  place: Placement,
): Promise<Posted> {
  const { chat } = await webClient(settings);
  const message = render(notice, subject);
  try {
    if (place.replace) {
      await chat.update({ ...place.replace, ...message, parse: 'none' });
      return place.replace;
    }
    const content = { ...message, mrkdwn: false, unfurl_links: false, unfurl_media: false };
    // Nobody sees a thread that they do not follow, so what needs attention also goes to the channel.
    const reply_broadcast = notice.kind === 'wait' || notice.kind === 'outcome';
    const { channel, ts } = await chat.postMessage(
      place.thread
        ? { ...content, channel: place.thread.channel, thread_ts: place.thread.ts, reply_broadcast }
        : { ...content, channel: settings.channel },
    );
    if (!channel || !ts) throw new Error('Its answer names no message.');
    return { channel, ts };
  } catch (error) {
    throw await classified(error);
  }
}

/** Carries no cause: the SDK's errors hold whole responses, and this one goes into the history. */
async function classified(error: unknown): Promise<ApplicationFailure> {
  const { WebAPIPlatformError, WebAPIRateLimitedError } = await import('@slack/web-api');
  if (error instanceof WebAPIRateLimitedError) {
    const nextRetryDelay = Math.max(1, error.retryAfter) * 1000;
    return ApplicationFailure.create({ message: 'Slack asks for fewer messages.', type: 'SlackDown', nextRetryDelay });
  }
  if (!(error instanceof WebAPIPlatformError)) {
    return ApplicationFailure.retryable(`Slack cannot be reached: ${(error as Error).message}`, 'SlackDown');
  }
  // The SDK gives the whole body as the code when it is not JSON, as with a proxy's error page.
  const code = /^\w{1,80}$/.test(error.data.error) ? error.data.error : undefined;
  if (code === undefined || PASSING.has(code)) {
    return ApplicationFailure.retryable(`Slack is in trouble (${code ?? 'an unreadable answer'}).`, 'SlackDown');
  }
  const message = `Slack refused a message (${code}). ${REMEDIES.get(code) ?? ''}`.trim();
  return ApplicationFailure.nonRetryable(message, 'Refused');
}
