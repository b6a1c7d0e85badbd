/** What activities ask of Temporal's server. Its schedules are kept in the world, so that a snapshot holds them too. */
import { ScheduleAlreadyRunning, ScheduleNotFoundError, WorkflowNotFoundError, type Client } from '@temporalio/client';
import { slot } from '../sim/state.ts';
import type { World } from '../sim/world.ts';

export const schedules = slot('schedules', () => new Map<string, object>());

export function clientOf(world: World, ownRunId: string): Client {
  const find = (id: string): object => {
    const found = schedules(world).get(id);
    if (found === undefined) throw new ScheduleNotFoundError('There is no such schedule.', id);
    return { state: { paused: false }, info: { recentActions: [], nextActionTimes: [] }, ...found };
  };
  const client = {
    withAbortSignal: (_signal: AbortSignal, action: () => unknown) => action(),
    workflow: {
      getHandle: (workflowId: string, runId: string) => ({
        async describe() {
          if (runId !== ownRunId) throw new WorkflowNotFoundError('There is no such run.', workflowId, runId);
          return { status: { name: 'RUNNING' } };
        },
      }),
    },
    schedule: {
      async create({ scheduleId, ...schedule }: { scheduleId: string }) {
        if (schedules(world).has(scheduleId)) throw new ScheduleAlreadyRunning('It exists.', scheduleId);
        schedules(world).set(scheduleId, schedule);
      },
      getHandle: (id: string) => ({
        describe: async () => find(id),
        delete: async () => void (find(id) && schedules(world).delete(id)),
        async update(change: (before: object) => { state?: object }) {
          const { state, ...schedule } = change(find(id));
          schedules(world).set(id, schedule);
        },
      }),
    },
  };
  return client as unknown as Client;
}
