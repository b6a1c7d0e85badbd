import { Refused } from '../../cluster/problem.ts';

/** How one invocation spends its time, in milliseconds. */
export interface Timetable {
  /** It takes work for this long, and ends as soon after as that work does. */
  pollMs: number;
  /** From then, until what still runs is handed over. */
  graceMs: number;
  /** From then, until it stops whatever happens. */
  forceMs: number;
}

/** An idle invocation is paid for too. */
const LONGEST_POLL_MS = 60_000;
/** A drain ends its round of six seconds first. */
const HAND_OVER_MS = 10_000;
const EXIT_MS = 2000;
const SHORTEST_MS = 20_000;

/** Most of the time comes after the last poll, so that no activity begins just before the end and is cut off at once. */
export function timetable(remainingMs: number): Timetable {
  if (remainingMs < SHORTEST_MS) {
    throw new Refused(
      `Only ${Math.floor(remainingMs / 1000)} s are left. Give the function a timeout of 60 s or more.`,
    );
  }
  const pollMs = Math.min(LONGEST_POLL_MS, Math.floor(remainingMs / 3));
  return { pollMs, graceMs: remainingMs - pollMs - HAND_OVER_MS, forceMs: remainingMs - pollMs - EXIT_MS };
}
