import type { Drift } from '../../activities/drift.ts';
import type { Notice, PlanDigest, Sample } from '../../activities/slack/notice.ts';
import type { Plan } from '../../cluster/plan.ts';
import { grouped } from '../display/grouped.ts';
import { stillNeeded } from './approval.ts';
import { describeProblem } from './errors.ts';
import type { OperationInput, ProgressEvent } from './messages.ts';
import { type Ballot, currentState, type Ending, type OpenWait, operation, skippedHosts } from './state.ts';

// Every notice lands in the history, so each is cut to a size that does not grow with the cluster.
const LONGEST_TEXT = 3000;
const LONGEST_LINE = 1100;

function sample<T, Shown>(all: T[], most: number, show: (item: T) => Shown): Sample<Shown> {
  return { first: all.slice(0, most).map(show), total: all.length };
}

function hostsOf(items: { host?: string; hosts?: string[] }[]): Sample<string> {
  return sample([...new Set(items.flatMap(({ host, hosts }) => hosts ?? host ?? []))], 8, String);
}

function digest({ hash, path, changes, problems }: Plan): PlanDigest {
  const groups = grouped(changes, ({ action, reason, diff, restarts }) => [action, reason, diff, restarts]);
  return {
    hash,
    path,
    groups: sample(groups, 20, (group) => {
      const { action, reason, diff, restarts } = group[0];
      const [why, how] = [reason.slice(0, LONGEST_LINE), diff?.slice(0, LONGEST_LINE)];
      return { hosts: hostsOf(group), action, reason: why, diff: how, restarts };
    }),
    warnings: sample(problems, 5, (problem) => describeProblem(problem).slice(0, LONGEST_LINE)),
  };
}

function approvalOf(ballot: Ballot): string {
  const given = ballot.voters.map(({ name }) => `Approved by ${name}. `).join('');
  return ballot.summary ?? `${given}Needs ${stillNeeded(ballot)} before ${new Date(ballot.expiresAt).toISOString()}.`;
}

export function operationNotice({ inventory, by }: OperationInput, ballot: Ballot | undefined): Notice {
  const notice = {
    kind: 'operation',
    inventory: JSON.stringify(inventory ?? null).slice(0, LONGEST_LINE),
    by,
    plan: ballot && digest(ballot.plan),
    approval: ballot && approvalOf(ballot),
  } as const;
  if (ballot !== operation.ballot) return notice;
  const state = currentState();
  if (operation.stopping) return { ...notice, state };
  if (state === 'awaiting-approval') return { ...notice, state, offer: 'verdict' };
  if (operation.pausedBy === undefined) return { ...notice, state, offer: 'pause' };
  return { ...notice, state: state === 'paused' ? state : 'pausing', offer: 'resume' };
}

export function waitNotice({ answer, reason, ...wait }: OpenWait): Notice {
  const answered = answer && `${answer.choice === 'skip' ? 'Skipped' : 'Resumed'} by ${answer.by}.`;
  const closed = operation.stopping ? 'The operation has stopped.' : undefined;
  return { kind: 'wait', ...wait, reason: reason.slice(0, LONGEST_TEXT), answer: answered ?? closed };
}

/** Where each step has got to since the event numbered `after`. */
export function progressNotice(after: number): Notice | undefined {
  const events = operation.events.filter(({ sequence }) => sequence > after);
  const latest = new Map<string, ProgressEvent>();
  for (const event of events) {
    if (event.step !== 'slack' && event.step !== 'approval') latest.set(`${event.host}\n${event.step}`, event);
  }
  if (latest.size === 0) return undefined;
  const lines = sample(
    grouped(latest.values(), ({ step, state, detail }) => [step, state, detail]),
    30,
    (group) => ({
      step: group[0].step,
      state: group[0].state,
      detail: group[0].detail?.slice(0, 300),
      hosts: hostsOf(group),
    }),
  );
  return { kind: 'progress', lines, missed: (events[0]?.sequence ?? 0) - after - 1 };
}

export function outcomeNotice({ state, error }: Ending): Notice {
  return { kind: 'outcome', state, error: error?.slice(0, LONGEST_TEXT), skipped: sample(skippedHosts(), 20, String) };
}

export function driftNotice(inventory: string, { drift, obstacles }: Drift): Notice {
  const { groups } = digest({ hash: '', changes: drift, problems: [] });
  return { kind: 'drift', inventory, groups, obstacles: sample(obstacles, 10, (one) => one.slice(0, LONGEST_LINE)) };
}
