/** Takes a cluster back to a backup. Whatever can fail without harm comes before anything stops. */
import { patched } from '@temporalio/workflow';
import type { RestoreSurvey } from '../activities/restore/survey.ts';
import type { SecretRef } from '../cluster/request.ts';
import type { NodeScope } from '../cluster/scope.ts';
import { activities } from './activities.ts';
import { approvedSurvey } from './approved-plan.ts';
import { withStoreOptions } from './backup.ts';
import { setAutomaticRenewal } from './certificates/schedule.ts';
import { uncordonEach } from './drain.ts';
import { configure, refreshEach } from './grow.ts';
import { FRESH_MS, whileLeased } from './lease.ts';
import { followThrough, operate, refuse, safePoint, skippedHosts, step } from './operation/index.ts';
import type { OperationInput, OperationResult } from './operation/index.ts';
import { prove } from './roll.ts';
import { Run } from './run.ts';
import { stepOnEach } from './slices/steps.ts';

export interface RestoreInput extends OperationInput {
  /** A path, an S3 URL, or a name in the store. By default, the store's newest of this cluster. */
  backup?: string;
  store?: string;
  identity?: SecretRef;
}

function surveyAgain({ spec, backup, flaws }: RestoreSurvey): Promise<RestoreSurvey> {
  return activities.surveyRestoreAgain({ spec, backup, flaws });
}

async function runbook(run: Run, { work, backup }: RestoreSurvey, restored: string): Promise<void> {
  const { joins, rebuilds, servers, etcdHosts, attending } = work;
  const members = etcdHosts.map((name) => run.host(name));
  const on = (
    names: string[],
    how: typeof step,
    label: string,
    action: (node: NodeScope & { restored: string }) => Promise<unknown>,
  ): Promise<void> => run.onEach(names, (node) => how(node.host.name, label, () => action({ ...node, restored })));

  await stepOnEach(run, work.provision ?? [], { label: 'prepare the system', activity: 'provisionHost' });
  await stepOnEach(run, joins, {
    label: 'download',
    activity: 'stageDownloads',
    args: (name) => [[run.node(name).release]],
  });
  await stepOnEach(run, joins, { label: 'prepare the host', activity: 'prepareHost' });
  await on(rebuilds, step, 'rebuild', (node) => activities.rebuildHost(node, backup, work.donors));
  await on(etcdHosts, step, 'unpack the snapshot', (node) => activities.unpackSnapshot(node, backup, members));

  // From here until the API is back, neither a pause nor a cancel takes hold: it would leave the cluster down.
  await safePoint();
  await on(servers, followThrough, 'stop the control plane', activities.parkControlPlane);
  await on(etcdHosts, followThrough, 'stop etcd', activities.stopEtcd);
  await on(etcdHosts, followThrough, "set etcd's data aside", (node) => activities.switchData(node, members));
  const rebuiltServers = servers.filter((name) => rebuilds.includes(name));
  await on(rebuiltServers, followThrough, 'start the kubelet', activities.startRebuiltKubelet);
  await on(etcdHosts, followThrough, 'start etcd', activities.startRestoredEtcd);
  await on(servers, followThrough, 'start the control plane', activities.startControlPlane);
  await on(joins, followThrough, 'record the rebuild', activities.enrolRebuilt);

  const returning = [...new Set([...etcdHosts, ...attending])];
  const nodeNames = returning.map((name) => run.host(name).nodeName);
  await step(undefined, 'correct the restored objects', () =>
    activities.correctRestoredObjects(run.scope, work.droppedNodes, nodeNames),
  );
  // A cluster can be back without one of its nodes.
  await stepOnEach(run, attending, { label: 'reconnect', activity: 'reconnectNode', skippable: true });
  if (work.configure) await configure(run, work.release);
  await refreshEach(run, attending);
  await stepOnEach(run, attending, { label: 'wait until Ready', activity: 'hearFromNode', skippable: true });
  await uncordonEach(run, attending);
  if (work.renewal) await setAutomaticRenewal(run, work.renewal);
  const back = returning.filter((name) => !run.leftBehind.has(name));
  await prove(run, back, 'prove the cluster');
}

export function restoreCluster(input: RestoreInput): Promise<OperationResult> {
  return operate(input, async () => {
    const request = withStoreOptions(input, input?.identity === undefined ? {} : { identity: input.identity });
    if (typeof (input.backup ?? '') !== 'string') refuse('`backup` must be a path, an S3 URL or a name.');
    // Every step must get the same time. The clock just after an approval's local activity can differ in a replay.
    let surveyed: Date | undefined;
    const isTimed = patched('restore-time-of-survey');
    const timed = (reading: Promise<RestoreSurvey>): Promise<RestoreSurvey> =>
      isTimed ? reading.finally(() => (surveyed = new Date())) : reading;
    const { survey, approvedBy } = await approvedSurvey(input, {
      first: () => timed(activities.surveyRestore(request, input.backup ?? null)),
      again: (earlier) => timed(surveyAgain(earlier)),
    });
    const { spec, plan, work } = survey;
    const restored = (surveyed ?? new Date()).toISOString();
    const run = new Run(spec, { ...work, restored }, work.clusterId);
    const terms = { hosts: [...work.etcdHosts, ...work.attending], planHash: plan.hash, approvedBy, anyNumber: true };
    await whileLeased(run, terms, async () => {
      if (run.lease?.epoch !== survey.epoch + 1 || Date.now() - Date.parse(restored) > FRESH_MS) {
        const now = await step(undefined, 'read the hosts again', () => surveyAgain(survey));
        if (now.plan.hash !== plan.hash || now.verdict !== 'ready') {
          refuse('The cluster has changed since this was planned. Run it again.');
        }
      }
      await runbook(run, survey, restored);
    });
    return { plan, approvedBy, skipped: skippedHosts() };
  });
}
