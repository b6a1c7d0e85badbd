import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import { onTestFinished } from 'vitest';

/** An HTTP proxy that lasts for one test, and tunnels only to ports of 127.0.0.1. */
export async function startProxy() {
  /** The first line that was sent through each tunnel. */
  const requests: string[] = [];
  const open = new Set<Duplex>();
  const server = createServer().on('connect', ({ url }, client) => {
    const onward = connect(Number(url?.split(':').at(-1)), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.once('data', (data) => requests.push(String(data).split(' HTTP/')[0]!));
      client.pipe(onward).pipe(client);
    });
    for (const end of [client, onward]) open.add(end.on('error', () => client.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const end of open) end.destroy();
    server.close();
  });
  return { address: `127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}
