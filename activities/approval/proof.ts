import { createHmac, timingSafeEqual } from 'node:crypto';
import { Refused } from '../../cluster/problem.ts';
import { slackSettings } from '../slack/settings.ts';
import { approversIn, type Voter } from './policy.ts';
import { verifySignature } from './ssh-signature.ts';

/** What a proof vouches for. It is worth nothing for another run, plan or choice, so a history may hold it. */
export interface Claim {
  runId: string;
  planHash: string;
  choice: 'approve' | 'reject';
}

const SLACK_PROOF = /^slack:(\w+):[0-9a-f]{64}$/;

/** The text that gets signed. */
export function statement({ choice, runId, planHash }: Claim): string {
  return `${choice} ${runId} ${planHash}\n`;
}

/** The listener's word that Slack named this member. Its key is the bot token, which listener and workers both hold. */
export function slackProof(botToken: string, slackId: string, claim: Claim): string {
  const mac = createHmac('sha256', botToken).update(`keelson ${slackId} ${statement(claim)}`);
  return `slack:${slackId}:${mac.digest('hex')}`;
}

export async function verifyProof(env: NodeJS.ProcessEnv, claim: Claim, by: string, proof: string): Promise<Voter> {
  const approvers = approversIn(env);
  const slackId = SLACK_PROOF.exec(proof)?.[1];
  const approver = approvers.find((each) => (slackId === undefined ? each.name === by : each.slackId === slackId));
  if (!approver) {
    throw new Refused(
      `${slackId ?? by} is not an approver. Those are: ${approvers.map(({ name }) => name).join(', ')}.`,
    );
  }
  if (slackId !== undefined) {
    const token = slackSettings(env)?.botToken;
    if (!token || !timingSafeEqual(Buffer.from(proof), Buffer.from(slackProof(token, slackId, claim)))) {
      throw new Refused('The proof from Slack does not hold. The listener and the workers need the same bot token.');
    }
    return { name: approver.name, credential: slackId };
  }
  const keys = env.KEELSON_APPROVER_KEYS;
  if (!keys) throw new Refused('The worker cannot check signatures: set KEELSON_APPROVER_KEYS there.');
  return { name: approver.name, credential: await verifySignature(keys, approver.name, statement(claim), proof) };
}
