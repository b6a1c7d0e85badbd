/** An operation's plan and progress, as the Markdown that Temporal's UI shows under "Current details". */
import type { Plan } from '../../cluster/plan.ts';
import type { OperationState, OperationStatus, ProgressEvent } from '../operation/messages.ts';
import { grouped } from './grouped.ts';
import { literal, stepSummary } from './summaries.ts';

const MOST_ROWS = 30;
const MOST_NAMES = 8;
const LONGEST_CELL = 300;
const LONGEST_REASON = 1500;
/** The UI leaves no room between a table's columns. Markdown trims plain spaces, but not an em space. */
const GUTTER = '\u2003';

const STATES: Record<OperationState, string> = {
  planning: 'Reading the hosts and planning',
  'awaiting-approval': 'Waiting for approval',
  running: 'Running',
  paused: 'Paused',
  'needs-person': 'Waiting for a person',
  cancelling: 'Cancelling',
  done: 'Done',
  failed: 'Failed',
  refused: 'Refused',
  cancelled: 'Cancelled',
};

/** What needs attention comes first, since a table is cut short. */
const URGENCY: ProgressEvent['state'][] = ['waiting', 'failed', 'started', 'skipped', 'done'];

function cut(text: string, longest: number): string {
  return literal(text.length > longest ? `${text.slice(0, longest)}…` : text);
}

function some(names: string[]): string {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cut(cell, LONGEST_CELL)).join(`${GUTTER}| `)} |`;
  const rest = rows.length > MOST_ROWS ? ['', `And ${rows.length - MOST_ROWS} more.`] : [];
  return [line(head), `|${' :-- |'.repeat(head.length)}`, ...rows.slice(0, MOST_ROWS).map(line), ...rest].join('\n');
}

function planSection({ hash, changes, path, problems }: Plan): string[] {
  if (changes.length === 0) return ['### Plan', 'Nothing to change.'];
  const groups = grouped(changes, ({ action, reason }) => [action, reason]);
  const rows = groups.map((group) => [
    some(group.flatMap(({ host, hosts }) => hosts ?? host)),
    group[0].action,
    group[0].reason,
  ]);
  return [
    `### Plan ${literal(hash)}`,
    ...(path && path.length > 1 ? [`Kubernetes ${literal(path.join(' → '))}`] : []),
    table(['Hosts', 'Action', 'Why'], rows),
    ...problems.slice(0, 5).map(({ message }) => `Note: ${cut(message, LONGEST_CELL)}`),
  ];
}

function progressSection({ hosts, events }: OperationStatus): string[] {
  const latest = Object.values(hosts).sort((a, b) => URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state));
  const own = events.findLast(({ host, step }) => host === undefined && step !== 'slack');
  const rows = [...(own ? [own] : []), ...latest].map(({ host = '(cluster)', step, state, time }) => [
    host,
    step,
    state === 'started' ? 'running' : state,
    time.slice(0, 19).replace('T', ' '),
  ]);
  return rows.length === 0 ? [] : ['### Progress', table(['Host', 'Latest step', 'State', 'Since (UTC)'], rows)];
}

function approvalLine({ state, approval, plan }: OperationStatus, workflowId: string): string[] {
  if (approval === undefined) return [];
  const given = approval.approvedBy.length > 0 ? [`Approved by ${literal(approval.approvedBy.join(' and '))}.`] : [];
  if (state !== 'awaiting-approval') return given;
  const needs = `Plan ${plan?.hash} needs ${approval.needed - approval.approvedBy.length} more before ${approval.expiresAt}`;
  return [...given, `${needs}: \`keelson approve --workflow-id ${workflowId.replace(/[`\s]/g, '?')}\``];
}

export function detailsOf(status: OperationStatus, running: string[], workflowId: string): string {
  const { state, pausing, waits, plan, error } = status;
  const doing = running.length > 0 ? `: ${literal(some(running))}` : '';
  return [
    `**${pausing ? 'Pausing' : STATES[state]}**${state === 'planning' ? '' : doing}`,
    ...(error ? [cut(error, LONGEST_REASON)] : []),
    ...waits.slice(0, 5).map(({ host, step, reason, canSkip }) => {
      const choices = `Answer with resume${canSkip ? ', skip' : ''} or cancel.`;
      return `> **${literal(stepSummary(step, host))}**: ${cut(reason, LONGEST_REASON)} ${choices}`;
    }),
    ...approvalLine(status, workflowId),
    ...progressSection(status),
    ...(plan ? planSection(plan) : []),
  ].join('\n\n');
}
