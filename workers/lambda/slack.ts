/**
 * Slack's requests, through a function URL. Slack waits three seconds, a worker may take longer to wake, and a function
 * stops when it answers. So it answers first, and passes the signed request to another invocation of itself.
 */
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { secretIn } from '../../activities/slack/settings.ts';
import { Refused } from '../../cluster/problem.ts';
import { isSigned } from '../slack/http.ts';
import { loadSettings } from './settings.ts';

/** What a function URL sends, as far as it is read. */
export interface UrlRequest {
  headers?: Record<string, string | undefined>;
  body?: string;
  isBase64Encoded?: boolean;
  /** Lambda adds it to every request from outside, so one without it is this function's own. */
  requestContext?: { http?: { method?: string } };
}

function log(message: string): void {
  console.log(JSON.stringify({ time: new Date().toISOString(), level: 'INFO', message }));
}

async function passOn(request: UrlRequest, functionArn: string): Promise<void> {
  const lambda = new LambdaClient({});
  const Payload = JSON.stringify({ ...request, requestContext: undefined });
  try {
    await lambda.send(new InvokeCommand({ FunctionName: functionArn, InvocationType: 'Event', Payload }));
  } finally {
    lambda.destroy();
  }
}

async function press(payload: unknown): Promise<void> {
  const [{ temporalSetup }, { connectClient }, { pressHandler }] = await Promise.all([
    import('../setup.ts'),
    import('../connect.ts'),
    import('../slack/listener.ts'),
  ]);
  const client = await connectClient(temporalSetup());
  try {
    const handle = await pressHandler(client, process.env, log);
    await handle(payload);
  } finally {
    await client.connection.close();
  }
}

export async function handler(
  request: UrlRequest,
  { invokedFunctionArn }: { invokedFunctionArn: string },
): Promise<{ statusCode: number }> {
  const { headers = {}, requestContext } = request;
  if (requestContext !== undefined && requestContext.http?.method !== 'POST') return { statusCode: 405 };
  const body = Buffer.from(request.body ?? '', request.isBase64Encoded ? 'base64' : 'utf8');
  const form = new URLSearchParams(body.toString());
  // Slack probes the certificate with this, unsigned.
  if (form.has('ssl_check')) return { statusCode: 200 };

  await loadSettings();
  const secret = secretIn(process.env, 'KEELSON_SLACK_SIGNING_SECRET');
  if (secret === undefined) throw new Refused('Set KEELSON_SLACK_SIGNING_SECRET.');
  if (!isSigned({ headers }, body, secret)) {
    log('Refused a request with a wrong signature or time. Check the signing secret.');
    return { statusCode: 401 };
  }
  const payload = form.get('payload');
  if (payload === null) return { statusCode: 400 };
  await (requestContext === undefined ? press(JSON.parse(payload)) : passOn(request, invokedFunctionArn));
  return { statusCode: 200 };
}
