/** The processes that run beside workers and hold none. Each runs until SIGTERM or SIGINT. */
import type { Logger } from '@temporalio/common';
import { Refused } from '../cluster/problem.ts';
import { connectClient } from './connect.ts';
import { startCodecEndpoint } from './encryption/endpoint.ts';
import type { Listening } from './http.ts';
import { runtimeOptions } from './logs.ts';
import { serverAnswers, startMonitor, type Monitored } from './monitoring/listener.ts';
import { temporalSetup } from './setup.ts';
import { startSlackListener } from './slack/listener.ts';
import { stopSignal } from './stop-signal.ts';

async function serve(what: string, listener: Listening, logger: Logger, ready: Monitored['ready']): Promise<void> {
  const stopped = stopSignal();
  try {
    const monitor = await startMonitor(process.env, { ready });
    logger.info(`${what}: ${listener.address}`, { monitor: monitor?.address });
    await stopped;
    await monitor?.stop();
  } finally {
    await listener.stop();
  }
}

export async function runSlackListener(): Promise<void> {
  const { logger } = runtimeOptions(process.env);
  const client = await connectClient(temporalSetup());
  const listener = await startSlackListener(client, process.env, (line) => logger.info(line));
  if (listener === undefined) {
    throw new Refused('Set KEELSON_SLACK_APP_TOKEN for Socket Mode, or KEELSON_SLACK_SIGNING_SECRET for HTTP.');
  }
  await serve('Listening to Slack', listener, logger, () => serverAnswers(client));
}

export async function runCodecEndpoint(): Promise<void> {
  const { logger } = runtimeOptions(process.env);
  await serve('Serving the codec', await startCodecEndpoint(process.env, logger), logger, async () => {});
}
