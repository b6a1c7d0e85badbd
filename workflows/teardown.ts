/** The runbooks of `remove` and `reset`. */
import type { Survey } from '../activities/survey/survey.ts';
import type { SurveySource } from '../activities/survey/gather.ts';
import type { Departure, RemovalWork, ResetWork, Work } from '../cluster/work.ts';
import { activities } from './activities.ts';
import { requestOf } from './input.ts';
import { drain, uncordon } from './drain.ts';
import { repointApiServers } from './etcd.ts';
import { whileLeased, type LeaseTerms } from './lease.ts';
import { approval, followThrough, operate, refuse, showPlan, Skipped, step } from './operation/index.ts';
import type { OperationInput, OperationResult } from './operation/index.ts';
import { Run } from './run.ts';
import { onEachHost } from './slices/chores.ts';
import { stepOnEach } from './slices/steps.ts';

const { canBeDrained, markRemoved, configureCluster, refreshHost, stopControlPlane, removeMember } = activities;
const { resetHost, deleteNode, confirmGone, reconnectNode } = activities;

interface Teardown<W extends Work> {
  survey(source: SurveySource): Promise<Survey<W>>;
  terms(work: W): Pick<LeaseTerms, 'hosts' | 'anyNumber'>;
  runbook(run: Run, work: W): Promise<void>;
}

/** Plans, asks, takes the lease, and plans once more: these are steps that cannot be taken back. */
async function tearDown<W extends Work>(input: OperationInput, teardown: Teardown<W>): Promise<OperationResult> {
  const look = async (source: SurveySource): Promise<Survey<W>> => {
    const survey = await step(undefined, 'read the hosts and plan', () => teardown.survey(source));
    if (survey.conflict !== undefined) refuse(survey.conflict);
    if (survey.verdict !== 'ready') refuse(survey.plan.problems.filter(({ severity }) => severity === 'error'));
    showPlan(survey.plan);
    return survey;
  };
  let survey = await look(requestOf(input));
  while (survey.plan.changes.length > 0) {
    const { spec, plan } = survey;
    // An inventory that skips the review of upgrades has not agreed to this.
    const { approvedBy, waited } = await approval(plan, { auto: input.autoApprove === true, by: input.by });
    if (waited) survey = await look(spec);
    if (survey.plan.hash !== plan.hash) continue;

    const { work, epoch } = survey;
    const planned = Date.now();
    const run = new Run(spec, work, work.clusterId ?? '');
    await whileLeased(run, { ...teardown.terms(work), planHash: plan.hash, approvedBy }, async () => {
      const stale = run.lease?.epoch !== epoch + 1 || Date.now() - planned > 60_000;
      if (stale && (await look(spec)).plan.hash !== plan.hash)
        refuse('The cluster has changed since this was planned. Run it again.');
      await teardown.runbook(run, work);
    });
    return { plan, approvedBy, skipped: [...run.leftBehind] };
  }
  return { plan: survey.plan, approvedBy: [], skipped: [] };
}

/** Up to the mark, a failure or a cancel gives every node back. */
async function drainAndMark(run: Run, departures: Departure[]): Promise<void> {
  const live = departures.filter(({ kubelet }) => kubelet === 'running' || kubelet === 'unknown');
  const drained: Departure[] = [];
  try {
    for (const host of run.spec.cluster.rollout.drain.enabled ? live : []) {
      if (!(await step(host.name, 'see whether it is alive', () => canBeDrained(run.scope, host)))) continue;
      const skipping = 'skip the drain, which ends its pods whatever their budgets say';
      await drain({ ...run.scope, host }, { evict: true, onFailure: 'ask', skipping }).catch((error: unknown) => {
        if (!(error instanceof Skipped)) throw error;
      });
      drained.push(host);
    }
    const nodeNames = departures.map(({ nodeName }) => nodeName);
    await step(undefined, 'mark the hosts as removed', () => markRemoved(run.scope, nodeNames, true));
  } catch (error) {
    for (const host of drained) await uncordon({ ...run.scope, host });
    throw error;
  }
}

/** Labels are the inventory's to change, so each host is treated as one outside `--limit`. */
const tell = onEachHost<{ host: string; label: string }>('tell the survivors', (node, _run, { host, label }) =>
  step(host, label, () => refreshHost({ ...node, host: { ...node.host, selected: false } }), { skippable: true }),
);

function tellSurvivors(run: Run, label: string): Promise<void> {
  return tell(
    run,
    run.work.refresh.map((host) => ({ host, label })),
  );
}

async function takeOut(run: Run, host: Departure): Promise<void> {
  const { name, nodeName, roles, reset, kubelet } = host;
  if (reset && roles.controlPlane)
    await run.on(name, (node) => step(name, 'stop its API server', () => stopControlPlane(node), { skippable: true }));
  if (roles.etcd) await step(name, 'remove its etcd member', () => removeMember(run.scope, host));
  // First, since a kubelet that starts again would register its Node again.
  if (reset)
    await run.on(name, (node) =>
      followThrough(name, 'reset the host', () => resetHost(node, false), { skippable: true }),
    );
  if (kubelet !== undefined) await followThrough(name, 'delete its Node', () => deleteNode(run.scope, nodeName));
}

async function remove(run: Run, { departures, reconnect = [] }: RemovalWork): Promise<void> {
  const { configure, release, nodes } = run.work;
  for (const name of reconnect) {
    await run.on(name, (node) =>
      step(name, 'point the kubelet at its own API server', () => reconnectNode(node), { skippable: true }),
    );
  }
  await drainAndMark(run, departures);
  if (configure) {
    const shared = { ...run.scope, release, nodes: nodes.map((name) => run.host(name)) };
    await step(undefined, "repoint the cluster's endpoint", () => configureCluster(shared, true));
  }
  await repointApiServers(run);
  if (departures.some(({ roles }) => roles.controlPlane)) await tellSurvivors(run, 'update the balancer');
  for (const host of departures) await takeOut(run, host);
  await tellSurvivors(run, 'update the routes');
  await step(undefined, 'see that they are gone', () => confirmGone(run.scope, departures));
}

export function removeNodes(input: OperationInput & { hosts: string[] }): Promise<OperationResult> {
  return operate(input, () => {
    const hosts: unknown = input?.hosts;
    if (!Array.isArray(hosts) || hosts.length === 0 || !hosts.every((name) => typeof name === 'string'))
      refuse('`hosts` must list the names to remove, such as {"hosts": ["node4"]}.');
    return tearDown(input, {
      survey: (source) => activities.surveyRemoval(source, hosts),
      terms: ({ departures, refresh }) => ({
        hosts: [...departures.filter(({ reset }) => reset).map(({ name }) => name), ...refresh],
      }),
      runbook: remove,
    });
  });
}

async function reset(run: Run, { attending, deleteData, endSchedules }: ResetWork): Promise<void> {
  if (endSchedules) await step(undefined, 'end the schedules', () => activities.endSchedules(run.scope));
  await stepOnEach(run, attending, {
    label: 'reset the host',
    activity: 'resetHost',
    args: () => [deleteData],
    skippable: true,
  });
}

export function resetCluster(input: OperationInput): Promise<OperationResult> {
  return operate(input, () =>
    tearDown(input, {
      survey: (source) => activities.surveyReset(source),
      terms: ({ attending }) => ({ hosts: attending, anyNumber: true }),
      runbook: reset,
    }),
  );
}
