import type { WebClient, WebClientOptions } from '@slack/web-api';
import { proxiedAccess } from '../http-proxy.ts';
import type { SlackSettings } from './settings.ts';

/** Left alone, the SDK retries for half an hour with no timeout. Callers retry, and report what goes wrong. */
export function clientOptions({ apiUrl }: SlackSettings): WebClientOptions {
  return { slackApiUrl: apiUrl, timeout: 10_000, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
}

/** Loads the SDK on first use, so that a worker without Slack never does. */
export async function webClient(settings: SlackSettings): Promise<WebClient> {
  const { WebClient, LogLevel } = await import('@slack/web-api');
  const fetch = (await proxiedAccess(settings.proxy))?.fetch;
  return new WebClient(settings.botToken, { ...clientOptions(settings), fetch, logLevel: LogLevel.ERROR });
}
