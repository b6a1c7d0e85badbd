import { hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import type { ClientOptions } from '@temporalio/client';
import type { DataConverter, Logger } from '@temporalio/common';
import type { ClientConnectConfig } from '@temporalio/envconfig';
import type { RuntimeOptions, WorkerOptions } from '@temporalio/worker';
import { Refused } from '../cluster/problem.ts';
import { TASK_QUEUE } from '../cluster/request.ts';
import { checkConfinement } from '../inventory/confinement/policy.ts';
import { aboutWorkflow } from '../workflows/display/summaries.ts';
import { compressing } from './compression.ts';
import { encryptingCodec } from './embedded/codec.ts';
import { payloadKey, type Form } from './embedded/home.ts';
import { keyringCodec } from './encryption/codec.ts';
import { payloadKeysIn } from './encryption/keys.ts';
import { remoteServer } from './remote-server.ts';
import { taskQueueIn } from './task-queue.ts';

/** A server that Keelson itself runs on this machine. */
export interface OwnServer {
  home: string;
  form: Form;
  address: string;
}

export interface WorkerSetup {
  /** For `Runtime.install`. */
  runtime: RuntimeOptions;
  logger: Logger;
  /** All that `Worker.create` needs but `connection` and `activities`. */
  options: WorkerOptions;
}

export interface TemporalSetup {
  /** For `Connection.connect` and `NativeConnection.connect` alike. */
  connection: ClientConnectConfig['connectionOptions'];
  namespace: string;
  taskQueue: string;
  /** The ids of the payload keys, the one that encrypts first. */
  keyIds: string[];
  /** All that `new Client` needs but `connection`. */
  client: Omit<ClientOptions, 'connection'>;
  /** Loads the worker's half of the SDK, which commands do without. */
  worker(): Promise<WorkerSetup>;
}

const SUMMARIES: ClientOptions['interceptors'] = {
  workflow: [
    {
      startWithDetails: (input, next) =>
        next({ ...input, options: { ...aboutWorkflow(input.workflowType, input.options.args[0]), ...input.options } }),
    },
  ],
};

/** How every worker and client of Keelson's talks to Temporal: the service that `env` names, or Keelson's own server. */
export function temporalSetup(env: NodeJS.ProcessEnv = process.env, own?: OwnServer): TemporalSetup {
  const server = own ? { connectionOptions: { address: own.address }, namespace: undefined } : remoteServer(env);
  if (server === undefined) throw new Refused('Set TEMPORAL_ADDRESS, or TEMPORAL_PROFILE, to name a Temporal server.');
  const namespace = server.namespace || 'default';
  const taskQueue = own ? TASK_QUEUE : taskQueueIn(env);
  const embedded = own?.form === 'embedded';
  const keys = embedded ? [] : payloadKeysIn(env);
  const keyIds = keys.map(({ id }) => id);
  const dataConverter: DataConverter = {
    payloadCodecs: [compressing(embedded ? encryptingCodec(payloadKey(own.home)) : keyringCodec(keys))],
  };
  return {
    connection: server.connectionOptions,
    namespace,
    taskQueue,
    keyIds,
    client: { namespace, dataConverter, interceptors: SUMMARIES },
    async worker() {
      checkConfinement(env);
      // On a machine with much memory, V8 lets a heap grow to four times what is in use before it collects.
      setFlagsFromString('--heap-growing-percent=50');
      const [{ runtimeOptions }, { workerOptions }] = await Promise.all([import('./logs.ts'), import('./worker.ts')]);
      const runtime = runtimeOptions(env);
      // The server lists a queue's workers by this, which lets a command see that it has the wrong keys.
      const identity = `${process.pid}@${hostname()}${keys.length > 0 ? ` keys=${keyIds.join(',')}` : ''}`;
      const options = { ...workerOptions(embedded || keys.length > 0), namespace, taskQueue, dataConverter, identity };
      return { runtime, logger: runtime.logger, options };
    },
  };
}
