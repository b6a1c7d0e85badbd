import { log, workflowInfo } from '@temporalio/workflow';
import type { Policy, Voter } from '../../activities/approval/policy.ts';
import type { Plan } from '../../cluster/plan.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { OperationState, OperationStatus, ProgressEvent, Wait } from './messages.ts';

const EVENTS_KEPT = 500;
const LONGEST_DETAIL = 4000;

export interface OpenWait extends Wait {
  answer?: { choice: 'resume' | 'skip'; by: string };
}

/** One plan, put up for approval. */
export interface Ballot {
  plan: Plan;
  policy: Policy;
  expiresAt: number;
  voters: Voter[];
  outcome?: 'approved' | 'rejected' | 'expired' | 'withdrawn';
  /** The outcome, as a sentence. */
  summary?: string;
}

export interface Ending {
  state: 'done' | 'failed' | 'refused' | 'cancelled';
  error?: string;
  problems?: Problem[];
}

export interface RunningStep {
  host?: string;
  label: string;
  /** How many steps or waits are open inside it. */
  inner: number;
}

export interface Timer {
  host?: string;
  ended: boolean;
}

interface Operation {
  /** In a slice: the operation that it works for, and which of its slices this is. */
  partOf?: { workflowId: string; runId: string; slice: number };
  planning: boolean;
  plan?: Plan;
  plansShown: number;
  ballot?: Ballot;
  pausedBy?: string;
  cancelledBy?: string;
  /** No new step may start: it was cancelled, or the runbook has ended and left some hosts in mid-step. */
  stopping: boolean;
  /** Stopping kept something from being done. A cancel that comes during the last step does not. */
  cutShort: boolean;
  ending?: Ending;
  /** The steps whose actions run. */
  running: Set<RunningStep>;
  waits: Set<OpenWait>;
  timers: Set<Timer>;
  /** The workflow ids of those that run. */
  slices: Set<string>;
  skipped: Set<string>;
  hosts: Map<string, ProgressEvent>;
  events: ProgressEvent[];
}

/** Temporal loads this module afresh for each workflow. */
export const operation: Operation = {
  planning: true,
  plansShown: 0,
  stopping: false,
  cutShort: false,
  running: new Set(),
  waits: new Set(),
  timers: new Set(),
  slices: new Set(),
  skipped: new Set(),
  hosts: new Map(),
  events: [],
};

export function lastSequence(): number {
  return operation.events.at(-1)?.sequence ?? 0;
}

/** Takes an event in, whether it happened here or in a slice. */
export function remember(happened: Omit<ProgressEvent, 'sequence'>): void {
  const event = { ...happened, sequence: lastSequence() + 1 };
  if (operation.events.push(event) > EVENTS_KEPT) operation.events.shift();
  if (event.host !== undefined) operation.hosts.set(event.host, event);
}

export function record(host: string | undefined, step: string, state: ProgressEvent['state'], detail?: string): void {
  const event = { host, step, state, detail: detail?.slice(0, LONGEST_DETAIL) };
  remember({ time: new Date().toISOString(), ...event });
  log[state === 'failed' ? 'warn' : 'info'](`Step ${state}`, event);
}

export function showPlan(plan: Plan): void {
  operation.plan = plan;
  operation.plansShown++;
  operation.planning = false;
}

/** The hosts on which a person skipped a step. */
export function skippedHosts(): string[] {
  return [...operation.skipped];
}

export function openWaits(): OpenWait[] {
  return operation.stopping ? [] : [...operation.waits].filter((wait) => !wait.answer);
}

export function openBallot(): Ballot | undefined {
  return operation.ballot?.outcome || operation.stopping ? undefined : operation.ballot;
}

export function allowsAuto({ autoApprove }: Policy): boolean {
  return autoApprove === 'all' || autoApprove.includes(workflowInfo().workflowType);
}

/** No step does anything but wait. */
export function atRest(): boolean {
  return [...operation.running].every(({ inner }) => inner > 0);
}

export function currentState(): OperationState {
  if (operation.ending) return operation.ending.state;
  if (operation.cancelledBy !== undefined) return 'cancelling';
  if (openBallot()) return 'awaiting-approval';
  if (operation.pausedBy !== undefined && atRest()) return 'paused';
  if (openWaits().length > 0) return 'needs-person';
  return operation.planning ? 'planning' : 'running';
}

export function status(): OperationStatus {
  const { plan, ballot, ending } = operation;
  const state = currentState();
  return {
    operation: workflowInfo().workflowType,
    state,
    pausing: (operation.pausedBy !== undefined && state !== 'paused' && !operation.stopping) || undefined,
    plan,
    approval: ballot && {
      approvedBy: ballot.voters.map(({ name }) => name),
      needed: ballot.policy.required,
      expiresAt: new Date(ballot.expiresAt).toISOString(),
      approvers: ballot.policy.approvers.length > 0 ? ballot.policy.approvers : undefined,
      autoApprovable: allowsAuto(ballot.policy),
    },
    waits: openWaits(),
    hosts: Object.fromEntries(operation.hosts),
    events: operation.events,
    slices: operation.slices.size > 0 ? [...operation.slices] : undefined,
    error: ending?.error,
    problems: ending?.problems,
  };
}
