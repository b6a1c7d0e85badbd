import { runtime } from '../../cluster/components.ts';
import { driftOf, hasDrifted } from '../../cluster/drift.ts';
import type { Observation } from '../../cluster/facts.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { prepareExtras } from '../../cluster/runtimes/extras.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import { tail } from '../remote.ts';
import { here, Unhealthy, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { settle } from './files.ts';
import { installFromPackages } from './runtime-packages.ts';

/** Containers keep running through it, unless the runtime says otherwise. */
export async function restartRuntime(session: NodeSession, units = runtimeOf(session.host).units): Promise<void> {
  const { host } = session;
  const ours = runtimeOf(host);
  for (const unit of units)
    await restartUnit(session, `${unit}.service`, { first: unit === ours.units[0] ? ours.beforeRestart : undefined });
  const { code, stderr } = await here(session).attempt(sh`${[ours.afterRestart(session), prepareExtras(host)]}`);
  if (code !== 0) throw new Unhealthy(`${host.name}: ${ours.title} is not ready for pods.\n${tail(stderr)}`);
  await here(session).change('note the restart', settle(ours.component));
}

/** From the first unit that is down. Nothing was drained, and one before it may hold running pods, as Docker does. */
async function startRuntime(session: NodeSession, { activeUnits }: Observation): Promise<void> {
  const { units } = runtimeOf(session.host);
  const down = units.findIndex((unit) => !activeUnits.includes(unit));
  if (down >= 0) await restartRuntime(session, units.slice(down));
}

export async function configureRuntime(session: NodeSession, seen: Observation): Promise<void> {
  const node = isNode(session.host);
  const component = runtime(session);
  const changes = node && hasDrifted(driftOf(component, session.release, seen));
  const [engine = ''] = runtimeOf(session.host).units;
  if (changes || (node && !seen.activeUnits.includes(engine))) await installFromPackages(session, seen);
  await converge(session, component, seen);
  if (changes) await restartRuntime(session);
  else if (node) await startRuntime(session, seen);
}

/**
 * Whether going back to the files under `copies` ends the host's pods. A turn that left the runtime alone may not have
 * drained it. If so, the caller owes the runtime's restart before it puts a file back.
 */
export async function goingBackEndsPods(session: NodeSession, seen: Observation, copies: string): Promise<boolean> {
  const { restartEndsPods, component, program } = runtimeOf(session.host);
  if (!restartEndsPods) return false;
  if (seen.owed.includes(component)) return true;
  const paths = [...runtime(session).files.map(({ path }) => path), ...Object.keys(seen.files[component] ?? {})];
  const script = sh`for path in ${[...paths, `${KEELSON.programs}/${program}`]}; do
  [[ $(cat "$path" 2>/dev/null) == "$(cat ${copies}"$path" 2>/dev/null)" ]] || echo "$path"
done`;
  return (await here(session).read('compare its runtime with the checkpoint', script)) !== '';
}

/** Once the old files are back. `endsPods` is what `goingBackEndsPods` said. */
export function resumeRuntime(session: NodeSession, seen: Observation, endsPods: boolean): Promise<void> {
  return runtimeOf(session.host).restartEndsPods && !endsPods ? startRuntime(session, seen) : restartRuntime(session);
}
