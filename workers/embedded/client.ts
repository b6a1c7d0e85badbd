import { Client, Connection } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { temporalSetup } from '../setup.ts';
import { isEncrypted } from './codec.ts';
import { dial, type Answer } from './control.ts';

export function clientFor(home: string, { address, form }: Answer): Client {
  // gRPC would send even a loopback connection to `https_proxy`.
  const connection = Connection.lazy({ address, channelArgs: { 'grpc.enable_http_proxy': 0 } });
  return new Client({ ...temporalSetup(process.env, { home, form, address }).client, connection });
}

/**
 * A client of the server that runs for this `KEELSON_HOME`, with the key to its payloads. It starts and resumes
 * nothing, and keeps the server from stopping as idle until `close()`.
 */
export async function connectEmbedded(home: string): Promise<{ client: Client; close(): Promise<void> }> {
  const line = await dial(home);
  const answer = await line?.ask({ ask: 'describe' });
  if (line === undefined || answer === undefined) {
    throw new Error(
      `No embedded server runs for ${home}. Any command that needs one, such as \`keelson plan\`, starts it.`,
    );
  }
  const client = clientFor(home, answer);
  return {
    client,
    async close() {
      await client.connection.close();
      line.close();
    },
  };
}

/** Every payload in a history, or in any other message, decrypted and as text. */
export async function decodedPayloads(client: Client, message: unknown): Promise<string[]> {
  if (typeof message !== 'object' || message === null || message instanceof Uint8Array) return [];
  if ('metadata' in message && 'data' in message && message.data instanceof Uint8Array) {
    const [codec] = client.options.loadedDataConverter.payloadCodecs;
    const payload = message as Payload;
    // The server adds plain payloads of its own, such as search attributes.
    const [plain = payload] = codec !== undefined && isEncrypted(payload) ? await codec.decode([payload]) : [];
    return [Buffer.from(plain.data ?? []).toString()];
  }
  return (await Promise.all(Object.values(message).map((inner) => decodedPayloads(client, inner)))).flat();
}
