import { groupBy } from '../../cluster/group-by.ts';
import type { Plan } from '../../cluster/plan.ts';
import { someOf } from '../../cluster/some-of.ts';
import type { OperationStatus, Steering, Verdict } from '../../workflows/operation/messages.ts';
import { choose, confirm } from '../terminal/prompt.ts';
import { coloured, indent, type Line } from '../terminal/text.ts';
import type { Operation, Verb } from './handle.ts';

export interface Reply {
  verb: Verb;
  message: Steering | Partial<Verdict>;
}

/** Something that an operation needs a person for. */
export interface Question {
  /** The same for as long as the question stands. */
  key: string;
  reasons: Line[];
  /** What to type where there is no terminal to ask on. */
  howToGoOn: string[];
  /** Absent when an answer from this terminal would not count. Undefined at the end of input. */
  ask?(signal: AbortSignal): Promise<Reply[] | undefined>;
}

function approvalQuestion(operation: Operation, plan: Plan, approval: OperationStatus['approval']): Question {
  const { hash: planHash, confirmation } = plan;
  const approvers = approval?.approvers;
  const from = approvers === undefined ? '' : ` from ${approvers.join(', ')}`;
  const proof = approvers === undefined ? '' : ' --by NAME --sign-with KEY';
  const question = {
    key: `plan ${planHash}`,
    reasons: [
      coloured('yellow', `The plan waits for approval${from}${approval ? ` until ${approval.expiresAt}` : ''}.`),
    ],
    howToGoOn: [`${operation.command('approve')} --plan-hash ${planHash}${proof}`, operation.command('reject') + proof],
  };
  if (approvers !== undefined) return question;
  return {
    ...question,
    async ask(signal) {
      const answer = await (confirmation === undefined
        ? choose('Carry out this plan?', ['yes', 'no'], signal)
        : confirm("This cannot be undone. Type the cluster's name", confirmation, signal));
      return answer && [{ verb: answer === 'yes' ? 'approve' : 'reject', message: { planHash } }];
    },
  };
}

function waitQuestion(operation: Operation, { waits }: OperationStatus): Question {
  const verbs: Verb[] = waits.every(({ canSkip }) => canSkip) ? ['resume', 'skip', 'cancel'] : ['resume', 'cancel'];
  const reasons = groupBy(waits, ({ step, reason }) => `${step}\n${reason}`).flatMap((alike) => [
    coloured('yellow', `${someOf(alike.map(({ host }) => host ?? 'cluster'))}: "${alike[0].step}" needs a person:`),
    indent(alike[0].reason, 2),
  ]);
  return {
    key: `waits ${waits.map(({ id }) => id).join()}`,
    reasons,
    howToGoOn: (waits.some(({ canSkip }) => canSkip) ? ['resume', 'skip', 'cancel'] : verbs).map((verb) =>
      operation.command(verb),
    ),
    async ask(signal) {
      const verb = await choose('What now?', verbs, signal);
      if (verb === 'cancel') return [{ verb, message: {} }];
      // By number, so that the answer cannot reach a wait that opened after the question was put.
      return verb && waits.map(({ id }) => ({ verb, message: { wait: id } }));
    },
  };
}

export function questionIn(operation: Operation, status: OperationStatus): Question | undefined {
  const { state, plan, approval } = status;
  if (state === 'awaiting-approval' && plan !== undefined) return approvalQuestion(operation, plan, approval);
  return state === 'needs-person' ? waitQuestion(operation, status) : undefined;
}
