import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { Refused } from '../cluster/problem.ts';
import type { Work } from '../workers/embedded/control.ts';
import { openHome, secretsFolder, type Form } from '../workers/embedded/home.ts';
import { reachDaemon } from '../workers/embedded/launch.ts';
import { logPath } from '../workers/embedded/log-files.ts';
import { TASK_QUEUE } from '../workers/operations.ts';
import { hasDeployment, keyConflict, pollersOf } from '../workers/pollers.ts';
import { remoteServer } from '../workers/remote-server.ts';
import type { Output } from './terminal/output.ts';

const WORKER_PATIENCE_MS = 20_000;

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
  /** Sees to it that a worker takes this kind of work, and names its task queue. Only a service has other `site`s. */
  queueFor(work: Work, site?: string): Promise<string>;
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
    async queueFor(work, site = TASK_QUEUE) {
      if (site !== TASK_QUEUE) throw new Refused(`The task queue "${site}" needs a server. Set TEMPORAL_ADDRESS.`);
      if ((await line.ask({ ask: 'poll', work })) === undefined) await lost;
      return work === 'errands' ? answer.errandQueue : TASK_QUEUE;
    },
  };
}

async function remote(output: Output): Promise<Backend> {
  const [{ temporalSetup }, { connectClient }] = await Promise.all([
    import('../workers/setup.ts'),
    import('../workers/connect.ts'),
  ]);
  const setup = temporalSetup();
  const client = await connectClient(setup);

  async function isPolled(queue: string): Promise<boolean> {
    const conflicts = (await pollersOf(client, queue)).map((identity) => keyConflict(identity, setup.keyIds));
    // One that agrees is enough: the others may have stopped a moment ago, for a change of keys.
    if (conflicts.length === 0 || conflicts.includes(undefined)) return conflicts.length > 0;
    throw new Refused(`${conflicts[0]} Give both the same KEELSON_PAYLOAD_KEYS_FILE.`);
  }

  async function queueFor(_work: Work, queue = setup.taskQueue): Promise<string> {
    if ((await isPolled(queue)) || (await hasDeployment(client, queue))) return queue;
    const absent = `No worker polls the task queue "${queue}" at ${setup.connection.address}.`;
    output.note(`${absent} Waiting for one: \`keelson worker\` runs it.`);
    for (const deadline = Date.now() + WORKER_PATIENCE_MS; Date.now() < deadline; await sleep(250)) {
      if (await isPolled(queue)) return queue;
    }
    throw new Error(`${absent} Start \`keelson worker\`, then run the same command again.`);
  }

  return { client, runsOperations: true, queueFor, lost: new Promise(() => {}) };
}

/** Gives up as soon as the embedded server dies, where a call to it would be retried for a long time. */
export async function withBackend<T>(output: Output, use: (backend: Backend) => Promise<T>): Promise<T> {
  const backend = await (remoteServer() === undefined ? embedded(output) : remote(output));
  return Promise.race([backend.lost, use(backend)]).finally(() => backend.local?.releaseSecrets());
}
