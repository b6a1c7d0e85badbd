import { setTimeout } from 'node:timers/promises';
import { proxiedAccess } from '../../activities/http-proxy.ts';
import type { SlackSettings } from '../../activities/slack/settings.ts';
import { clientOptions } from '../../activities/slack/web-client.ts';
import type { Receiver, SlackListener } from './listener.ts';

const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 60_000;

/** Takes presses over Socket Mode. It returns before it has connected, and keeps trying for as long as it runs. */
export async function listenOverSocket(
  settings: SlackSettings,
  appToken: string,
  receiver: Receiver,
): Promise<SlackListener> {
  const { SocketModeClient, LogLevel } = await import('@slack/socket-mode');
  const quiet = (): void => {};
  const socket = new SocketModeClient({
    appToken,
    clientOptions: clientOptions(settings),
    dispatcher: (await proxiedAccess(settings.proxy))?.dispatcher,
    // Its own would write plain text among the JSON lines.
    logger: {
      ...{ debug: quiet, info: quiet, warn: quiet, setLevel: quiet, setName: quiet },
      error: (message: unknown) => receiver.log(String(message)),
      getLevel: () => LogLevel.ERROR,
    },
    // When Slack is out of reach, the SDK's own reconnection ends in an unhandled rejection, and so ends the worker.
    autoReconnectEnabled: false,
  });
  socket.on('interactive', ({ ack, body }: { ack: () => Promise<void>; body: unknown }) => {
    ack().catch((error: Error) => receiver.log(`Could not acknowledge a press: ${error.message}`));
    receiver.receive(body);
  });

  const stopping = new AbortController();
  async function stayConnected({ signal }: AbortController): Promise<void> {
    let delay = FIRST_DELAY_MS;
    while (!signal.aborted) {
      const began = Date.now();
      try {
        await socket.start();
        await new Promise((resolve) => socket.once('disconnected', resolve));
      } catch (error) {
        const cause = error instanceof Error ? error.message : 'the connection closed';
        if (!signal.aborted) receiver.log(`No connection to Slack, so buttons do nothing for now: ${cause}`);
      }
      delay = Date.now() - began > LONGEST_DELAY_MS ? FIRST_DELAY_MS : Math.min(delay * 2, LONGEST_DELAY_MS);
      await setTimeout(delay, undefined, { signal }).catch(() => undefined);
    }
  }
  void stayConnected(stopping);
  return {
    address: 'Socket Mode',
    async stop() {
      stopping.abort();
      await socket.disconnect();
    },
  };
}
