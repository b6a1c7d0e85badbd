/** For a runtime that comes from the system's packages. */
import type { Observation } from '../../cluster/facts.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { here, type NodeSession } from '../session.ts';
import { asRefusal, installPackages } from '../systems/packages.ts';
import { owe, settle } from './files.ts';

/** Owed while the first packages are installed: one of them can bring the program, and the rest still be missing. */
const FIRST_PACKAGES = 'runtime-packages';

/** A member installs them while its kubelet and its control plane are stopped, which is too late to find them missing. */
export async function stageRuntimePackages(session: NodeSession, seen: Observation): Promise<void> {
  const { host } = session;
  const { packaged, program, title } = runtimeOf(host);
  if (!packaged || !isNode(host) || seen.programs[program] === undefined) return;
  const { packages, repositories } = packaged.wanted(host, seen.machine, true);
  try {
    await installPackages(session, seen, packages, { repositories, downloadOnly: true });
  } catch (error) {
    throw asRefusal(error, session, `Check the repository of ${title}, and the inventory's versions.`);
  }
}

export async function installFromPackages(session: NodeSession, seen: Observation): Promise<void> {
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
