/** What Keelson's small HTTP servers share. They speak plain HTTP, so TLS is for a proxy in front of them. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Refused } from '../cluster/problem.ts';

export interface Listening {
  /** Such as `http://127.0.0.1:9464`. */
  address: string;
  stop(): Promise<void>;
}

/** `address` is the value of `variable`: a port on loopback, or `HOST:PORT`. */
export async function listenAt(variable: string, address: string, answer: RequestListener): Promise<Listening> {
  const [, host = '127.0.0.1', port] = /^(?:([^:[\]]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(address) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new Refused(`${variable} is "${address}". Give PORT or HOST:PORT, such as 0.0.0.0:3000.`);
  }
  const server = createServer({ requestTimeout: 10_000 }, answer);
  await once(server.listen(Number(port), host.replace(/[[\]]/g, '')), 'listening').catch((error: Error) => {
    throw new Refused(`The listener cannot start: ${error.message}. Set ${variable} to a free address.`);
  });
  return {
    address: `http://${host}:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

export function pathOf({ url = '' }: IncomingMessage): string {
  return url.split('?')[0] ?? '';
}

/** Undefined if it is larger than `mostBytes`. The request can still be answered then. */
export async function bodyOf(request: IncomingMessage, mostBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > mostBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
