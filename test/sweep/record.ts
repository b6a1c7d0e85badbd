/**
 * Runs a workflow undisturbed on a real Temporal server. Its activities run one at a time, the oldest first, so that
 * there is a snapshot between any two and every recording of a scenario has the same steps.
 */
import { setTimeout as pause } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Client, WorkflowHandle } from '@temporalio/client';
import type { TestWorkflowEnvironment } from '@temporalio/testing';
import { createOperationActivities } from '../../activities/approval/index.ts';
import { createWorker } from '../../workers/worker.ts';
import { statusQuery } from '../../workflows/operation/messages.ts';
import { createSimulatedShells } from '../sim/shells.ts';
import { hostOf, type Outcome, type Task } from './attempt.ts';
import { inFakeTime } from './clock.ts';
import { PointFinder, type Point } from './points.ts';
import type { Stage, Still } from './stage.ts';
import { REPEATED } from './tolerances.ts';
import { Trial } from './trial.ts';

export interface Step extends Task {
  /** Such as `joinNode@cp2`, with `#2` for the second of that name. */
  name: string;
  before: Still;
  after: Still;
  outcome: Outcome;
  points: Point[];
}

/** Each waits for what the others start. So the first has them beside it, and their own steps are then second runs. */
const AT_ONCE = ['startRestoredEtcd'];

interface Arrival extends Task {
  answer: Promise<Outcome>;
  resolve(outcome: Outcome): void;
  answered: boolean;
}

/** Gives what a person would answer, if the operation waits for one. */
async function attend(handle: WorkflowHandle): Promise<void> {
  const status = await handle.query(statusQuery).catch(() => undefined);
  if (status?.state === 'awaiting-approval') await handle.signal('approve', { planHash: status.plan?.hash, by: 'ada' });
  const [wait] = status?.waits ?? [];
  if (wait) throw new Error(`It waits for a person at "${wait.step}" on ${wait.host ?? 'the cluster'}: ${wait.reason}`);
}

/** The activities that are due, with those of its children. Undefined while a workflow has yet to decide. */
async function dueIn(client: Client, workflowId: string): Promise<string[] | 'ended' | undefined> {
  const found = await client.workflow.getHandle(workflowId).describe();
  if (found.status.name !== 'RUNNING') return 'ended';
  const { pendingWorkflowTask, pendingActivities, pendingChildren } = found.raw;
  if (pendingWorkflowTask) return undefined;
  const ids = (pendingActivities ?? []).map(({ activityId }) => Number(activityId)).sort((a, b) => a - b);
  const due = ids.map((id) => `${found.runId} ${id}`);
  for (const child of (pendingChildren ?? []).toSorted((a, b) => Number(a.initiatedId) - Number(b.initiatedId))) {
    const inner = child.runId ? await dueIn(client, child.workflowId ?? '') : undefined;
    if (inner === undefined || inner === 'ended') return undefined;
    due.push(...inner);
  }
  return due;
}

/** The stage must be as `before` has it. */
export function perform(
  stage: Stage,
  { info, args, beside }: Task,
  before: Still,
  earlier: Step[] = [],
): Promise<Step> {
  const plain = [info.activityType, hostOf({ info, args })].filter(Boolean).join('@');
  const namesakes = earlier.filter(({ name }) => name.split('#')[0] === plain).length;
  const name = namesakes === 0 ? plain : `${plain}#${namesakes + 1}`;
  return inFakeTime(before.now, async () => {
    const { world } = stage;
    const trial = new Trial(world, stage.registry);
    const finder = new PointFinder(world, { info, args });
    trial.onMoment = (moment) => finder.note(moment);
    const outcome = await trial.run({ info, args, beside });
    await world.idle();
    if (world.faults.length > 0) throw new Error(`The simulator failed in ${name}.`, { cause: world.faults[0] });
    if ('result' in outcome && trial.failures.length > 0)
      throw new Error(`Undisturbed, ${name} needed a retry: ${trial.failures[0]}`);
    return { info, args, beside, name, before, after: stage.still(), outcome, points: finder.points };
  });
}

export async function startRecorder(temporal: TestWorkflowEnvironment, stage: Stage) {
  const arrivals = new Map<string, Arrival>();
  const env: NodeJS.ProcessEnv = {};
  const ranTwice = new Set<string>();

  async function queued(...args: unknown[]): Promise<unknown> {
    const context = Context.current();
    const key = `${context.info.workflowExecution?.runId} ${context.info.activityId}`;
    if (!arrivals.has(key)) {
      let resolve: Arrival['resolve'] = () => {};
      const answer = new Promise<Outcome>((settle) => (resolve = settle));
      arrivals.set(key, { info: context.info, args, answer, resolve, answered: false });
    }
    const heartbeat = setInterval(() => context.heartbeat(), 1000);
    const outcome = await Promise.race([arrivals.get(key)!.answer, context.cancelled]).finally(() =>
      clearInterval(heartbeat),
    );
    if ('result' in outcome) return outcome.result;
    throw ApplicationFailure.nonRetryable(outcome.failure.message, outcome.failure.type, outcome.failure.details);
  }

  /** These touch no host, so all that an interruption can do to one is to run it twice. */
  const twice = Object.entries(createOperationActivities(env)).map(([name, activity]) => [
    name,
    async (...args: unknown[]) => {
      const results = [await activity(...args), await activity(...args)];
      if (!isDeepStrictEqual(results[0], results[1]) && !REPEATED.has(name))
        throw ApplicationFailure.nonRetryable(`${name} differs.`);
      ranTwice.add(name);
      return results[1];
    },
  ]);
  const names = Object.keys(stage.registry(createSimulatedShells(stage.world)));
  const worker = await createWorker({
    connection: temporal.nativeConnection,
    identity: 'worker',
    shutdownGraceTime: 0,
    activities: Object.fromEntries([...names.map((name) => [name, queued]), ...twice]),
  });
  const working = worker.run();

  /** The stage must be as `start` has it. */
  async function record(handle: WorkflowHandle, start: Still, answer = attend): Promise<Step[]> {
    const steps: Step[] = [];
    for (;;) {
      const due = await dueIn(temporal.client, handle.workflowId);
      if (due === 'ended') break;
      const [next, ...others] = (due ?? []).map((key) => arrivals.get(key));
      const type = next?.info.activityType ?? '';
      const beside = AT_ONCE.includes(type) && steps.at(-1)?.info.activityType !== type ? others : [];
      if (next && !next.answered && beside.every((other) => other !== undefined)) {
        const step = await perform(stage, { ...next, beside }, steps.at(-1)?.after ?? start, steps);
        steps.push(step);
        next.answered = true;
        next.resolve(step.outcome);
      } else if (due?.length === 0) {
        await answer(handle);
      }
      await pause(10);
    }
    arrivals.clear();
    return steps;
  }

  return {
    record,
    /** The worker's settings for approvals and Slack. */
    env,
    ranTwice,
    async stop() {
      worker.shutdown();
      await working;
    },
  };
}

export type Recorder = Awaited<ReturnType<typeof startRecorder>>;
