/** Records scenarios, each once and after the one that it follows. */
import { join } from 'node:path';
import type { WorkflowHandle } from '@temporalio/client';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { TASK_QUEUE } from '../../cluster/request.ts';
import { writeInventory, type Layout } from '../sim/inventory.ts';
import { World } from '../sim/world.ts';
import { SlackStandIn } from '../slack-stand-in.ts';
import { startTemporal } from '../temporal.ts';
import { inFakeTime } from './clock.ts';
import { leftovers, nodesInService, watch } from './invariants.ts';
import { startRecorder, type Step } from './record.ts';
import type { Scenario } from './scenario.ts';
import { SCENARIOS } from './scenarios.ts';
import { settle, Stage, type Still } from './stage.ts';

export interface Recording {
  name: string;
  scenario: Scenario;
  layout: Layout;
  handle: WorkflowHandle;
  start: Still;
  steps: Step[];
  /** The activities that touch no host. Each was run twice, and is no step. */
  hostless: string[];
  end: Still;
}

/** The fake clock runs ahead, and must stay behind the workflows' real one. */
const HEAD_START_MS = 6 * 3_600_000;

export async function startStudio() {
  const stage = new Stage();
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const temporal = await startTemporal();
  // A worker keeps its checkouts of inventories there.
  process.env.XDG_CACHE_HOME = join(stage.folder, 'cache');
  const slack = await SlackStandIn.start();
  const recorder = await startRecorder(temporal, stage);
  const recordings = new Map<string, Promise<Recording>>();
  const blank: Still = { world: new World().snapshot(), now: Date.now() - HEAD_START_MS, backups: new Map() };

  async function make(name: string): Promise<Recording> {
    const scenario = SCENARIOS[name];
    if (scenario === undefined) throw new Error(`There is no scenario ${name}.`);
    const earlier = scenario.after === undefined ? undefined : await recording(scenario.after);
    const vars = { keelson_backup_store: stage.store, ...earlier?.layout.vars, ...scenario.layout?.vars };
    const layout = { controlPlanes: [], workers: [], ...earlier?.layout, ...scenario.layout, vars };
    const folder = join(stage.folder, name);
    const { setting, start } = await inFakeTime(blank.now, async () => {
      stage.restore(earlier?.end ?? blank);
      const inventory = await writeInventory(stage.world, folder, layout);
      const setting = { world: stage.world, folder, inventory, slack };
      await scenario.prepare?.(setting);
      await settle(stage.world);
      return { setting, start: stage.still() };
    });
    for (const key of Object.keys(recorder.env)) Reflect.deleteProperty(recorder.env, key);
    if (scenario.slack) Object.assign(recorder.env, slack.env, scenario.slack);
    recorder.ranTwice.clear();

    const own = typeof scenario.input === 'function' ? scenario.input(setting) : scenario.input;
    const input = { inventory: setting.inventory, autoApprove: true, ...own };
    const options = { workflowId: name, taskQueue: TASK_QUEUE, args: [input] };
    const handle = await temporal.client.workflow.start(scenario.workflow, options);
    const person = scenario.person && (() => scenario.person!(handle, setting));
    const breaches = watch(stage.world, scenario, nodesInService(stage.world));
    const steps = await recorder.record(handle, start, person).catch(async (error: unknown) => {
      await handle.terminate();
      throw error;
    });
    await expectEnding(name, scenario, handle);
    const flaws = [...breaches(), ...leftovers(stage.world)];
    if (flaws.length > 0) throw new Error(`${name} is flawed even undisturbed. ${flaws.join(' ')}`);
    const hostless = [...recorder.ranTwice];
    return { name, scenario, layout, handle, start, steps, hostless, end: steps.at(-1)?.after ?? start };
  }

  /** One at a time. */
  function recording(name: string): Promise<Recording> {
    if (!recordings.has(name)) recordings.set(name, make(name));
    return recordings.get(name)!;
  }

  return {
    stage,
    temporal,
    recording,
    async stop() {
      await recorder.stop();
      await temporal.teardown();
      await slack.stop();
      stage.remove();
    },
  };
}

export type Studio = Awaited<ReturnType<typeof startStudio>>;

async function expectEnding(name: string, { fails }: Scenario, handle: WorkflowHandle): Promise<void> {
  const failure = await handle.result().then(
    () => undefined,
    (error: Error) => (error.cause as Error | undefined)?.message ?? error.message,
  );
  if (fails ? !fails.test(failure ?? '') : failure !== undefined)
    throw new Error(`${name} ended ${failure === undefined ? 'well, and was meant to fail.' : `with: ${failure}`}`);
}
