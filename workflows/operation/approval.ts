import { condition, workflowInfo } from '@temporalio/workflow';
import type { Voter } from '../../activities/approval/policy.ts';
import type { Plan } from '../../cluster/plan.ts';
import { causeOf, refuse } from './errors.ts';
import { measure } from './measures.ts';
import type { Verdict } from './messages.ts';
import { allowsAuto, type Ballot, openBallot, operation, record, showPlan } from './state.ts';
import { ANONYMOUS, type Effect, pauseNote, requireGoing } from './steering.ts';
import { cutShort } from './steps.ts';
import { verifyVerdict, workerPolicy } from './worker.ts';

type Choice = 'approve' | 'reject';

const MOST_EARLY_VERDICTS = 100;
const early: { choice: Choice; verdict: Partial<Verdict> }[] = [];

/** Returns once the plan is approved as the worker's policy demands. Refuses if it is rejected or time runs out. */
export async function approval(
  plan: Plan,
  options: { auto: boolean; by?: string },
): Promise<{ approvedBy: string[]; waited: boolean }> {
  const standing = operation.ballot;
  if (standing?.outcome === 'approved' && standing.plan.hash === plan.hash) {
    return { approvedBy: names(standing), waited: false };
  }
  operation.planning = true;
  const policy = await workerPolicy();
  if (operation.stopping) cutShort();
  showPlan(plan);
  const ballot: Ballot = { plan, policy, expiresAt: Date.now() + policy.ttlSeconds * 1000, voters: [] };
  operation.ballot = ballot;
  await countEarlyVerdicts();
  if (options.auto && openBallot() && allowsAuto(policy)) {
    const name = options.by ?? 'autoApprove';
    ballot.voters.push({ name, credential: name });
    close(ballot, 'approved', `Approved in advance by ${name}.`);
  }

  const waited = openBallot() !== undefined;
  if (waited) {
    const notes = [
      standing && 'The plan has changed since it was approved.',
      options.auto && "The worker's policy does not let this operation approve itself.",
      `Plan ${plan.hash} needs ${stillNeeded(ballot)}.`,
    ];
    record(undefined, 'approval', 'waiting', notes.filter(Boolean).join(' '));
    measure({ of: 'wait', reason: 'approval' });
    await condition(() => !openBallot(), Math.max(1, ballot.expiresAt - Date.now()));
  }
  if (operation.stopping) {
    close(ballot, 'withdrawn', 'Cancelled before it was approved.');
    cutShort();
  }
  close(ballot, 'expired', `The request for approval expired at ${expiry(ballot)}. Start the operation again.`);
  if (ballot.outcome !== 'approved') refuse(ballot.summary ?? 'The plan was not approved.');
  return { approvedBy: names(ballot), waited };
}

/** Keeps a signal that has come before the first plan, and says whether it did. */
export function holdForPlan(choice: Choice, verdict: Partial<Verdict>): boolean {
  if (operation.ballot || early.length >= MOST_EARLY_VERDICTS) return false;
  early.push({ choice, verdict });
  return true;
}

async function countEarlyVerdicts(): Promise<void> {
  // Rejections first, so that an approval beside one cannot win by having come sooner.
  const held = early.splice(0).sort((a, b) => Number(b.choice === 'reject') - Number(a.choice === 'reject'));
  for (const { choice, verdict } of held) {
    try {
      await vote(choice, verdict)();
    } catch (error) {
      recordIgnored(choice, error);
    }
  }
}

export function recordIgnored(message: string, error: unknown): void {
  record(undefined, message, 'skipped', `Ignored: ${causeOf(error)}`);
}

export function vote(choice: Choice, verdict: Partial<Verdict>): Effect {
  const ballot = ballotFor(choice, verdict.planHash);
  const { by = ANONYMOUS, proof, reason } = verdict;
  const { approvers } = ballot.policy;
  if (approvers.length > 0 && proof === undefined) {
    refuse(
      `Only ${approvers.join(', ')} may ${choice}, from Slack or with a signature (keelson ${choice} --sign-with KEY).` +
        (choice === 'reject' ? ' Anyone may cancel.' : ''),
    );
  }
  return async () => {
    const planHash = ballot.plan.hash;
    const voter: Voter =
      approvers.length > 0 && proof !== undefined
        ? await verifyVerdict({ runId: workflowInfo().runId, planHash, choice }, by, proof)
        : { name: by, credential: by.toLowerCase() };
    // The ballot may have closed while the proof was checked.
    ballotFor(choice, planHash);
    if (choice === 'approve') return count(ballot, voter) + pauseNote();
    return close(ballot, 'rejected', `The plan was rejected by ${voter.name}${reason ? `: ${reason}` : '.'}`);
  };
}

function ballotFor(choice: Choice, planHash: string | undefined): Ballot {
  requireGoing();
  const { ballot } = operation;
  if (!ballot) refuse('There is no plan to decide on yet.');
  const { hash } = ballot.plan;
  if (planHash === undefined && choice === 'approve') refuse(`An approval must name the plan: planHash is ${hash}.`);
  if ((planHash ?? hash) !== hash) refuse(`Plan ${planHash} is not the current plan, which is ${hash}.`);
  if (ballot.outcome) refuse(`That is already decided. ${ballot.summary}`);
  if (Date.now() >= ballot.expiresAt) refuse(`The request for approval expired at ${expiry(ballot)}.`);
  return ballot;
}

function count(ballot: Ballot, voter: Voter): string {
  const twin = ballot.voters.find(({ name, credential }) => name === voter.name || credential === voter.credential);
  if (twin) refuse(`${twin.name} has already approved. The plan needs ${stillNeeded(ballot)}.`);
  ballot.voters.push(voter);
  if (ballot.voters.length >= ballot.policy.required) {
    return close(ballot, 'approved', `Approved by ${names(ballot).join(' and ')}.`);
  }
  const summary = `Approved by ${voter.name}. The plan needs ${stillNeeded(ballot)}.`;
  record(undefined, 'approval', 'waiting', summary);
  return summary;
}

/** The first outcome stands. */
function close(ballot: Ballot, outcome: Ballot['outcome'], summary: string): string {
  if (!ballot.outcome) {
    Object.assign(ballot, { outcome, summary });
    record(undefined, 'approval', outcome === 'approved' ? 'done' : 'failed', summary);
  }
  return summary;
}

export function stillNeeded(ballot: Ballot): string {
  const missing = ballot.policy.required - ballot.voters.length;
  const others = ballot.policy.approvers.filter((name) => !names(ballot).includes(name));
  const amount = `${missing}${ballot.voters.length > 0 ? ' more' : ''} approval${missing === 1 ? '' : 's'}`;
  return others.length > 0 ? `${amount} (from ${others.join(', ')})` : amount;
}

function names({ voters }: Ballot): string[] {
  return voters.map(({ name }) => name);
}

function expiry({ expiresAt }: Ballot): string {
  return new Date(expiresAt).toISOString();
}
