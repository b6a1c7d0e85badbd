import type { Problem } from './problem.ts';

/** One line of a plan. */
export interface Change {
  /** An inventory name, or `cluster` for what lives in the API. */
  host: string;
  /** In a plan for more than 500 hosts: all that get this change, of which `host` then names the first few. */
  hosts?: string[];
  action: string;
  reason: string;
  /** In unified form. */
  diff?: string;
  restarts?: string[];
}

/** What an operation would do: the preview, what is approved, and what runs. */
export interface Plan {
  /** Covers the changes and their targets, never facts, times or secrets. */
  hash: string;
  changes: Change[];
  /** Errors stand in the way of the plan. Warnings are worth knowing, such as a setting that is kept. */
  problems: Problem[];
  /** The Kubernetes versions that an upgrade goes through, the running one first. */
  path?: string[];
  /** What a person at a terminal has to type to approve it, where a yes would be too easy. */
  confirmation?: string;
}
