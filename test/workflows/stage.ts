import { randomUUID } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import type { AddonTask } from '../../activities/addons/index.ts';
import { createOperationActivities } from '../../activities/approval/index.ts';
import type { OperationEntry } from '../../activities/host/lease.ts';
import { createActivities } from '../../activities/index.ts';
import { ownOperation } from '../../activities/own-step.ts';
import type { Survey, SurveyOptions } from '../../activities/survey/survey.ts';
import type { Facts } from '../../cluster/facts.ts';
import { condensed, fleetHash } from '../../cluster/fleet/plan.ts';
import { pin } from '../../cluster/pinned.ts';
import { planCluster, planHash } from '../../cluster/planner/plan.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import type { Hook, Spec } from '../../cluster/spec.ts';
import { TASK_QUEUE } from '../../workers/operations.ts';
import { createWorker } from '../../workers/worker.ts';
import { statusQuery, type OperationResult, type OperationStatus } from '../../workflows/operation/messages.ts';
import { startTemporal } from '../temporal.ts';

export interface Scene {
  type?: string;
  spec: Spec;
  /** Read anew by each survey. */
  facts: Facts;
  autoApprove?: boolean;
  /** The workflow's own options. */
  input?: object;
  /** What a call does, by its line: `drainNode node4`, or `takeLease`. Any other succeeds. */
  on?: Record<string, () => unknown>;
  /** A fleet's, by name, which is also each one's inventory. Their calls are noted as `name: line`. */
  clusters?: Record<string, Scene>;
}

export function failing(type: string, message: string, times = Infinity) {
  return () => {
    if (times-- > 0) throw ApplicationFailure.nonRetryable(message, type);
  };
}

/** Holds a call until it is opened. */
export function gate() {
  let [open, arrive] = [() => {}, () => {}];
  const opened = new Promise<void>((resolve) => (open = resolve));
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  return { open, reached, pass: () => (arrive(), opened) };
}

export async function untilCancelled(): Promise<never> {
  const context = Context.current();
  for (; ; await context.sleep(10)) context.heartbeat();
}

function surveyOf({ spec, facts }: Scene, options: SurveyOptions): Survey {
  const hosts = spec.hosts.map((host) => ({ ...host, selected: !options.without?.includes(host.name) }));
  const { verdict, plan, work } = planCluster({ ...spec, hosts }, facts, options);
  return {
    spec: pin({ ...spec, hosts }),
    verdict,
    plan: { ...plan, hash: planHash(spec, plan.changes) },
    work,
    epoch: 0,
  };
}

function lineOf(name: string, scope: Partial<NodeScope>, args: unknown[]): string {
  if (name === 'releaseLease') return `${name} ${(args[1] as OperationEntry).outcome}`;
  if (name.endsWith('Addon')) {
    const task = args[1] as Partial<AddonTask> & { name?: string; remember?: boolean };
    return [name, task.addon?.name ?? task.name, task.begin && 'begin', task.remember && 'remember']
      .filter(Boolean)
      .join(' ');
  }
  return [name === 'runHook' ? (args[0] as Hook).event : name, scope.host?.name].filter(Boolean).join(' ');
}

/** The built runbooks and the real planner on a real server. Only what would touch a host is a stand-in. */
export async function startStage(env: NodeJS.ProcessEnv = {}) {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const temporal = await startTemporal();
  const scenes = new Map<string | undefined, { scene: Scene; calls: string[]; scopes: Map<string, NodeScope> }>();
  const standIn =
    (name: string) =>
    async (scope: NodeScope, ...args: unknown[]) => {
      const [workflowId, cluster = scope.inventory] = ownOperation().workflowId.split('/');
      const { scene: whole, calls, scopes } = scenes.get(workflowId)!;
      const scene = whole.clusters?.[cluster] ?? whole;
      const line = lineOf(name, scope, args);
      calls.push(scene === whole ? line : `${cluster}: ${line}`);
      scopes.set(line, scope);
      const result = await scene.on?.[line]?.();
      if (result !== undefined) return result;
      if (name.startsWith('survey')) return surveyOf(scene, args[0] as SurveyOptions);
      if (name === 'hashFleetPlan') return fleetHash(scope);
      if (name === 'previewUpgrade') {
        const { verdict, plan } = surveyOf(scene, { goal: 'upgrade' });
        return { verdict, plan: condensed(cluster, plan) };
      }
      return name === 'takeLease' ? { epoch: 1, runId: 'run' } : true;
    };
  const real = createActivities();
  await real.close();
  const worker = await createWorker({
    connection: temporal.nativeConnection,
    maxHeartbeatThrottleInterval: '50ms',
    activities: {
      ...Object.fromEntries(Object.keys(real.activities).map((name) => [name, standIn(name)])),
      ...createOperationActivities(env),
    },
  });
  const working = worker.run();

  async function play(scene: Scene) {
    const workflowId = randomUUID();
    const record = { scene, calls: [] as string[], scopes: new Map<string, NodeScope>() };
    scenes.set(workflowId, record);
    const handle = await temporal.client.workflow.start(scene.type ?? 'applyCluster', {
      workflowId,
      taskQueue: TASK_QUEUE,
      args: [{ inventory: 'hosts.ini', autoApprove: scene.autoApprove ?? true, ...scene.input }],
    });
    async function until(met: (status: OperationStatus) => unknown): Promise<OperationStatus> {
      for (; ; await setTimeout(100)) {
        const status = await handle.query(statusQuery);
        if (met(status)) return status;
        if (['done', 'failed', 'refused', 'cancelled'].includes(status.state)) {
          throw new Error(`It ended first, as ${status.state}. ${status.error ?? ''}`);
        }
      }
    }
    return {
      ...record,
      handle,
      until,
      child: (cluster: string) => temporal.client.workflow.getHandle(`${workflowId}/${cluster}`),
      workflow: (id: string) => temporal.client.workflow.getHandle(id),
      question: async () => (await until(({ waits }) => waits.length > 0)).waits[0]!,
      tell: (name: string, message: object = {}) => handle.executeUpdate(name, { args: [{ by: 'ada', ...message }] }),
      /** The calls for one host, without its name. */
      callsOn: (host: string) =>
        record.calls.filter((line) => line.endsWith(` ${host}`)).map((line) => line.split(' ')[0]),
      result: () => handle.result() as Promise<OperationResult>,
      failure: () =>
        handle.result().then(
          () => undefined,
          (error) => error.cause,
        ),
    };
  }

  return {
    play,
    client: temporal.client,
    async stop() {
      worker.shutdown();
      await working;
      await temporal.teardown();
    },
  };
}

export type Stage = Awaited<ReturnType<typeof startStage>>;
