import type { Client } from '@temporalio/client';
import { Registry } from 'prom-client';
import { listenAt, pathOf, type Listening } from '../http.ts';

const PATIENCE_MS = 3000;

export interface Monitored {
  /** Rejects, with the reason, while the process cannot do its work. */
  ready(): Promise<unknown>;
  metrics?(): Promise<string>;
}

/** For `ready`. It asks for the namespace, which takes a connection and the right to use it. */
export async function serverAnswers(client: Client): Promise<void> {
  const { namespace } = client.options;
  await client
    .withDeadline(Date.now() + PATIENCE_MS, () => client.workflowService.describeNamespace({ namespace }))
    .catch((cause: unknown) => {
      throw new Error('The Temporal server does not answer.', { cause });
    });
}

/** Serves health and metrics where `KEELSON_MONITOR_LISTEN` says, if it does. */
export async function startMonitor(env: NodeJS.ProcessEnv, monitored: Monitored): Promise<Listening | undefined> {
  const address = env.KEELSON_MONITOR_LISTEN?.trim();
  if (!address) return undefined;

  async function answer(path: string): Promise<[status: number, body: string]> {
    if (path === '/metrics') return [200, (await monitored.metrics?.()) ?? ''];
    if (path === '/readyz') await monitored.ready();
    else if (path !== '/healthz') return [404, 'There are /healthz, /readyz and /metrics.\n'];
    return [200, 'ok\n'];
  }

  return listenAt('KEELSON_MONITOR_LISTEN', address, (request, response) => {
    void answer(pathOf(request))
      .catch((error: Error) => [503, `${error.message}\n`] as const)
      .then(([status, body]) =>
        response.writeHead(status, { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE }).end(body),
      );
    request.resume();
  });
}
