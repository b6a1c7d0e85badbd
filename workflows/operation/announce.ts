import { ActivityCancellationType, CancellationScope, condition, proxyActivities } from '@temporalio/workflow';
import type { OperationActivities } from '../../activities/approval/index.ts';
import type { Notice, Placement, Posted } from '../../activities/slack/notice.ts';
import { causeOf, failureType } from './errors.ts';
import type { OperationInput } from './messages.ts';
import { operationNotice, outcomeNotice, progressNotice, waitNotice } from './notices.ts';
import { type Ballot, currentState, lastSequence, type OpenWait, openWaits, operation, record } from './state.ts';
import { workerPolicy } from './worker.ts';

const LAST_WORDS = '10s';
const MOST_QUESTIONS = 5;

// Not local activities: a slow one would hold up the workflow's task, and with it the rollout.
const options = { startToCloseTimeout: '20s', cancellationType: ActivityCancellationType.TRY_CANCEL } as const;
const briefly = proxyActivities<OperationActivities>({
  ...options,
  retry: { maximumAttempts: 2, initialInterval: '200ms' },
});
const patiently = proxyActivities<OperationActivities>({ ...options, retry: { maximumInterval: '1m' } });

interface Shown {
  posted: Posted;
  content: string;
}

/** The message that heads the thread. Each plan gets its own, so that nobody approves text that changed under them. */
let head: (Shown & { ballot?: Ballot }) | undefined;
const questions = new Map<OpenWait, Shown>();
let speaking = false;
let reported = 0;
let trouble: string | undefined;
let retrying: CancellationScope | undefined;

/** Keeps Slack up to date beside the runbook. Call what it returns once the operation has its ending. */
export function announce(input: OperationInput): () => Promise<void> {
  const scope = new CancellationScope();
  let finished = false;
  void scope
    .run(() => follow(input))
    .catch(complain)
    .finally(() => (finished = true));
  return async () => {
    retrying?.cancel();
    // With no Slack it finishes at once, and this spares the history a timer.
    await condition(() => finished || speaking);
    if (!finished) await condition(() => finished, LAST_WORDS);
    scope.cancel();
  };
}

async function follow(input: OperationInput): Promise<void> {
  const hasNews = (): boolean => operation.ballot !== undefined || operation.waits.size > 0;
  await condition(() => hasNews() || operation.ending !== undefined);
  const unseen = input?.scheduled === true && operation.ending?.state !== 'done';
  // A policy that cannot be read is for `approval` to report.
  const policy = hasNews() || unseen ? await workerPolicy().catch(() => undefined) : undefined;
  if (!policy?.slack) return;
  speaking = true;
  reported = lastSequence();
  let began: number | undefined;
  let progressDue = 0;
  for (;;) {
    const { ending } = operation;
    const seen = outline();
    await showOperation(input);
    await showQuestions();
    if (ending || Date.now() >= progressDue) {
      await showProgress();
      if (operation.ballot?.outcome) began ??= Date.now();
      // Ever rarer, so that neither the thread nor the history of a long rollout gets out of hand.
      progressDue = Date.now() + Math.min(Math.max(10_000, (Date.now() - (began ?? Date.now())) / 20), 300_000);
    }
    if (ending) return void (await send(outcomeNotice(ending), { thread: head?.posted }));
    await condition(() => outline() !== seen || lastSequence() > reported);
    const early = progressDue - Date.now();
    if (outline() === seen && early > 0) await condition(() => outline() !== seen, early);
  }
}

/** Changes when there is something to say that should not wait for the next batch of progress. */
function outline(): string {
  const { ballot, pausedBy } = operation;
  const waits = openWaits().map(({ id }) => id);
  return JSON.stringify([currentState(), pausedBy, ballot?.plan.hash, ballot?.outcome, ballot?.voters.length, waits]);
}

async function showOperation(input: OperationInput): Promise<void> {
  const { ballot } = operation;
  if (head) await refresh(head, operationNotice(input, head.ballot));
  if (head && head.ballot === ballot) return;
  const shown = await show(operationNotice(input, ballot), {});
  head = shown && { ...shown, ballot };
}

async function showQuestions(): Promise<void> {
  for (const [wait, shown] of questions) {
    if (!wait.answer && !operation.stopping) continue;
    await refresh(shown, waitNotice(wait));
    questions.delete(wait);
  }
  for (const wait of openWaits()) {
    if (!head || questions.size >= MOST_QUESTIONS) return;
    if (questions.has(wait) || wait.answer || operation.stopping) continue;
    const shown = await show(waitNotice(wait), { thread: head.posted });
    if (!shown) return;
    questions.set(wait, shown);
  }
}

async function showProgress(): Promise<void> {
  const notice = progressNotice(reported);
  reported = lastSequence();
  if (head && notice) await send(notice, { thread: head.posted });
}

async function show(notice: Notice, place: Placement): Promise<Shown | undefined> {
  const posted = await send(notice, place);
  return posted && { posted, content: JSON.stringify(notice) };
}

async function refresh(shown: Shown, notice: Notice): Promise<void> {
  if (JSON.stringify(notice) !== shown.content) Object.assign(shown, await show(notice, { replace: shown.posted }));
}

/** Gives nothing for a message that Slack will not take. Throws if Slack is still down when the operation has ended. */
async function send(notice: Notice, place: Placement): Promise<Posted | undefined> {
  try {
    const posted = await briefly.postToSlack(notice, place);
    trouble = undefined;
    return posted;
  } catch (error) {
    complain(error);
    if (failureType(error) === 'Refused') return undefined;
    if (operation.ending) throw error;
  }
  retrying = new CancellationScope();
  return retrying.run(() => patiently.postToSlack(notice, place)).catch(() => undefined);
}

function complain(error: unknown): void {
  const cause = causeOf(error);
  if (cause === trouble || operation.ending) return;
  trouble = cause;
  record(undefined, 'slack', 'skipped', `${cause} The operation goes on, and the CLI can still steer it.`);
}
