import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { Plan } from '../../cluster/plan.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';

/** What every workflow that changes a cluster takes. */
export interface OperationInput extends InventoryRequest {
  autoApprove?: boolean;
  /** Who started it, for the record. */
  by?: string;
  /** A schedule started it, so nobody is watching. Slack hears of its failure even if it never had a plan. */
  scheduled?: boolean;
}

/** What such a workflow returns. It fails with type `Refused` or `Failed`, or ends cancelled, otherwise. */
export interface OperationResult {
  plan: Plan;
  approvedBy: string[];
  /** Hosts that a person told it to leave behind. */
  skipped: string[];
  /** What to tell a person at the end, from an operation that has no plan to show. */
  summary?: string[];
}

export type OperationState =
  | 'planning'
  | 'awaiting-approval'
  | 'running'
  | 'paused'
  | 'needs-person'
  | 'cancelling'
  | 'done'
  | 'failed'
  | 'refused'
  | 'cancelled';

export interface ProgressEvent {
  /** Counts from 1, so that a watcher knows which it has shown. */
  sequence: number;
  /** ISO 8601. */
  time: string;
  host?: string;
  step: string;
  state: 'started' | 'done' | 'waiting' | 'skipped' | 'failed';
  detail?: string;
}

/** A step that waits for a person. */
export interface Wait {
  id: number;
  host?: string;
  step: string;
  /** The cause, and what to do. */
  reason: string;
  canSkip: boolean;
  /** Nothing is wrong: the inventory asks for a person's word here, which running the command again is not. */
  confirmation?: boolean;
}

export interface OperationStatus {
  /** The workflow's type. */
  operation: string;
  state: OperationState;
  /** A pause was asked for and has not taken hold yet: steps are finishing, or the plan awaits approval. */
  pausing?: boolean;
  plan?: Plan;
  approval?: {
    approvedBy: string[];
    needed: number;
    expiresAt: string;
    /** Present where the worker names who may approve. A verdict then needs a proof. */
    approvers?: string[];
    /** The worker's policy lets `--yes` approve this kind of operation. */
    autoApprovable: boolean;
  };
  waits: Wait[];
  /** Each host's latest event. */
  hosts: Record<string, ProgressEvent>;
  /** The latest events, oldest first. */
  events: ProgressEvent[];
  /** The child workflows that work on a large cluster's hosts now. Each answers `status` with fresher `hosts`. */
  slices?: string[];
  error?: string;
  problems?: Problem[];
}

/** How much of a run an asker knows. */
export interface Heard {
  runId: string;
  sequence: number;
  plans: number;
}

/** A status without the events, the hosts and the plan that the asker has heard of. An older worker leaves out none. */
export interface News extends OperationStatus {
  heard?: Heard;
}

export interface Steering {
  by?: string;
  /** For `resume` and `skip`: only this host's wait. */
  host?: string;
  /** For `resume` and `skip`: only this wait, so that an old button cannot answer a new question. 0 is the pause. */
  wait?: number;
  /** Shows that `by` is who they say they are. */
  proof?: string;
}

export interface Verdict {
  planHash: string;
  by: string;
  reason?: string;
  proof?: string;
}

export const statusQuery = defineQuery<OperationStatus>('status');

export const newsQuery = defineQuery<News, [Partial<Heard>?]>(statusQuery.name);

export const signals = {
  approve: defineSignal<[Verdict]>('approve'),
  reject: defineSignal<[Partial<Verdict>?]>('reject'),
  pause: defineSignal<[Steering?]>('pause'),
  resume: defineSignal<[Steering?]>('resume'),
  skip: defineSignal<[Steering?]>('skip'),
  cancel: defineSignal<[Steering?]>('cancel'),
};

/** The signals' twins. Each answers with a sentence for the sender, or fails with the reason why not. */
export const updates = {
  approve: defineUpdate<string, [Verdict]>('approve'),
  reject: defineUpdate<string, [Partial<Verdict>?]>('reject'),
  pause: defineUpdate<string, [Steering?]>('pause'),
  resume: defineUpdate<string, [Steering?]>('resume'),
  skip: defineUpdate<string, [Steering?]>('skip'),
  cancel: defineUpdate<string, [Steering?]>('cancel'),
};
