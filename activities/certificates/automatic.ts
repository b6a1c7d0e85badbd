import { KUBESPRAY_TIMER } from '../../cluster/adoption/kubespray/remembered.ts';
import { RENEWAL, renewalTimer, type AutomaticWork, type ScheduleFacts } from '../../cluster/certificates/automatic.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { RENEWAL_TIMER } from '../../cluster/render/renewal-timer.ts';
import { sh } from '../../cluster/shell.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import { converge, restartUnit } from '../host/converge.ts';
import { recordSettings, settle } from '../host/files.ts';
import { deleteSchedule, findSchedule, putSchedule, scheduleWarnings, unschedulable } from '../schedules.ts';
import { here, type NodeSession } from '../session.ts';

export async function readScheduleFacts(cluster: ClusterSpec, clusterId?: string): Promise<ScheduleFacts> {
  const found = clusterId === undefined ? undefined : await findSchedule(clusterId, 'certificates');
  return {
    live: found && { calendar: found.calendar, inventory: found.input.inventory, paused: found.paused },
    obstacle: unschedulable(cluster.origin),
    warnings: scheduleWarnings(),
  };
}

export async function setRenewalTimer(
  session: NodeSession,
  { calendar, commanded, replaced }: AutomaticWork,
): Promise<void> {
  await converge(session, renewalTimer(session, calendar !== undefined));
  if (calendar !== undefined) await restartUnit(session, RENEWAL_TIMER);
  if (replaced?.includes(session.host.name))
    await here(session).change(`turn off ${KUBESPRAY_TIMER}`, sh`systemctl disable --quiet --now ${KUBESPRAY_TIMER}`);
  const memory =
    commanded && calendar !== undefined
      ? recordSettings(RENEWAL, { asked: { calendar }, got: {}, kept: {} })
      : sh`rm -f ${`${KEELSON.settings}/${RENEWAL}.json`}`;
  await here(session).change('note the timer', sh`${[sh`systemctl daemon-reload`, memory, settle(RENEWAL)]}`);
}

export async function setRenewalSchedule(
  origin: ClusterSpec['origin'],
  clusterId: string,
  calendar: string | null,
): Promise<void> {
  if (calendar !== null) await putSchedule({ clusterId, kind: 'certificates', calendar, origin });
  else await deleteSchedule(clusterId, 'certificates');
}
