import { driftOf, hasDrifted, runtime } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { prepareExtras } from '../../cluster/runtimes/extras.ts';
import { runtimeIsUp, runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { tail } from '../remote.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';
import { installPackages } from '../systems/packages.ts';
import { converge, restartUnit } from './converge.ts';
import { owe, settle } from './files.ts';

/** Owed while the first packages are installed: one of them can bring the program, and the rest still be missing. */
const FIRST_PACKAGES = 'runtime-packages';

/** Containers keep running through it, unless the runtime says otherwise. */
export async function restartRuntime(session: NodeSession): Promise<void> {
  const { host } = session;
  const ours = runtimeOf(host);
  for (const [index, unit] of ours.units.entries())
    await restartUnit(session, `${unit}.service`, index === 0 ? ours.beforeRestart : undefined);
  const { code, stderr } = await here(session).attempt(sh`${[ours.afterRestart(session), prepareExtras(host)]}`);
  if (code !== 0) throw new Unhealthy(`${host.name}: ${ours.title} is not ready for pods.\n${tail(stderr)}`);
  await here(session).change('note the restart', settle(ours.component));
}

async function installFromPackages(session: NodeSession, seen: Observation): Promise<void> {
  const { host } = session;
  const { packaged, component, title } = runtimeOf(host);
  if (!packaged) return;
  const proof = packaged.proof(host);
  const isPresent = async (): Promise<boolean> => (await here(session).ask(sh`[[ -x ${proof} ]]`)).code === 0;
  const present = (await isPresent()) && !seen.owed.includes(FIRST_PACKAGES);
  const { packages, repositories } = packaged.wanted(host, seen.machine, present);
  if (packages.length > 0) {
    await here(session).change('note a restart', owe(component, ...(present ? [] : [FIRST_PACKAGES])));
    await installPackages(session, seen, packages, { repositories, leaveServices: true });
    await here(session).change('note its packages', settle(FIRST_PACKAGES));
  }
  if (await isPresent()) return;
  throw new NeedsPerson(`${host.name}: there is no ${proof}. Install ${title} there, or name its folder, and resume.`);
}

export async function configureRuntime(session: NodeSession, seen: Observation): Promise<void> {
  const node = isNode(session.host);
  const component = runtime(session);
  const due = node && (hasDrifted(driftOf(component, session.release, seen)) || !runtimeIsUp(session.host, seen));
  if (due) await installFromPackages(session, seen);
  await converge(session, component, seen);
  if (due) await restartRuntime(session);
}
