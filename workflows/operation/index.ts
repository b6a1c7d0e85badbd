export { approval } from './approval.ts';
export {
  Cancelled,
  causeOf,
  describeProblem,
  fail,
  failureType,
  problemsOf,
  refuse,
  Skipped,
  unlessSkipped,
} from './errors.ts';
export type { OperationInput, OperationResult } from './messages.ts';
export { operate } from './operate.ts';
export { showPlan, skippedHosts } from './state.ts';
export { followThrough, safePoint, step, type StepOptions, waitForPerson, waitSeconds } from './steps.ts';
