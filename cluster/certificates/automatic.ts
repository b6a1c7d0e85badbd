/** Renewal on a schedule: a Temporal Schedule for the cluster, and a timer on each control plane. */
import { KUBESPRAY_TIMER } from '../adoption/kubespray/remembered.ts';
import type { Component } from '../components.ts';
import { driftOf, hasDrifted } from '../drift.ts';
import { reached, type Facts } from '../facts.ts';
import { same, type Json } from '../json.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import type { Problem } from '../problem.ts';
import { RENEWAL_TIMER, renewalTimerFiles } from '../render/renewal-timer.ts';
import type { NodeScope } from '../scope.ts';
import type { ClusterSpec, HostSpec, Release } from '../spec.ts';
import { isWithheld } from '../take-over.ts';

/** Names the component, and the record of a calendar that `certs schedule` gave. */
export const RENEWAL = 'renewal';

/** What Temporal says, and what the worker knows about making a schedule there. */
export interface ScheduleFacts {
  live?: { calendar: string; inventory?: Json; paused: boolean };
  /** Why none can be made from this request. */
  obstacle?: Problem;
  warnings: Problem[];
}

export interface AutomaticWork {
  /** Absent when renewal is to be by hand. */
  calendar?: string;
  /** The calendar is a command's, so the hosts have to remember it. */
  commanded: boolean;
  timers: string[];
  schedule: boolean;
  /** Those of `timers` on which Kubespray's own is turned off. */
  replaced?: string[];
}

export function renewalTimer(scope: Pick<NodeScope, 'cluster' | 'host'>, wanted: boolean): Component {
  return { name: RENEWAL, programs: [], files: wanted ? renewalTimerFiles(scope) : [], effect: 'reload' };
}

function rememberedOn(host: HostSpec, facts: Facts): string | undefined {
  return reached(facts.hosts.get(host.name))?.settings[RENEWAL]?.asked.calendar as string | undefined;
}

function scheduleChange(cluster: ClusterSpec, calendar: string | undefined, { live }: ScheduleFacts): Change[] {
  const line = (action: string, reason: string): Change[] => [{ host: 'cluster', action, reason }];
  if (calendar === undefined) return live ? line('delete the renewal schedule', 'nothing asks for it any more') : [];
  const action = `schedule certificate renewal for ${calendar}`;
  if (live === undefined) return line(action, 'this Temporal server has no such schedule');
  if (live.calendar !== calendar) return line(action, `it is scheduled for ${live.calendar || 'another time'}`);
  const sameInventory = same([live.inventory].flat(), [cluster.origin.inventory].flat());
  return sameInventory ? [] : line(action, 'the schedule reads another inventory');
}

/**
 * The inventory's calendar comes first. Without one, what `certs schedule` last said stands, unless `command` says
 * otherwise now: a calendar, or null for none.
 */
export function planAutomatic(
  { cluster, controlPlanes, release }: { cluster: ClusterSpec; controlPlanes: HostSpec[]; release: Release },
  facts: Facts,
  findings: Findings,
  command?: string | null,
): { changes: Change[]; work?: AutomaticWork } {
  const { renewalCalendar } = cluster.certificates;
  const remembered = controlPlanes.map((host) => rememberedOn(host, facts)).find(Boolean);
  const commanded = renewalCalendar === undefined ? (command === undefined ? remembered : command) : undefined;
  const calendar = renewalCalendar ?? commanded ?? undefined;
  const wanted = calendar !== undefined;

  const theirs = controlPlanes.filter(({ name }) =>
    reached(facts.hosts.get(name))?.activeUnits.includes(KUBESPRAY_TIMER),
  );
  const withheld = theirs.length > 0 && command === undefined && !remembered && isWithheld(cluster, 'renewal');
  const remedy = "To have Keelson's schedule in its place, add renewal to `keelson_take_over`.";
  for (const { name } of withheld ? theirs : [])
    findings.warn(`${KUBESPRAY_TIMER} goes on renewing its certificates, as it was set up.`, remedy, name);
  const replaced = withheld ? [] : theirs.filter(({ selected }) => selected).map(({ name }) => name);

  const timers = controlPlanes.flatMap((host): Change[] => {
    const seen = reached(facts.hosts.get(host.name));
    if (seen === undefined || !host.selected || (withheld && theirs.includes(host))) return [];
    const line = (verb: string, reason: string): Change[] => [
      { host: host.name, action: `${verb} the last-resort renewal timer`, reason },
    ];
    const drift = driftOf(renewalTimer({ cluster, host }, wanted), release, seen);
    const recorded = rememberedOn(host, facts) === (commanded ?? undefined);
    if (!wanted) return hasDrifted(drift) || !recorded ? line('remove', 'nothing asks for it any more') : [];
    if (seen.files[RENEWAL] === undefined) return line('install', 'certificates are renewed on a schedule');
    if (drift.files.some(({ cause }) => cause === 'edited')) return line('restore', 'it was edited by hand');
    if (hasDrifted(drift) || !recorded) return line('update', 'its settings changed');
    return seen.activeUnits.includes(RENEWAL_TIMER) ? [] : line('start', 'it is not running');
  });

  const known = facts.renewalSchedule ?? { warnings: [] };
  let schedule = withheld ? [] : scheduleChange(cluster, calendar, known);
  if (wanted && schedule.length > 0 && known.obstacle) {
    findings.warn(`Renewal is not scheduled. ${known.obstacle.message}`, known.obstacle.remedy);
    schedule = [];
  }
  if (wanted && schedule.length > 0) for (const { message, remedy } of known.warnings) findings.warn(message, remedy);
  if (wanted && known.live?.paused) findings.warn('The renewal schedule is paused.', 'Unpause it in Temporal.');

  const endings = replaced.map((host) => ({
    host,
    action: `turn off ${KUBESPRAY_TIMER}`,
    reason: 'Keelson takes over renewal',
  }));
  const changes = [...timers, ...endings, ...schedule];
  const work = {
    calendar,
    commanded: typeof commanded === 'string',
    timers: [...new Set([...timers, ...endings].map(({ host }) => host))],
    schedule: schedule.length > 0,
    ...(replaced.length > 0 && { replaced }),
  };
  return { changes, work: changes.length > 0 ? work : undefined };
}
