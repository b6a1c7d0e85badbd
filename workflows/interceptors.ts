/** What every workflow gets without asking: summaries, current details, the cluster in its logs, and hand-overs. */
import {
  defaultPayloadConverter,
  patched,
  scheduleActivity,
  setCurrentDetails,
  workflowInfo,
  type ActivityInput,
  type LocalActivityInput,
  type WorkflowInterceptors,
} from '@temporalio/workflow';
import { detailsOf } from './display/details.ts';
import { aboutWorkflow, clusterIn, labelOf, placeOf, stepSummary } from './display/summaries.ts';
import { afterHandOver, STEP_HEADER, type Resumption, type StepHeader } from './hand-over.ts';
import { operation, status } from './operation/state.ts';
import { currentStep } from './operation/steps.ts';

const DETAILS_QUERY = '__temporal_workflow_metadata';

function labelled<T extends ActivityInput | LocalActivityInput>(input: T, handOver: boolean): T {
  const { label, host } = currentStep() ?? { label: labelOf(input.activityType), host: placeOf(input.args[0]).host };
  const { carried } = input.options as Resumption;
  const { partOf } = operation;
  const header = defaultPayloadConverter.toPayload({ label, handOver, carried, partOf } satisfies StepHeader);
  // Hosts tell an operation's activities apart by their ids, and each slice would count from 1.
  const id = partOf && { activityId: `${partOf.slice}.${input.seq}` };
  return {
    ...input,
    options: { ...id, ...input.options, summary: input.options.summary ?? stepSummary(label, host) },
    headers: { ...input.headers, [STEP_HEADER]: header },
  };
}

function showDetails(): void {
  if (operation.events.length === 0 && operation.ending === undefined) return;
  const running = [...operation.running].filter(({ inner }) => inner === 0);
  const summaries = running.map(({ label, host }) => stepSummary(label, host));
  setCurrentDetails(detailsOf(status(), summaries, workflowInfo().workflowId));
}

export function interceptors(): WorkflowInterceptors {
  let cluster: string | undefined;
  return {
    inbound: [
      {
        execute(input, next) {
          cluster = clusterIn(input.args[0]);
          return next(input);
        },
      },
    ],
    outbound: [
      {
        scheduleActivity(input, next) {
          // Even a `catch` that never fires changes the order in which parallel branches go on.
          if (!patched('hand-over')) return next(labelled(input, false));
          return next(labelled(input, true)).catch((error: unknown) => {
            const options = afterHandOver(error, input.options);
            if (options === undefined) throw error;
            return scheduleActivity(input.activityType, input.args, options);
          });
        },
        scheduleLocalActivity: (input, next) => next(labelled(input, false)),
        startChildWorkflowExecution: (input, next) =>
          next({
            ...input,
            options: { ...aboutWorkflow(input.workflowType, input.options.args[0]), ...input.options },
          }),
        getLogAttributes: (input, next) => next({ cluster, ...input }),
      },
    ],
    internals: [
      {
        // Only when asked: they take time to write for a large cluster, and are no part of the history.
        activate(input, next) {
          if (input.activation.jobs?.some((job) => job.queryWorkflow?.queryType === DETAILS_QUERY)) showDetails();
          next(input);
        },
      },
    ],
  };
}
