/** What the package exports, for programs that start and steer operations with Temporal's own client. */
import type * as workflows from '../workflows/index.ts';

/** Each workflow's function type, by its name: `client.workflow.start<Workflows['applyCluster']>('applyCluster', …)`. */
export type Workflows = Omit<typeof workflows, 'workOnSlice'>;
export type WorkflowType = keyof Workflows;
export type InputOf<Type extends WorkflowType> = Parameters<Workflows[Type]>[0];
export type ResultOf<Type extends WorkflowType> = Awaited<ReturnType<Workflows[Type]>>;

export { TASK_QUEUE } from '../cluster/request.ts';

export { signals, statusQuery, updates } from '../workflows/operation/messages.ts';
export type {
  OperationInput,
  OperationResult,
  OperationState,
  OperationStatus,
  ProgressEvent,
  Steering,
  Verdict,
  Wait,
} from '../workflows/operation/messages.ts';
export type { DriftReport } from '../workflows/drift.ts';
export type { FleetReport } from '../cluster/fleet/health.ts';
export type { Change, Plan } from '../cluster/plan.ts';
export type { Problem } from '../cluster/problem.ts';
export type { ClusterReport } from '../cluster/report.ts';
export type { GitSource, InventoryRequest, SecretRef } from '../cluster/request.ts';
