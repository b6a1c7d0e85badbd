import { createHash } from 'node:crypto';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { canonical } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import { payloadKey } from '../../workers/embedded/home.ts';
import { inFlight } from '../../workers/operations.ts';
import type { Backend } from '../backend.ts';
import { Failed } from '../failure.ts';
import type { Stash } from '../secrets.ts';
import type { Output } from '../terminal/output.ts';
import { staleEnvironment } from '../worker-environment.ts';
import { edition } from './edition.ts';
import { Operation, whoAmI } from './handle.ts';

export interface Order {
  type: string;
  workflowId: string;
  stash: Stash;
  /** The workflow's own options. */
  extra: object;
  yes: boolean;
}

/** `--yes` and `--detach` are left out: adding one to a command that waits is a way to go on with it. */
function inputDigest({ type, stash, extra }: Order): string {
  return createHash('sha256')
    .update(canonical([type, stash.identity, extra]))
    .digest('hex');
}

/** A remote worker's files cannot be seen from here. */
function editionOf({ local }: Backend, { stash }: Order): string | undefined {
  return local && edition(stash.request, payloadKey(local.home));
}

function agentOf({ stash }: Order): unknown {
  return stash.request.defaults?.keelson_ssh_agent_socket;
}

async function start(backend: Backend, order: Order): Promise<Operation> {
  const { client, local } = backend;
  const { type, workflowId, stash, extra, yes } = order;
  stash.write();
  const stale = await staleEnvironment(backend, stash.request);
  if (stale !== undefined) {
    const remedy =
      local?.form === 'serve'
        ? 'Give both the same values.'
        : 'Use the same values, wait until its work is done, or set another KEELSON_HOME for this cluster.';
    throw new Refused([{ severity: 'error', message: stale, remedy }]);
  }
  const { firstExecutionRunId: runId } = await client.workflow.start(type, {
    workflowId,
    taskQueue: await backend.queueFor('operations'),
    args: [{ ...stash.request, ...extra, autoApprove: yes, by: whoAmI() }],
    memo: { input: inputDigest(order), edition: editionOf(backend, order), agent: agentOf(order) },
  });
  return new Operation(client, { workflowId, runId, type, startTime: new Date() });
}

async function withdraw(operation: Operation): Promise<void> {
  await operation.steer('cancel');
  await operation.result().catch((error: unknown) => {
    if (!(error instanceof Failed)) throw error;
  });
}

/** Undefined if the operation was out of date, and has been ended so that a new one can start. */
async function attach(
  backend: Backend,
  order: Order,
  run: WorkflowExecutionDescription,
  output: Output,
): Promise<Operation | undefined> {
  const operation = new Operation(backend.client, run);
  const cancel = `\`${operation.command('cancel')}\``;
  if (run.memo?.input !== inputDigest(order)) {
    throw new Refused(
      `${operation.toString()} is in flight on this cluster${run.type === order.type ? ', with other options' : ''}. ` +
        `Go on with it by its own command or \`${operation.command('resume')}\`, or end it: ${cancel}.`,
    );
  }
  order.stash.write();
  const stale = await staleEnvironment(backend, order.stash.request);
  await backend.queueFor('operations');
  const { state, pausing, approval, waits } = await operation.status();

  const edited = backend.local !== undefined && run.memo.edition !== editionOf(backend, order);
  const unplanned = approval === undefined && (state === 'needs-person' || state === 'paused');
  // An operation that began with no agent has no link to one that this command could repoint.
  const newAgent = agentOf(order) !== undefined && agentOf(order) !== run.memo.agent;
  if ((edited && state === 'awaiting-approval') || (unplanned && (edited || newAgent))) {
    const news = edited ? 'The inventory was edited' : 'The SSH agent changed';
    output.note(`${news} while ${operation.toString()} waited, not yet approved. Planning again.`);
    await withdraw(operation);
    return undefined;
  }
  output.note(`Going on with ${operation.toString()}, by the settings that it read then.`);
  const unread = `The inventory was edited since, and this operation does not see that. Run the command again when it is done, or end it first: ${cancel}.`;
  const warnings = [...(edited ? [unread] : []), ...(stale === undefined ? [] : [stale])];
  output.problems(warnings.map((message) => ({ severity: 'warning', message })));

  // Somebody else may have answered first, or the operation may have ended. Following it shows which.
  const steer: Operation['steer'] = (verb, message) => operation.steer(verb, message).catch(() => '');
  // The first lifts a pause and nothing more.
  if (state === 'paused' || pausing) await steer('resume');
  for (const { id } of waits.filter((wait) => !wait.confirmation)) await steer('resume', { wait: id });
  return operation;
}

/** Starts the operation, or goes on with the one that the same command started before. Refuses if another is in flight. */
export async function begin(
  backend: Backend,
  order: Order,
  output: Output,
): Promise<{ operation: Operation; attached: boolean }> {
  for (;;) {
    const running = await inFlight(backend.client, order.workflowId);
    const attached = running && (await attach(backend, order, running, output));
    if (attached !== undefined) return { operation: attached, attached: true };
    try {
      return { operation: await start(backend, order), attached: false };
    } catch (error) {
      if ((error as Error).name !== 'WorkflowExecutionAlreadyStartedError') throw error;
    }
  }
}
