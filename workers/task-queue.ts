import { Refused } from '../cluster/problem.ts';
import { TASK_QUEUE } from '../cluster/request.ts';

/** The queue that this process gives work to, or takes it from. A site has its own, so that SSH stays inside it. */
export function taskQueueIn(env: NodeJS.ProcessEnv = process.env): string {
  const queue = env.KEELSON_TASK_QUEUE?.trim() || TASK_QUEUE;
  if (/^[a-z0-9][\w.-]{0,99}$/i.test(queue)) return queue;
  throw new Refused('KEELSON_TASK_QUEUE must be at most 100 letters, digits, dots, dashes and underscores.');
}
