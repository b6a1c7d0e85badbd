import { secondsInPeriod } from '../../cluster/durations.ts';
import { Refused } from '../../cluster/problem.ts';
import { slackSettings } from '../slack/settings.ts';

/** The worker's rules for approval, as a workflow sees them. It holds no secret. */
export interface Policy {
  /** Empty where anyone who can reach the workflow may approve. */
  approvers: string[];
  required: number;
  ttlSeconds: number;
  /** The workflow types whose `autoApprove` is honoured. */
  autoApprove: 'all' | string[];
  slack: boolean;
}

export interface Approver {
  name: string;
  slackId?: string;
}

/** Someone whose verdict counts. Two with the same name, or the same credential, are one person. */
export interface Voter {
  name: string;
  credential: string;
}

const SLACK_ID = /^[UW][A-Z0-9]{2,}$/;
const LONGEST_TTL = 365 * 86_400;

const SETTINGS = ['APPROVERS', 'APPROVER_KEYS', 'APPROVALS_REQUIRED', 'APPROVAL_TTL', 'AUTO_APPROVE'].map(
  (name) => `KEELSON_${name}`,
);

/** Every default is the open one, so a misspelt name would let anyone approve. */
function refuseUnknownSettings(env: NodeJS.ProcessEnv): void {
  const unknown = Object.keys(env).find((name) => /^KEELSON_\w*APPROV/.test(name) && !SETTINGS.includes(name));
  if (unknown !== undefined) throw new Refused(`${unknown} is no setting. Those for approval: ${SETTINGS.join(', ')}.`);
}

function words(text = ''): string[] {
  return text.split(/[\s,]+/).filter(Boolean);
}

export function approversIn(env: NodeJS.ProcessEnv): Approver[] {
  const approvers = words(env.KEELSON_APPROVERS).map((entry): Approver => {
    const [, name, slackId] = /^(\w[\w.@+-]*)(?:=(.*))?$/.exec(entry) ?? [];
    if (name === undefined || (slackId !== undefined && !SLACK_ID.test(slackId))) {
      throw new Refused(`KEELSON_APPROVERS: "${entry}" is not NAME or NAME=SLACK_MEMBER_ID, such as ops=U012AB3CD.`);
    }
    return { name, slackId: slackId ?? (SLACK_ID.test(name) ? name : undefined) };
  });
  const seen = new Set<string>();
  for (const label of approvers.flatMap(({ name, slackId = name }) => [...new Set([name, slackId])])) {
    if (seen.has(label)) throw new Refused(`KEELSON_APPROVERS names ${label} twice. List each person once.`);
    seen.add(label);
  }
  return approvers;
}

function required(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Refused(`KEELSON_APPROVALS_REQUIRED is "${text}". Set it to 1 or more.`);
  return Number(text);
}

function ttlSeconds(text: string): number {
  const seconds = secondsInPeriod(text) ?? 0;
  if (seconds > 0 && seconds <= LONGEST_TTL) return seconds;
  throw new Refused(
    `KEELSON_APPROVAL_TTL is "${text}". Give a time with its unit, such as 30m, 12h or 7d, up to 365d.`,
  );
}

function autoApprove(types: string[]): Policy['autoApprove'] {
  if (types.join() === 'all') return 'all';
  if (types.join() === 'none') return [];
  const odd = types.find((type) => !/^[a-z]+[A-Z]\w*$/.test(type));
  if (odd === undefined) return types;
  throw new Refused(`KEELSON_AUTO_APPROVE holds "${odd}". Give all, none, or workflow types such as scaleCluster.`);
}

export function policyIn(env: NodeJS.ProcessEnv): Policy {
  refuseUnknownSettings(env);
  const approvers = approversIn(env);
  const needed = required(env.KEELSON_APPROVALS_REQUIRED?.trim() || '1');
  const hasKeys = Boolean(env.KEELSON_APPROVER_KEYS);
  const slack = slackSettings(env) !== undefined;
  if (approvers.length === 0 && hasKeys) {
    throw new Refused('KEELSON_APPROVER_KEYS is set, but KEELSON_APPROVERS names nobody. Name who may approve.');
  }
  const able = approvers.filter(({ slackId }) => hasKeys || (slack && slackId !== undefined)).length;
  if (approvers.length > 0 && able < needed) {
    throw new Refused(
      `A plan needs ${needed} of KEELSON_APPROVERS, but only ${able} can prove who they are. ` +
        'Name more, set KEELSON_APPROVER_KEYS, or set up Slack and give their member ids.',
    );
  }
  const open = approvers.length === 0 && needed === 1;
  return {
    approvers: approvers.map(({ name }) => name),
    required: needed,
    ttlSeconds: ttlSeconds(env.KEELSON_APPROVAL_TTL?.trim() || '7d'),
    autoApprove: autoApprove(words(env.KEELSON_AUTO_APPROVE?.trim() || (open ? 'all' : 'none'))),
    slack,
  };
}
