import type { RotationWork } from '../../cluster/certificates/rotation.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { activities } from '../activities.ts';
import { requestOf } from '../input.ts';
import { operate, step, type OperationInput, type OperationResult } from '../operation/index.ts';
import { prove } from '../roll.ts';
import type { Run } from '../run.ts';
import { stepInBatches, stepOnEach } from '../slices/steps.ts';
import { approved, carryOut, surveyed, type Look } from './approved.ts';

type Turn = (node: NodeScope) => Promise<unknown>;

/** No host can be skipped: one that misses a stage is cut off by the next. */
function to(label: string, action: Turn): Turn {
  return (node) => step(node.host.name, label, () => action(node));
}

const checkQuorum = to('check the quorum', (node) => activities.checkQuorum(node, [node.host.name]));
const checkRelief = to('check that another API server is ready', (node) =>
  activities.checkQuorum(node, [node.host.name], false),
);
const TRUST_BOTH = { label: 'trust the new CAs beside the old', activity: 'trustBothAuthorities' } as const;
const MOVE_KUBELET = { label: "reissue the kubelet's certificates", activity: 'moveKubeletToNewAuthority' } as const;
const DROP_OLD = { label: 'stop trusting the old CAs', activity: 'dropOldAuthorities' } as const;
const trustBoth = to(TRUST_BOTH.label, activities.trustBothAuthorities);
const signWithNew = to('reissue from the new CAs', activities.signWithNewAuthorities);
const moveKubelet = to(MOVE_KUBELET.label, activities.moveKubeletToNewAuthority);
const dropOld = to(DROP_OLD.label, activities.dropOldAuthorities);

async function oneAtATime(run: Run, names: string[], ...turns: Turn[]): Promise<void> {
  for (const name of names) for (const turn of turns) await run.on(name, turn);
}

async function trustAndReissue(run: Run, { members, trust, reissue }: RotationWork): Promise<void> {
  const first = run.node(run.work.controlPlanes[0] ?? '');
  const holder = await step(undefined, 'make the new CAs', () => activities.mintAuthorities(first));
  await stepOnEach(run, members, { label: 'store the new CAs', activity: 'handOutAuthorities', args: () => [holder] });

  await oneAtATime(run, trust.core, checkQuorum, trustBoth);
  await stepInBatches(run, trust.workers, TRUST_BOTH);
  await step(undefined, 'publish both CAs', () => activities.publishBothAuthorities(run.scope));

  await oneAtATime(run, reissue.core, checkRelief, signWithNew);
  await oneAtATime(run, reissue.core, moveKubelet);
  await stepInBatches(run, reissue.workers, MOVE_KUBELET);
  await prove(run, members, 'prove the cluster');
}

async function dropTheOld(run: Run, { members, drop }: RotationWork): Promise<void> {
  await oneAtATime(run, drop.core, checkQuorum, dropOld);
  await stepInBatches(run, drop.workers, DROP_OLD);
  await step(undefined, 'publish the new CA alone', () => activities.publishNewAuthority(run.scope));
  await prove(run, members, 'prove the cluster');
  await stepOnEach(run, members, { label: 'end the rotation', activity: 'forgetRotation' });
}

/** The lease is given up while the last stage awaits its approval, so that backups and repairs go on. */
export function rotateCa(input: OperationInput): Promise<OperationResult> {
  return operate(input, async () => {
    const request = requestOf(input);
    const look: Look<RotationWork> = (pinned) => activities.surveyRotation(request, {}, pinned);
    let plan = await approved(input, look, await surveyed(look));
    while (!plan.survey.work.reissued) {
      const { work, spec } = plan.survey;
      await carryOut(plan, work.members, (run) => trustAndReissue(run, work));
      // People have work to do before the last stage, so no approval in advance covers it.
      plan = await approved({ ...input, autoApprove: false }, look, await surveyed(look, spec));
    }
    const { work } = plan.survey;
    await carryOut(plan, work.members, (run) => dropTheOld(run, work));
    return { plan: plan.survey.plan, approvedBy: plan.approvedBy, skipped: [] };
  });
}
