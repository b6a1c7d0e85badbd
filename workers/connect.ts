import { Client, Connection } from '@temporalio/client';
import type { TemporalSetup } from './setup.ts';
import { unreachable } from './unreachable.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

/** A client for a process that runs no worker. End it with `client.connection.close()`. */
export async function connectClient(setup: TemporalSetup): Promise<Client> {
  // As in Temporal's CLI, `https_proxy` is not for a server on this machine.
  const channelArgs = { 'grpc.enable_http_proxy': Number(!LOOPBACK.test(setup.connection.address ?? '')) };
  const connection = await Connection.connect({ ...setup.connection, channelArgs, connectTimeout: '5s' }).catch(
    (cause: unknown) => {
      throw unreachable(setup, cause);
    },
  );
  return new Client({ ...setup.client, connection });
}
