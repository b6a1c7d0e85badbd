import { readFileSync } from 'node:fs';
import { Refused } from '../../cluster/problem.ts';
import { proxySettings, type ProxySettings } from '../http-proxy.ts';

export interface SlackSettings {
  botToken: string;
  channel: string;
  apiUrl?: string;
  proxy?: ProxySettings;
}

/** A secret from the variable `name`, or from the file that `name_FILE` names. */
export function secretIn(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const [value, file] = [env[name]?.trim(), env[`${name}_FILE`]];
  if (value && file) throw new Refused(`Both ${name} and ${name}_FILE are set. Keep one.`);
  if (!value && !file) return undefined;
  let secret = value ?? '';
  try {
    if (file) secret = readFileSync(file, 'utf8').trim();
  } catch (error) {
    // The path stays out of the message: it may be the secret, put in the wrong variable.
    throw new Refused(`The file that ${name}_FILE names cannot be read (${(error as NodeJS.ErrnoException).code}).`);
  }
  // An HTTP library would quote a malformed header, secret and all, in its error.
  if (!/^[!-~]+$/.test(secret)) throw new Refused(`${name} must be one word of printable ASCII.`);
  return secret;
}

/** Undefined where Slack is not set up. Half a setup is refused. */
export function slackSettings(env: NodeJS.ProcessEnv): SlackSettings | undefined {
  const botToken = secretIn(env, 'KEELSON_SLACK_BOT_TOKEN');
  const channel = env.KEELSON_SLACK_CHANNEL?.trim();
  if (!botToken && !channel) return undefined;
  if (!botToken || !channel) throw new Refused('Slack needs both KEELSON_SLACK_BOT_TOKEN and KEELSON_SLACK_CHANNEL.');
  const apiUrl = env.KEELSON_SLACK_API_URL?.trim() || undefined;
  if (apiUrl !== undefined && !(/^https?:/.test(apiUrl) && URL.canParse(apiUrl))) {
    throw new Refused('KEELSON_SLACK_API_URL must be a URL, such as https://slack-gov.com/api/.');
  }
  return { botToken, channel, apiUrl, proxy: proxySettings(env) };
}
