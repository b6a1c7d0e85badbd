import { setTimeout as sleep } from 'node:timers/promises';
import { unfolded } from '../../cluster/folded-changes.ts';
import type { Plan } from '../../cluster/plan.ts';
import { Refused } from '../../cluster/problem.ts';
import type { OperationResult, OperationStatus } from '../../workflows/operation/messages.ts';
import { EXIT, Interrupted, type ExitCode } from '../exit.ts';
import { Failed, withCause } from '../failure.ts';
import type { Output } from '../terminal/output.ts';
import { planLines } from '../terminal/plan-view.ts';
import { Progress } from '../terminal/progress.ts';
import { hasTerminal } from '../terminal/prompt.ts';
import { coloured, count, someOf } from '../terminal/text.ts';
import type { Operation } from './handle.ts';
import type { LateYes } from './late-yes.ts';
import { questionIn, type Question, type Reply } from './questions.ts';

export const POLL_MS = 500;
const QUERY_TIMEOUT_MS = 15_000;
const LAST_QUERY_TIMEOUT_MS = 3000;

export interface Following {
  /** Settles at Ctrl-C. */
  interrupted: Promise<'interrupted'>;
  /** Rejects when the embedded server dies. */
  lost: Promise<never>;
  /** This command has `--yes`, and the one that started the operation may have had none. */
  lateYes?: LateYes;
}

type Outcome = { result: OperationResult } | { error: unknown } | { waiting: OperationStatus; question: Question };

/** Shows one operation and puts its questions, until it ends or needs a person who is not there. */
class Follower {
  private readonly progress: Progress;
  private shownPlan?: string;
  private silent = false;
  private stopped = false;
  /** The question that was last put. While `prompt` is set, it is on the screen. */
  private asked?: string;
  private prompt?: AbortController;
  private settle!: (outcome: Outcome) => void;
  readonly outcome = new Promise<Outcome>((resolve) => (this.settle = resolve));

  constructor(
    private readonly operation: Operation,
    private readonly output: Output,
  ) {
    this.progress = new Progress(output, operation.startTime.getTime());
  }

  async poll(lateYes?: LateYes): Promise<void> {
    while (!this.stopped) {
      const status = await this.operation.status(QUERY_TIMEOUT_MS).then(
        (own) => (this.progress.live ? this.operation.withSlices(own) : own),
        (error: unknown) => error as Error,
      );
      if (this.stopped) return;
      if (status instanceof Error) {
        if (!this.silent)
          this.say(`No status from the operation (${withCause(status)}). Is a worker running? Still waiting.`);
      } else if (!(await lateYes?.(status))) this.show(status);
      this.silent = status instanceof Error;
      await sleep(POLL_MS);
    }
  }

  stop(): void {
    this.stopped = true;
    this.prompt?.abort();
    this.progress.erase();
  }

  private say(text: string): void {
    this.progress.erase();
    this.output.note(text);
  }

  private showPlan(plan: Plan | undefined): void {
    if (plan === undefined || plan.hash === this.shownPlan) return;
    // Errors come with the refusal that follows, and with them an empty plan does not mean that all is well.
    const warnings = plan.problems.filter(({ severity }) => severity === 'warning');
    if (warnings.length < plan.problems.length) return;
    // Not before now: the hash leaves problems out, so the plan keeps it when they are mended.
    this.shownPlan = plan.hash;
    this.progress.erase();
    this.output.problems(warnings);
    this.output.print(planLines(plan));
  }

  private show(status: OperationStatus): void {
    const question = questionIn(this.operation, status);
    if (question?.key !== this.asked) this.prompt?.abort();
    else if (this.prompt !== undefined) return;
    this.prompt = undefined;
    this.showPlan(status.plan);
    this.progress.log(status);

    const isNew = question !== undefined && question.key !== this.asked;
    this.asked = question?.key;
    if (question === undefined || (!isNew && hasTerminal())) return this.progress.draw(status);
    if (!hasTerminal()) return this.settle({ waiting: status, question });

    this.progress.erase();
    this.output.print(question.reasons);
    if (question.ask === undefined) return;
    const prompt = (this.prompt = new AbortController());
    question
      .ask(prompt.signal)
      .then(async (replies) => {
        if (prompt.signal.aborted) return;
        if (replies === undefined) return this.settle({ waiting: status, question });
        await this.send(replies);
        if (this.prompt === prompt) this.prompt = undefined;
      })
      .catch((error: unknown) => this.settle({ error }));
  }

  private async send(replies: Reply[]): Promise<void> {
    for (const { verb, message } of replies) {
      await this.operation.steer(verb, message).catch((error: unknown) => {
        if (!(error instanceof Refused)) throw error;
        if (!this.stopped) this.say(error.message);
      });
    }
  }

  /** What happened between the last poll and the end. */
  async catchUp(plan?: Plan): Promise<void> {
    const idle = plan?.changes.length === 0;
    const status = idle ? undefined : await this.operation.status(LAST_QUERY_TIMEOUT_MS).catch(() => undefined);
    this.showPlan(plan ?? status?.plan);
    if (status === undefined) return;
    this.progress.log(status);
    if (Object.keys(status.hosts).length > 0) this.progress.draw(status);
  }
}

export function reportDone(operation: Operation, result: OperationResult, output: Output): ExitCode {
  const { plan, skipped, summary } = result;
  if (skipped.length > 0) output.print(coloured('yellow', `Skipped, and so not up to date: ${someOf(skipped, 20)}.`));
  const done = `Done: ${operation.type}, with a plan of ${count(unfolded(plan.changes).length, 'change')}.`;
  output.print(summary ?? coloured('green', done));
  output.value({ workflowId: operation.workflowId, state: 'done', ...result });
  return EXIT.done;
}

function reportWaiting(operation: Operation, status: OperationStatus, question: Question, output: Output): ExitCode {
  const { state, plan, approval, waits } = status;
  output.print([...question.reasons, 'To go on, one of:', ...question.howToGoOn.map((command) => `  ${command}`)]);
  output.value({ workflowId: operation.workflowId, state, plan, approval, waits });
  return EXIT.waiting;
}

/** Throws `Interrupted` at Ctrl-C, and `Refused` or an error if the operation ends that way. */
export async function follow(operation: Operation, output: Output, following: Following): Promise<ExitCode> {
  const follower = new Follower(operation, output);
  const ended = operation.result().then(
    (result) => ({ result }),
    (failure: unknown) => ({ failure }),
  );
  const polling = follower.poll(following.lateYes).then(() => follower.outcome);
  const outcome = await Promise.race([following.lost, following.interrupted, ended, follower.outcome, polling]).finally(
    () => follower.stop(),
  );
  if (outcome === 'interrupted') throw new Interrupted();
  if ('error' in outcome) throw outcome.error;
  if ('waiting' in outcome) return reportWaiting(operation, outcome.waiting, outcome.question, output);

  if ('result' in outcome) {
    await follower.catchUp(outcome.result.summary ? undefined : outcome.result.plan);
    return reportDone(operation, outcome.result, output);
  }
  const { failure } = outcome;
  if (!(failure instanceof Refused || failure instanceof Failed)) {
    throw new Error('Lost touch with the Temporal server. Run the same command again to go on.', { cause: failure });
  }
  await follower.catchUp();
  throw failure;
}
