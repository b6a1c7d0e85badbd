import { createHmac, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Refused } from '../../cluster/problem.ts';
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
  if (request.url?.split('?')[0] !== PATH) return 404;
  if (request.method !== 'POST') return 405;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LARGEST_BODY) return 413;
    chunks.push(chunk);
  }
  const body = Buffer.concat(chunks);
  const form = new URLSearchParams(body.toString());
  // Slack probes the certificate with this, unsigned.
  if (form.has('ssl_check')) return 200;
  if (!isSigned(request, body, secret)) return 401;
  receiver.receive(JSON.parse(form.get('payload') ?? ''));
  return 200;
}

/** Takes presses as signed requests. It speaks plain HTTP: Slack needs a proxy with a certificate in front of it. */
export async function listenOverHttp(address: string, secret: string, receiver: Receiver): Promise<SlackListener> {
  const [, host = '127.0.0.1', port] = /^(?:([^:[\]]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(address) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new Refused(`KEELSON_SLACK_LISTEN is "${address}". Give PORT or HOST:PORT, such as 0.0.0.0:3000.`);
  }
  let lastComplaint = 0;
  const server = createServer({ requestTimeout: 10_000 }, (request, response) => {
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
  await once(server.listen(Number(port), host.replace(/[[\]]/g, '')), 'listening').catch((error: Error) => {
    throw new Refused(`The Slack listener cannot start: ${error.message}. Set KEELSON_SLACK_LISTEN to a free address.`);
  });
  return {
    address: `http://${host}:${(server.address() as AddressInfo).port}${PATH}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
