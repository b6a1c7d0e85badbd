/** A slice's workflow id names its operation. Part of the run id is in it, since operations reuse their own ids. */

export function sliceId(operation: { workflowId: string; runId: string }, number: number): string {
  return `${operation.workflowId}:slice-${operation.runId.slice(-8)}-${number}`;
}

/** The operation's workflow id, if this one is a slice's. */
export function operationOfSlice(workflowId: string): string | undefined {
  return /^(.+):slice-[\da-f]{8}-\d+$/s.exec(workflowId)?.[1];
}
