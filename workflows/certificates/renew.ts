import type { Surveyed } from '../../activities/certificates/members.ts';
import type { RenewalSurvey } from '../../activities/certificates/survey.ts';
import type { NodeScope } from '../../cluster/scope.ts';
import { activities } from '../activities.ts';
import { requestOf } from '../input.ts';
import { Cancelled, causeOf, fail, failureType, operate, skippedHosts, step, waitSeconds } from '../operation/index.ts';
import type { OperationInput, OperationResult } from '../operation/index.ts';
import type { Run } from '../run.ts';
import { stepOnEach, type HostActivity } from '../slices/steps.ts';
import { approved, carryOut, surveyed, type Approved, type Look } from './approved.ts';

export interface RenewalInput extends OperationInput {
  force?: boolean;
  /** The longest that a scheduled run waits before it looks again at a busy cluster or an absent host. */
  retrySeconds?: number;
}

/** The waits double from 5 s to an hour, so a scheduled run gives up after about a day. */
const LOOKS = 34;

/** With nobody watching, a step that fails ends the run and frees the lease. The next run finishes what is owed. */
async function runbook(run: Run, work: RenewalSurvey, attended: boolean): Promise<void> {
  const to =
    (label: string, action: (node: NodeScope) => Promise<unknown>) =>
    (node: NodeScope): Promise<unknown> =>
      step(node.host.name, label, () => action(node), { skippable: true, park: attended });
  const reissue = to('reissue the certificates', activities.reissueCertificates);
  const reissueKubelet = to("reissue the kubelet's certificate", activities.reissueKubeletCertificate);
  const checkRelief = to('check that another API server is ready', (node) =>
    activities.checkQuorum(node, [node.host.name], false),
  );
  const isControlPlane = (name: string): boolean => run.host(name).roles.controlPlane;

  // No API server can come back until etcd's members trust each other, and no static pod until its kubelet runs.
  for (const name of work.lapsed) await run.on(name, reissue);
  for (const name of work.kubelets.filter(isControlPlane)) await run.on(name, reissueKubelet);
  for (const name of work.lapsed.filter((one) => isControlPlane(one) && !work.kubelets.includes(one))) {
    await run.on(name, to('end the back-off of crashed pods', activities.restartKubelet));
  }

  for (const name of work.core) {
    await run.on(name, async (node) => {
      if (!work.lapsed.includes(name)) {
        await checkRelief(node);
        await reissue(node);
      }
      await to('restart, and see the new certificates served', activities.serveCertificates)(node);
    });
  }

  const workers = work.kubelets.filter((name) => !isControlPlane(name));
  const onEach = (names: string[], label: string, activity: HostActivity): Promise<void> =>
    stepOnEach(run, names, { label, activity, skippable: true, park: attended });
  await onEach(workers, "reissue the kubelet's certificate", 'reissueKubeletCertificate');
  await onEach(work.kubelets, 'hear from the kubelet', 'waitUntilHeard');
  const asking = new Set([...work.approvals, ...work.kubelets]);
  await onEach([...asking], "answer the kubelet's request, if it has one", 'approveKubelet');
}

async function renew(plan: Approved<RenewalSurvey>, attended: boolean): Promise<OperationResult> {
  const { work } = plan.survey;
  await carryOut(plan, [...work.core, ...work.kubelets], (run) => runbook(run, work, attended), attended);
  return { plan: plan.survey.plan, approvedBy: plan.approvedBy, skipped: [...skippedHosts(), ...work.absent] };
}

/** Gives what it did, and why it has to come back, if it does. */
async function tryOnce(
  input: RenewalInput,
  look: Look<RenewalSurvey>,
): Promise<{ done?: OperationResult; obstacle?: string }> {
  let survey: Surveyed<RenewalSurvey>;
  try {
    survey = await step(undefined, 'read the hosts and plan', () => look(), { park: false });
  } catch (error) {
    if (error instanceof Cancelled || failureType(error) === 'Refused') throw error;
    return { obstacle: causeOf(error) };
  }
  if (survey.conflict !== undefined) return { obstacle: survey.conflict };
  const plan = await approved(input, look, survey);
  const { absent } = plan.survey.work;
  try {
    const done = await renew(plan, false);
    return absent.length === 0 ? { done } : { done, obstacle: `No answer from ${absent.join(', ')}.` };
  } catch (error) {
    // Another operation got to the lease first.
    if (failureType(error) === 'Refused') return { obstacle: causeOf(error) };
    throw error;
  }
}

/** Waits for an operation that holds the cluster, and comes back for a control plane that does not answer. */
async function renewUnattended(input: RenewalInput, look: Look<RenewalSurvey>): Promise<OperationResult> {
  for (let looks = 1; ; looks++) {
    const { done, obstacle = '' } = await tryOnce(input, look);
    if (done && obstacle === '') return done;
    if (looks === LOOKS) fail(`Gave up after ${LOOKS} tries. ${obstacle}`);
    const seconds = Math.min(5 * 2 ** (looks - 1), input.retrySeconds ?? 3600);
    await waitSeconds(undefined, `wait to try again (${obstacle.split('\n')[0]})`, seconds);
  }
}

export function renewCertificates(input: RenewalInput): Promise<OperationResult> {
  return operate(input, async () => {
    const request = requestOf(input);
    // A forced run that came back for one host would renew all the others again.
    const force = input.force === true && input.scheduled !== true;
    const look: Look<RenewalSurvey> = (pinned) => activities.surveyRenewal(request, { force }, pinned);
    if (input.scheduled === true) return renewUnattended(input, look);
    return renew(await approved(input, look, await surveyed(look)), true);
  });
}
