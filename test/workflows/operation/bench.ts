import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { createOperationActivities } from '../../../activities/approval/index.ts';
import type { Plan } from '../../../cluster/plan.ts';
import { sinks } from '../../../workers/monitoring/metrics.ts';
import { TASK_QUEUE } from '../../../workers/operations.ts';
import { type OperationStatus, statusQuery } from '../../../workflows/operation/messages.ts';
import { startTemporal } from '../../temporal.ts';
import type { RunbookInput, upgradeSomething } from './runbook.ts';

export function planOf(hash: string): Plan {
  return { hash, changes: [{ host: 'w1', action: 'upgrade', reason: 'It runs 1.33.4.' }], problems: [] };
}

/** Fails an activity's first tries. */
export function failing(type: string, message: string, times = Infinity) {
  return async () => {
    if (times-- > 0) throw ApplicationFailure.create({ type, message });
  };
}

/** Holds an activity until it is opened. */
export function gate() {
  let [open, arrive] = [() => {}, () => {}];
  const opened = new Promise<void>((resolve) => (open = resolve));
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  return { open, reached, pass: () => (arrive(), opened) };
}

/** A real server and a worker for a small runbook. Each `start` gives that worker a new environment. */
export async function startBench() {
  const logger = new DefaultLogger('ERROR');
  Runtime.install({ logger });
  const workflowsPath = fileURLToPath(new URL('runbook.ts', import.meta.url));
  const [temporal, workflowBundle] = await Promise.all([
    startTemporal(),
    bundleWorkflowCode({ workflowsPath, logger }),
  ]);
  const folder = mkdtempSync(join(tmpdir(), 'keelson-approvers-'));
  const keysFile = join(folder, 'allowed_signers');
  const env: NodeJS.ProcessEnv = {};
  const runs = new Map<string | undefined, (name: string) => Promise<void>>();
  const worker = await Worker.create({
    connection: temporal.nativeConnection,
    taskQueue: TASK_QUEUE,
    sinks,
    workflowBundle,
    maxHeartbeatThrottleInterval: '50ms',
    activities: {
      ...createOperationActivities(env),
      work: async (name: string) => runs.get(Context.current().info.workflowExecution?.workflowId)?.(name),
    },
  });
  const working = worker.run();

  async function start(
    input: Partial<RunbookInput> = {},
    setting: { env?: NodeJS.ProcessEnv; work?: Record<string, () => Promise<unknown>>; early?: object } = {},
  ) {
    for (const name of Object.keys(env)) delete env[name];
    Object.assign(env, setting.env);
    const workflowId = randomUUID();
    const done: string[] = [];
    runs.set(workflowId, async (name) => {
      await setting.work?.[name]?.();
      done.push(name);
    });
    const args: [RunbookInput] = [{ inventory: 'hosts.ini', plans: [planOf('aaa')], hosts: ['w1'], ...input }];
    const options = { workflowId, taskQueue: TASK_QUEUE, args };
    const { workflow } = temporal.client;
    const handle = await (setting.early
      ? workflow.signalWithStart<typeof upgradeSomething, [object]>('upgradeSomething', {
          ...options,
          signal: 'approve',
          signalArgs: [setting.early],
        })
      : workflow.start<typeof upgradeSomething>('upgradeSomething', options));
    const status = () => handle.query(statusQuery);
    return {
      handle,
      done,
      status,
      async until(wanted: OperationStatus['state'] | ((status: OperationStatus) => unknown)) {
        for (; ; await setTimeout(20)) {
          const now = await status();
          if (typeof wanted === 'string' ? now.state === wanted : wanted(now)) return now;
        }
      },
      /** An Update's answer, or `No: ` and its reason. */
      ask: (name: string, message?: unknown) =>
        handle
          .executeUpdate<string, [unknown]>(name, { args: [message] })
          .catch((error) => `No: ${error.cause.message}`),
      failure: () =>
        handle.result().then(
          () => undefined,
          (error) => error.cause,
        ),
      replay: async () => Worker.runReplayHistory({ workflowBundle }, await handle.fetchHistory(), workflowId),
    };
  }

  return {
    /** Over the worker's own connection, as a listener inside a worker has it. */
    client: new Client({ connection: temporal.nativeConnection }),
    address: temporal.address,
    start,
    keysFile,
    /** Makes a key, lists it for these names, and returns its file. */
    keyFor(...names: string[]) {
      const file = join(folder, randomUUID());
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', file]);
      for (const name of names) appendFileSync(keysFile, `${name} ${readFileSync(`${file}.pub`, 'utf8')}`);
      return file;
    },
    async stop() {
      worker.shutdown();
      await working;
      await temporal.teardown();
      rmSync(folder, { recursive: true });
    },
  };
}

export type Bench = Awaited<ReturnType<typeof startBench>>;
