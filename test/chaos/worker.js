// Keelson's worker, which tells its parent of every moment in an activity and goes on only when that answers.
import { AsyncLocalStorage } from 'node:async_hooks';
import process from 'node:process';
import { clearInterval, setInterval } from 'node:timers';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { createActivities } from '../../dist/activities/index.js';
import { createShells } from '../../dist/activities/ssh/pool.js';
import { temporalSetup } from '../../dist/workers/setup.js';

const current = new AsyncLocalStorage();
const answers = new Map();
let asked = 0;
process.on('message', (id) => answers.get(id)());
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

async function reach(place, more = {}) {
  const { context, activity } = current.getStore();
  // Waiting for the parent is no reason to time out.
  const heartbeat = setInterval(() => context.heartbeat(), 1000);
  const id = ++asked;
  await new Promise((resolve) => {
    answers.set(id, resolve);
    process.send({ id, moment: { ...activity, place, ...more } });
  });
  answers.delete(id);
  clearInterval(heartbeat);
}

function announcing(context) {
  const { activityType, activityId, attempt, workflowExecution } = context.info;
  const execute = (input, next) => {
    const host = input.args[0]?.host?.name;
    const activity = { activity: activityType, key: `${workflowExecution.runId} ${activityId}`, attempt, host };
    const commands = [];
    return current.run({ context, activity, commands }, async () => {
      await reach('before');
      const result = await next(input);
      await reach('after', { commands });
      return result;
    });
  };
  return { inbound: { execute } };
}

const real = createShells();
const shells = {
  close: () => real.close(),
  async exec(login, script, options) {
    const command = { address: login.address, ms: 0 };
    const index = current.getStore().commands.push(command) - 1;
    await reach('command', { index, address: login.address });
    const began = Date.now();
    return real.exec(login, script, options).finally(() => (command.ms = Date.now() - began));
  },
};

const setup = temporalSetup();
const { runtime, options } = await setup.worker();
Runtime.install(runtime);
const worker = await Worker.create({
  ...options,
  connection: await NativeConnection.connect(setup.connection),
  activities: createActivities(shells).activities,
  interceptors: { activity: [...options.interceptors.activity, announcing] },
});
await worker.run();
