/** Temporal's protocol for a remote codec, with which its UI and CLI show and send encrypted payloads. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Logger, Payload, PayloadCodec } from '@temporalio/common';
import { z } from 'zod';
import { secretIn } from '../../activities/slack/settings.ts';
import { Refused } from '../../cluster/problem.ts';
import { compressing } from '../compression.ts';
import { bodyOf, listenAt, pathOf, type Listening } from '../http.ts';
import { keyringCodec } from './codec.ts';
import { payloadKeysIn } from './keys.ts';

/** Temporal's largest message is 4 MB, and this holds it in base64 several times over. */
const LARGEST_BODY = 32 << 20;
const SHORTEST_TOKEN = 16;

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const message = z.object({
  payloads: z.array(z.object({ metadata: z.record(z.string(), bytes).nullish(), data: bytes.nullish() })).default([]),
});

interface Reply {
  status: number;
  body?: string;
  headers?: Record<string, string>;
}

function asJson({ metadata, data }: Payload): object {
  const base64 = (value?: Uint8Array | null): string => Buffer.from(value ?? []).toString('base64');
  const fields = Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)] as const);
  return { metadata: Object.fromEntries(fields), data: base64(data) };
}

/** The UI cannot send a token of ours, but a browser that was once asked for a password sends that with it. */
function isAuthorized({ headers }: IncomingMessage, token: string): boolean {
  const [, scheme = '', credential = ''] = /^(Bearer|Basic) +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  const password = (): string =>
    Buffer.from(credential, 'base64')
      .toString()
      .replace(/^[^:]*:/, '');
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(scheme.toLowerCase() === 'basic' ? password() : credential), digest(token));
}

function originsIn(env: NodeJS.ProcessEnv): string[] {
  return (env.KEELSON_CODEC_ORIGINS?.match(/[^\s,]+/g) ?? []).map((url) => {
    if (/^https?:\/\/[^*]+$/.test(url) && URL.canParse(url)) return new URL(url).origin;
    throw new Refused(
      `KEELSON_CODEC_ORIGINS has "${url}". Name each web UI by its URL, such as http://localhost:8233.`,
    );
  });
}

async function convert(request: IncomingMessage, codec: PayloadCodec, verb: keyof PayloadCodec): Promise<Reply> {
  const body = await bodyOf(request, LARGEST_BODY);
  if (body === undefined) return { status: 413 };
  let payloads: Payload[];
  try {
    ({ payloads } = message.parse(JSON.parse(body.toString())));
  } catch {
    return { status: 400, body: 'The body must be {"payloads": [{"metadata": {…}, "data": "…"}]}, in base64.' };
  }
  const converted = JSON.stringify({ payloads: (await codec[verb](payloads)).map(asJson) });
  return { status: 200, body: converted, headers: { 'content-type': 'application/json' } };
}

async function replyTo(request: IncomingMessage, codec: PayloadCodec, token: string): Promise<Reply> {
  if (request.method === 'OPTIONS') {
    const headers = {
      'access-control-allow-methods': 'POST',
      'access-control-allow-headers': 'authorization, authorization-extras, content-type, x-namespace',
    };
    return { status: 204, headers };
  }
  if (!isAuthorized(request, token)) {
    const headers = { 'www-authenticate': 'Basic realm="Keelson codec"' };
    return { status: 401, body: 'Give KEELSON_CODEC_TOKEN as a bearer token or as the password.', headers };
  }
  const path = pathOf(request);
  if (path === '/') return { status: 200, body: "You are signed in. Go back to Temporal's UI." };
  // Temporal's tools may put the namespace before it.
  const verb = (['encode', 'decode'] as const).find((one) => path.endsWith(`/${one}`));
  if (verb === undefined) return { status: 404 };
  return request.method === 'POST' ? convert(request, codec, verb) : { status: 405, headers: { allow: 'POST' } };
}

export async function startCodecEndpoint(env: NodeJS.ProcessEnv, logger: Pick<Logger, 'warn'>): Promise<Listening> {
  const keys = payloadKeysIn(env);
  if (keys.length === 0) throw new Refused("Set KEELSON_PAYLOAD_KEYS_FILE to the workers' keys.");
  const token = secretIn(env, 'KEELSON_CODEC_TOKEN') ?? '';
  if (token.length < SHORTEST_TOKEN) {
    throw new Refused(
      `Set KEELSON_CODEC_TOKEN_FILE to a token of ${SHORTEST_TOKEN} characters or more. \`openssl rand -hex 24\` makes one.`,
    );
  }
  const [codec, origins] = [compressing(keyringCodec(keys)), originsIn(env)];
  let lastComplaint = 0;

  async function answer(request: IncomingMessage): Promise<Reply> {
    const { origin } = request.headers;
    if (origin !== undefined && !origins.includes(origin)) {
      return { status: 403, body: 'That web page is not in KEELSON_CODEC_ORIGINS.' };
    }
    const reply = await replyTo(request, codec, token).catch((error: Error): Reply => ({
      status: 400,
      body: error.message,
    }));
    if (origin === undefined) return reply;
    const cors = { 'access-control-allow-origin': origin, 'access-control-allow-credentials': 'true' };
    return { ...reply, headers: { ...reply.headers, ...cors } };
  }

  return listenAt('KEELSON_CODEC_LISTEN', env.KEELSON_CODEC_LISTEN?.trim() || '8081', (request, response) => {
    void answer(request).then(({ status, body, headers }) => {
      if (status >= 400 && Date.now() - lastComplaint > 10_000) {
        lastComplaint = Date.now();
        logger.warn('Refused a request', { status, reason: body, from: request.socket.remoteAddress });
      }
      const always = { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'no-store' };
      response.writeHead(status, { ...always, ...headers }).end(body);
      request.resume();
    });
  });
}
