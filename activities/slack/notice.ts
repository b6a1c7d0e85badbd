import type { Change } from '../../cluster/plan.ts';

/** Some of a long list, and how long it is. */
export interface Sample<T> {
  first: T[];
  total: number;
}

/** The changes of a plan that differ in nothing but the host. */
export interface ChangeGroup extends Omit<Change, 'host' | 'hosts'> {
  hosts: Sample<string>;
}

export interface PlanDigest {
  hash: string;
  path?: string[];
  groups: Sample<ChangeGroup>;
  warnings: Sample<string>;
}

export interface ProgressLine {
  step: string;
  state: string;
  detail?: string;
  hosts: Sample<string>;
}

/** What a workflow has to say. How that looks in Slack is decided outside the history. */
export type Notice =
  | {
      kind: 'operation';
      inventory: string;
      by?: string;
      /** Absent once a newer plan has taken this one's place. */
      state?: string;
      plan?: PlanDigest;
      approval?: string;
      offer?: 'verdict' | 'pause' | 'resume';
    }
  | { kind: 'progress'; lines: Sample<ProgressLine>; missed: number }
  | { kind: 'wait'; id: number; host?: string; step: string; reason: string; canSkip: boolean; answer?: string }
  | { kind: 'drift'; inventory: string; groups: Sample<ChangeGroup>; obstacles: Sample<string> }
  | { kind: 'outcome'; state: string; error?: string; skipped: Sample<string> };

/** Where Slack put a message. */
export interface Posted {
  channel: string;
  ts: string;
}

export interface Placement {
  thread?: Posted;
  replace?: Posted;
}

/** What a button carries back to the listener. */
export interface ButtonValue {
  workflowId: string;
  runId: string;
  planHash?: string;
  wait?: number;
}
