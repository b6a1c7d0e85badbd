import { resolver } from '../../cluster/components.ts';
import type { Observation } from '../../cluster/facts.ts';
import { staysAsFound } from '../../cluster/host-drift.ts';
import { RESOLVER } from '../../cluster/render/resolver.ts';
import { here, type NodeSession } from '../session.ts';
import { converge, restartUnit } from './converge.ts';
import { settle } from './files.ts';

/** Before the kubelet, which needs the file that it writes for pods. Removing its unit undoes its edits. */
export async function configureResolver(session: NodeSession, seen: Observation): Promise<void> {
  const component = resolver(session);
  if (staysAsFound(component, session, seen)) return;
  const owed = await converge(session, component, seen);
  const wanted = component.files.length > 0;
  if (wanted && (owed || !seen.activeUnits.includes(RESOLVER))) await restartUnit(session, `${RESOLVER}.service`);
  if (owed) await here(session).change('note the restart', settle(component.name));
}
