import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { Option } from 'commander';
import { Refused } from '../../cluster/problem.ts';
import { ERRANDS, latestRun, runningOperations } from '../../workers/operations.ts';
import { clusterOptions, type ClusterOptions } from '../cluster-options.ts';
import { inventorySources, operationId } from '../request.ts';
import { Operation } from './handle.ts';

export interface TargetOptions extends ClusterOptions {
  workflowId?: string;
}

/** Ansible's other flags are taken too, so that only the verb of a command line needs changing. */
export const targetOptions: Option[] = [
  new Option('-w, --workflow-id <id>', 'the operation; with neither this nor -i, the only one that runs').conflicts(
    'inventory',
  ),
  ...clusterOptions,
];

function named({ workflowId, inventory }: TargetOptions): string | undefined {
  return workflowId ?? (inventory && operationId(inventorySources({ inventory })));
}

/** The operation that the flags name. It may have ended. */
export async function findRun(client: Client, options: TargetOptions): Promise<WorkflowExecutionDescription> {
  const id = named(options);
  const run = id ? await latestRun(client, id) : undefined;
  if (run !== undefined && ERRANDS.has(run.type)) {
    throw new Refused(`${id} is a ${run.type}, which only answers. See \`temporal workflow result\`.`);
  }
  if (run?.type === 'workOnSlice') {
    throw new Refused(`${id} works on some hosts for the operation ${run.parentExecution?.workflowId}. Name that one.`);
  }
  if (run !== undefined) return run;

  const running = await runningOperations(client);
  const [only] = running;
  if (id === undefined && only !== undefined && running.length === 1) return only;
  const list = running.map((each) => `\n  ${new Operation(client, each).toString()}`).join('');
  const choices = running.length > 0 ? ` Name one with --workflow-id:${list}` : '';
  if (id === undefined)
    throw new Refused(running.length > 0 ? `Several operations run.${choices}` : 'No operation is running.');
  const subject = options.workflowId === undefined ? 'was started with that inventory' : `has the workflow id ${id}`;
  throw new Refused(`No operation ${subject}.${choices}`);
}
