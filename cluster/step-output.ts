import type { Problem } from './problem.ts';

export interface CommandOutput {
  /** Such as `run kubeadm upgrade`. */
  what: string;
  /** Absent while it runs. */
  code?: number;
  output: string;
}

/** One attempt at a step. It is a line of a host's output.log. */
export interface StepOutput {
  /** When it ended, in ISO 8601. */
  time: string;
  workflowId: string;
  runId: string;
  step: string;
  attempt: number;
  /** The host that the step was about. */
  host: string;
  ranOn: string;
  commands: CommandOutput[];
  error?: string;
}

export interface OutputQuery {
  host: string;
  /** Only steps with this in their label. */
  step?: string;
  /** Every operation that the hosts remember, not only the latest. */
  all?: boolean;
}

/** What `inspectCluster` finds with `view: 'logs'`. */
export interface HostOutput {
  /** The oldest first. */
  steps: StepOutput[];
  /** Long commands that have not ended. */
  running: CommandOutput[];
  problems: Problem[];
}
