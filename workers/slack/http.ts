import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { bodyOf, listenAt, pathOf } from '../http.ts';
import type { Receiver, SlackListener } from './listener.ts';

const PATH = '/slack/events';
/** A press carries the whole message, form-encoded: some tens of kilobytes. */
const LARGEST_BODY = 1 << 20;
const OLDEST_REQUEST_S = 300;

export function isSigned({ headers }: Pick<IncomingMessage, 'headers'>, body: Buffer, secret: string): boolean {
  const timestamp = String(headers['x-slack-request-timestamp']);
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= OLDEST_REQUEST_S)) return false;
  const mac = createHmac('sha256', secret).update(`v0:${timestamp}:`).update(body);
  const [expected, given] = [Buffer.from(`v0=${mac.digest('hex')}`), Buffer.from(String(headers['x-slack-signature']))];
  return expected.length === given.length && timingSafeEqual(expected, given);
}

async function statusFor(request: IncomingMessage, secret: string, receiver: Receiver): Promise<number> {
  if (pathOf(request) !== PATH) return 404;
  if (request.method !== 'POST') return 405;
  const body = await bodyOf(request, LARGEST_BODY);
  if (body === undefined) return 413;
  const form = new URLSearchParams(body.toString());
  // Slack probes the certificate with this, unsigned.
  if (form.has('ssl_check')) return 200;
  if (!isSigned(request, body, secret)) return 401;
  receiver.receive(JSON.parse(form.get('payload') ?? ''));
  return 200;
}

/** Takes presses as signed requests. It speaks plain HTTP: Slack needs a proxy with a certificate in front of it. */
export async function listenOverHttp(address: string, secret: string, receiver: Receiver): Promise<SlackListener> {
  let lastComplaint = 0;
  const server = await listenAt('KEELSON_SLACK_LISTEN', address, (request, response) => {
    void statusFor(request, secret, receiver)
      .catch(() => 400)
      .then((status) => {
        if (status === 401 && Date.now() - lastComplaint > 60_000) {
          lastComplaint = Date.now();
          receiver.log('Refused a request with a wrong signature or time. Check the signing secret and the clock.');
        }
        response.writeHead(status).end();
        request.resume();
      });
  });
  return { ...server, address: server.address + PATH };
}
