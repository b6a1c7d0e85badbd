/** A cluster's Temporal Schedules. They are found by the cluster's id, whichever inventory made them. */
import { Context } from '@temporalio/activity';
import {
  MONTHS,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type Client,
  type DayOfWeek,
  type ScheduleSpec,
} from '@temporalio/client';
import { parseCalendar, WEEKDAYS } from '../cluster/calendar.ts';
import type { JsonObject } from '../cluster/json.ts';
import { Refused, type Problem } from '../cluster/problem.ts';
import { TASK_QUEUE, type InventoryRequest } from '../cluster/request.ts';

const WORKFLOWS = { certificates: 'renewCertificates', backup: 'backupCluster', drift: 'reportDrift' } as const;

export type ScheduleKind = keyof typeof WORKFLOWS;

export interface ScheduleOrder {
  clusterId: string;
  kind: ScheduleKind;
  /** A systemd calendar expression. */
  calendar: string;
  origin: InventoryRequest;
  /** The workflow's own options. */
  options?: JsonObject;
}

export interface LiveSchedule {
  id: string;
  kind: ScheduleKind;
  /** Empty for a schedule that Keelson did not write. */
  calendar: string;
  /** What each run gets. */
  input: JsonObject;
  paused: boolean;
  /** In ISO 8601, the soonest first. */
  nextRuns: string[];
  lastRun?: { at: string; workflowId: string };
}

let embedded = false;

export function noteEmbeddedServer(): void {
  embedded = true;
}

/** What to say to whoever makes a schedule through this worker. */
export function scheduleWarnings(): Problem[] {
  const message =
    'A schedule fires only while a server and a worker run, and the embedded ones stop when they are idle.';
  const remedy = 'Keep `keelson serve` running and make the schedule there, or use a Temporal server with a worker.';
  return embedded ? [{ severity: 'warning', message, remedy }] : [];
}

function ownClient(): Client {
  return Context.current().client;
}

/** A schedule's runs go to the site that made it. The embedded worker takes errands from a queue that ends with it. */
function ownQueue(): string {
  return embedded ? TASK_QUEUE : Context.current().info.taskQueue;
}

function scheduleId(clusterId: string, kind: ScheduleKind): string {
  return `keelson-${kind}-${clusterId}`;
}

/** A run covers the whole cluster, and comes long after the SSH agent of whoever scheduled it has gone. */
export function scheduledInput(origin: InventoryRequest, options: JsonObject = {}): JsonObject {
  const { keelson_ssh_agent_socket, ...defaults } = origin.defaults ?? {};
  const input = {
    ...origin,
    defaults,
    limit: undefined,
    commits: undefined,
    ...options,
    autoApprove: true,
    scheduled: true,
  };
  return JSON.parse(JSON.stringify({ ...input, by: 'the schedule' })) as JsonObject;
}

/** Why no schedule can be made from this request, if so. The CLI keeps typed secrets for one operation's life. */
export function unschedulable(
  origin: InventoryRequest,
  workflowId = Context.current().info.workflowExecution?.workflowId,
): Problem | undefined {
  if (!JSON.stringify(scheduledInput(origin)).includes(`/secrets/${workflowId}/`)) return undefined;
  return {
    severity: 'error',
    message: 'A schedule cannot use a secret that was typed at a prompt or given with -e.',
    remedy: 'Keep it in the inventory, or in a file that --vault-password-file or -e @FILE names.',
  };
}

function specOf(expression: string): ScheduleSpec {
  const { weekday, year, month, day, hour, minute, second, timeZone } = parseCalendar(expression);
  const calendar = {
    dayOfWeek: weekday?.map((index) => WEEKDAYS[index]?.toUpperCase() as DayOfWeek),
    year,
    month: month?.flatMap((number) => MONTHS[number - 1] ?? []),
    dayOfMonth: day,
    hour: hour ?? '*',
    minute: minute ?? '*',
    second: second ?? '*',
  } as const;
  // The server keeps the jitter below the time to the next run.
  return { calendars: [calendar], timezone: timeZone, jitter: '10 minutes' };
}

/** Creates the schedule or replaces it. One that a person has paused stays paused. */
export async function putSchedule(order: ScheduleOrder, client = ownClient(), taskQueue = ownQueue()): Promise<void> {
  const { clusterId, kind, calendar, origin, options } = order;
  const id = scheduleId(clusterId, kind);
  const schedule = {
    spec: specOf(calendar),
    action: {
      type: 'startWorkflow' as const,
      workflowType: WORKFLOWS[kind],
      workflowId: `${kind}-${clusterId.slice(0, 8)}`,
      taskQueue,
      args: [scheduledInput(origin, options)],
      memo: { calendar },
      staticSummary: `Scheduled: ${kind}`,
    },
    // After downtime every missed run is due at once. The first starts, and the rest are skipped as overlaps.
    policies: { overlap: 'SKIP', catchupWindow: '365 days' } as const,
  };
  try {
    await client.schedule.create({ scheduleId: id, ...schedule }).catch(async (error: unknown) => {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      await client.schedule.getHandle(id).update(({ state }) => ({ ...schedule, state }));
    });
  } catch (error) {
    // The SDK's way to pass on the server's INVALID_ARGUMENT.
    throw error instanceof TypeError
      ? new Refused(`Temporal refuses the schedule "${calendar}": ${error.message}`)
      : error;
  }
}

function ifAbsent<T>(answer: T): (error: unknown) => T {
  return (error) => {
    if (error instanceof ScheduleNotFoundError) return answer;
    throw error;
  };
}

/** Gives whether there was one. A run that has begun goes on. */
export function deleteSchedule(clusterId: string, kind: ScheduleKind, client = ownClient()): Promise<boolean> {
  const handle = client.schedule.getHandle(scheduleId(clusterId, kind));
  return handle.delete().then(() => true, ifAbsent(false));
}

export interface ScheduleOutcome {
  /** Whether there was one before. */
  existed: boolean;
  nextRuns: string[];
  problems: Problem[];
}

/**
 * Ends the schedule if `calendar` is null. Otherwise `check` gives its warnings, and refuses what would stop every run
 * now, while somebody is looking.
 */
export async function setSchedule(
  { calendar, ...order }: Omit<ScheduleOrder, 'calendar'> & { calendar: string | null },
  check: () => Problem[] | Promise<Problem[]>,
): Promise<ScheduleOutcome> {
  const { clusterId, kind, origin } = order;
  if (calendar === null) return { existed: await deleteSchedule(clusterId, kind), nextRuns: [], problems: [] };
  const obstacle = unschedulable(origin);
  if (obstacle) throw new Refused([obstacle]);
  const problems = [...scheduleWarnings(), ...(await check())];
  const existed = (await findSchedule(clusterId, kind)) !== undefined;
  await putSchedule({ ...order, calendar });
  return { existed, nextRuns: (await findSchedule(clusterId, kind))?.nextRuns ?? [], problems };
}

export async function endSchedules({ clusterId }: { clusterId: string }): Promise<void> {
  for (const kind of Object.keys(WORKFLOWS) as ScheduleKind[]) await deleteSchedule(clusterId, kind);
}

export async function findSchedule(
  clusterId: string,
  kind: ScheduleKind,
  client = ownClient(),
): Promise<LiveSchedule | undefined> {
  const id = scheduleId(clusterId, kind);
  const found = await client.schedule.getHandle(id).describe().catch(ifAbsent(undefined));
  if (found === undefined) return undefined;
  const { action, state, info } = found;
  const last = info.recentActions.at(-1);
  return {
    id,
    kind,
    calendar: String(action.memo?.calendar ?? ''),
    input: (action.args?.[0] ?? {}) as JsonObject,
    paused: state.paused,
    nextRuns: state.paused ? [] : info.nextActionTimes.slice(0, 3).map((time) => time.toISOString()),
    lastRun: last && { at: last.takenAt.toISOString(), workflowId: last.action.workflow.workflowId },
  };
}

/** By their ids, since the server's own list lags behind the truth. */
export async function listSchedules(clusterId: string, client = ownClient()): Promise<LiveSchedule[]> {
  const kinds = Object.keys(WORKFLOWS) as ScheduleKind[];
  return (await Promise.all(kinds.map((kind) => findSchedule(clusterId, kind, client)))).flatMap((one) => one ?? []);
}
