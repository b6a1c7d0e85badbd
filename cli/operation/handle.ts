import { userInfo } from 'node:os';
import type { Client, WorkflowExecutionInfo, WorkflowHandle } from '@temporalio/client';
import { hasDeployment } from '../../workers/pollers.ts';
import type {
  News,
  OperationResult,
  OperationStatus,
  Steering,
  updates,
  Verdict,
} from '../../workflows/operation/messages.ts';
import { unwrap } from '../failure.ts';
import { withNews } from './news.ts';

const ANSWER_TIMEOUT_MS = 30_000;
const SLICE_TIMEOUT_MS = 2000;
const WAKE_AFTER_MS = 2000;

export type Verb = keyof typeof updates;

/** For the record only: a policy that names approvers asks for proof. */
export function whoAmI(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

/** One changing operation on the server. */
export class Operation {
  readonly workflowId: string;
  readonly runId: string;
  readonly type: string;
  readonly startTime: Date;
  private readonly handle: WorkflowHandle;
  private known?: News;

  constructor(
    private readonly client: Client,
    run: Pick<WorkflowExecutionInfo, 'workflowId' | 'runId' | 'type' | 'startTime'>,
  ) {
    ({ workflowId: this.workflowId, runId: this.runId, type: this.type, startTime: this.startTime } = run);
    // Queries and updates name no run, so that they follow the workflow when it continues as new.
    this.handle = client.workflow.getHandle(run.workflowId);
  }

  toString(): string {
    return `${this.type} (workflow ${this.workflowId}, started ${this.startTime.toISOString()})`;
  }

  /** What to type to steer this operation. */
  command(verb: string): string {
    const id = /^[\w./:@-]+$/.test(this.workflowId) ? this.workflowId : `'${this.workflowId.replaceAll("'", "'\\''")}'`;
    return `keelson ${verb} --workflow-id ${id}`;
  }

  async status(timeoutMs = ANSWER_TIMEOUT_MS): Promise<OperationStatus> {
    const answered = new AbortController();
    const wake = (): void => void this.client.withAbortSignal(answered.signal, () => this.wake()).catch(() => {});
    const silence = setTimeout(wake, WAKE_AFTER_MS);
    try {
      const { known } = this;
      const ask = (): Promise<News> => this.handle.query('status', known?.heard ?? {});
      return (this.known = withNews(known, await this.client.withDeadline(Date.now() + timeoutMs, ask)));
    } finally {
      clearTimeout(silence);
      answered.abort();
    }
  }

  /** Slices tell the operation of their progress only now and then, so each is asked where its hosts have got to. */
  async withSlices(status: OperationStatus): Promise<OperationStatus> {
    const ask = (id: string): Promise<OperationStatus> =>
      this.client.withDeadline(Date.now() + SLICE_TIMEOUT_MS, () => this.client.workflow.getHandle(id).query('status'));
    const answers = await Promise.allSettled((status.slices ?? []).map(ask));
    const fresher = answers.flatMap((answer) =>
      answer.status === 'fulfilled' ? Object.entries(answer.value.hosts) : [],
    );
    return { ...status, hosts: { ...status.hosts, ...Object.fromEntries(fresher) } };
  }

  /** A query wakes no serverless worker. An update does, even one that the workflow does not know, and so refuses. */
  private async wake(): Promise<void> {
    const { taskQueue } = await this.handle.describe();
    if (await hasDeployment(this.client, taskQueue)) await this.handle.executeUpdate('wake');
  }

  /** Answers with a sentence, or throws `Refused` with the reason why not. */
  async steer(verb: Verb, message: Steering | Partial<Verdict> = {}): Promise<string> {
    const send = (): Promise<string> => this.handle.executeUpdate(verb, { args: [{ by: whoAmI(), ...message }] });
    return this.client.withDeadline(Date.now() + ANSWER_TIMEOUT_MS, send).catch((error: unknown) => {
      throw unwrap(error);
    });
  }

  /** Unlike an update, a signal is kept by the server while no worker answers. */
  async signal(verb: Verb): Promise<void> {
    await this.handle.signal(verb, { by: whoAmI() });
  }

  async result(): Promise<OperationResult> {
    const run = this.client.workflow.getHandle(this.workflowId, this.runId);
    return (await run.result().catch((error: unknown) => {
      throw unwrap(error);
    })) as OperationResult;
  }
}
