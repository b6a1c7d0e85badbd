/** What an operation and the child workflow that works on a slice of its hosts tell each other. */
import { defineSignal } from '@temporalio/workflow';
import type { PinnedSpec } from '../../cluster/pinned.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import type { Lease } from '../../cluster/scope.ts';
import type { Work } from '../../cluster/work.ts';
import type { ProgressEvent, Wait } from '../operation/messages.ts';
import type { OpenWait } from '../operation/state.ts';

export interface Slice {
  /** Its name is in histories, so one that has been released stays. */
  chore: string;
  hosts: string[];
  /** The chore's own input. */
  items: unknown[];
}

export interface SliceInput extends Slice, Pick<InventoryRequest, 'inventory'> {
  /** Among the operation's slices, from 1. */
  number: number;
  /** These two know the slice's hosts, the control planes and etcd's hosts, and no others. */
  spec: PinnedSpec;
  work: Work;
  clusterId: string;
  lease?: Lease;
  leftBehind: string[];
  /** The operation's history has grown long, so it hears only what it must act on. */
  terse: boolean;
}

export interface Orders {
  /** Counts from 1. */
  number: number;
  pausedBy?: string;
  stopping: boolean;
  answers: [wait: number, OpenWait['answer']][];
  /** Hosts whose timed waits are cut short. */
  hurried: string[];
}

export interface Report {
  /** Since the last report. */
  events: ProgressEvent[];
  questions: Wait[];
  /** While every host rests at a pause or a question: the number of the last orders. */
  restsSince?: number;
  /** A host has failed, and the slice ends once the others have finished. */
  failing: boolean;
}

export interface SliceOutcome {
  events: ProgressEvent[];
  leftBehind: string[];
  skipped: string[];
  failures: string[];
  cutShort?: boolean;
  refusal?: Problem[];
  error?: string;
}

export const ordersSignal = defineSignal<[Orders]>('orders');
export const reportSignal = defineSignal<[workflowId: string, Report]>('report');
