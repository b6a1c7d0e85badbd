import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import type { Work } from '../workers/embedded/control.ts';
import { openHome, secretsFolder, type Form } from '../workers/embedded/home.ts';
import { reachDaemon } from '../workers/embedded/launch.ts';
import { logPath } from '../workers/embedded/log-files.ts';
import { TASK_QUEUE } from '../workers/operations.ts';
import { remoteServer } from '../workers/remote-server.ts';
import type { Output } from './terminal/output.ts';

const WORKER_PATIENCE_MS = 20_000;
/** A poll lasts a minute, and the server lists a poller for some minutes after its last one. */
const POLLER_SILENCE_SECONDS = 90;
const WORKFLOW_QUEUE_TYPE = 1;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

/** The Temporal server that a command talks to, and the worker behind it. */
export interface Backend {
  client: Client;
  /** Absent when the server and its workers run elsewhere. */
  local?: {
    home: string;
    form: Form;
    /** Variables in which the worker's environment differs from this command's. */
    differing: string[];
    /** Names the folder for a workflow's secrets. The daemon deletes it when both workflow and command have ended. */
    claimSecrets(workflowId: string): Promise<string>;
    releaseSecrets(): Promise<unknown>;
  };
  /** False after a crash, until a changing or steering command asks. */
  runsOperations: boolean;
  /** Sees to it that a worker takes this kind of work, and names its task queue. */
  queueFor(work: Work): Promise<string>;
  /** Rejects when the embedded server or its worker dies. */
  lost: Promise<never>;
}

async function embedded(output: Output): Promise<Backend> {
  const home = openHome();
  const loadClient = (): Promise<typeof import('../workers/embedded/client.ts')> =>
    import('../workers/embedded/client.ts');
  const { line, answer } = await reachDaemon(
    home,
    (news) => output.note(news),
    () => void loadClient(),
  );
  const lost = line.closed.then(() => {
    throw new Error(
      `The embedded server or its worker has stopped (see ${logPath(home, 'worker')}). ` +
        'Nothing is lost: run the same command again to go on.',
    );
  });
  return {
    client: (await loadClient()).clientFor(home, answer),
    local: {
      home,
      form: answer.form,
      differing: answer.differing,
      async claimSecrets(workflowId) {
        await line.ask({ ask: 'claim', workflowId });
        return join(secretsFolder(home, answer.form), workflowId);
      },
      releaseSecrets: () => line.ask({ ask: 'release' }),
    },
    runsOperations: answer.runsOperations,
    lost,
    async queueFor(work) {
      if ((await line.ask({ ask: 'poll', work })) === undefined) await lost;
      return work === 'errands' ? answer.errandQueue : TASK_QUEUE;
    },
  };
}

async function remote({ connectionOptions, namespace }: ClientConnectConfig, output: Output): Promise<Backend> {
  const { Client, Connection } = await import('@temporalio/client');
  const { address } = connectionOptions;
  // As in Temporal's CLI, `https_proxy` is not for a server on this machine.
  const channelArgs = { 'grpc.enable_http_proxy': Number(!LOOPBACK.test(address ?? '')) };
  const connection = await Connection.connect({ ...connectionOptions, channelArgs, connectTimeout: '5s' }).catch(
    (cause: unknown) => {
      throw new Error(`Cannot reach the Temporal server at ${address}. Check TEMPORAL_ADDRESS, or unset it.`, {
        cause,
      });
    },
  );
  const client = new Client({ connection, namespace });

  async function isPolled(): Promise<boolean> {
    const { pollers } = await client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: TASK_QUEUE },
      taskQueueType: WORKFLOW_QUEUE_TYPE,
    });
    return pollers.some(
      ({ lastAccessTime }) => Date.now() / 1000 - Number(lastAccessTime?.seconds) < POLLER_SILENCE_SECONDS,
    );
  }

  async function queueFor(): Promise<string> {
    if (await isPolled()) return TASK_QUEUE;
    const absent = `No worker polls the task queue "${TASK_QUEUE}" at ${address}.`;
    output.note(`${absent} Waiting for one: \`keelson worker\` runs it.`);
    for (const deadline = Date.now() + WORKER_PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
      if (await isPolled()) return TASK_QUEUE;
    }
    throw new Error(`${absent} Start \`keelson worker\`, then run the same command again.`);
  }

  return { client, runsOperations: true, queueFor, lost: new Promise(() => {}) };
}

/** Gives up as soon as the embedded server dies, where a call to it would be retried for a long time. */
export async function withBackend<T>(output: Output, use: (backend: Backend) => Promise<T>): Promise<T> {
  const config = remoteServer();
  const backend = await (config === undefined ? embedded(output) : remote(config, output));
  return Promise.race([backend.lost, use(backend)]).finally(() => backend.local?.releaseSecrets());
}
