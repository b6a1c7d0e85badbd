import { runtime } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { prepareExtras } from '../../cluster/runtimes/extras.ts';
import { runtimeIsUp, runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { tail } from '../remote.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { settle } from './files.ts';

/** Containers keep running through it, unless the runtime says otherwise. */
export async function restartRuntime(session: NodeSession): Promise<void> {
  const { host } = session;
  const ours = runtimeOf(host);
  for (const unit of ours.units) await restartUnit(session, `${unit}.service`, ours.beforeRestart);
  const { code, stderr } = await here(session).attempt(sh`${[ours.afterRestart(session), prepareExtras(host)]}`);
  if (code !== 0) throw new Unhealthy(`${host.name}: ${ours.title} is not ready for pods.\n${tail(stderr)}`);
  await here(session).change('note the restart', settle(ours.component));
}

export async function configureRuntime(session: NodeSession, seen: Observation): Promise<void> {
  const owed = await converge(session, runtime(session), seen);
  if (isNode(session.host) && (owed || !runtimeIsUp(session.host, seen))) await restartRuntime(session);
}
