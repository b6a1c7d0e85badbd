import { createRequire } from 'node:module';
import type { Check, Checkup } from '../../cluster/check.ts';
import { policyIn } from '../approval/policy.ts';
import { messageOf } from '../session.ts';
import { checkSlack } from './slack.ts';

async function checkPolicy(env: NodeJS.ProcessEnv): Promise<Check[]> {
  const { approvers, required } = policyIn(env);
  const who = approvers.length > 0 ? approvers.join(', ') : 'whoever can reach the server';
  return [{ name: 'approval', state: 'ok', detail: `A plan needs ${required}, from ${who}.` }];
}

/** What only the worker can tell about its own settings. */
export async function checkWorker(env: NodeJS.ProcessEnv): Promise<Checkup & { version: string }> {
  const { version } = createRequire(import.meta.url)('#package') as { version: string };
  const orFailed = (name: Check['name'], checks: Promise<Check[]>): Promise<Check[]> =>
    checks.catch((error: unknown) => [{ name, state: 'failed', detail: messageOf(error) }]);
  const checks = await Promise.all([orFailed('approval', checkPolicy(env)), orFailed('slack', checkSlack(env))]);
  return { version, checks: checks.flat() };
}
