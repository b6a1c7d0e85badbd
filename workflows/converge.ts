/** The runbook behind `apply`, `install`, `scale` and `upgrade`. They differ in what the planner lets into the plan. */
import { uuid4 } from '@temporalio/workflow';
import type { SurveyOptions } from '../activities/survey/survey.ts';
import type { Release } from '../cluster/spec.ts';
import { activities } from './activities.ts';
import { applyAddons, applyFoundations } from './addons.ts';
import { approvedPlan } from './approved-plan.ts';
import { setAutomaticRenewal } from './certificates/schedule.ts';
import { uncordonEach } from './drain.ts';
import { repointApiServers } from './etcd.ts';
import { configure, grow, newcomersOf, refreshEach } from './grow.ts';
import { hooks, hooksOnEach } from './hooks.ts';
import { FRESH_MS, whileLeased } from './lease.ts';
import {
  fail,
  operate,
  refuse,
  skippedHosts,
  step,
  type OperationInput,
  type OperationResult,
} from './operation/index.ts';
import { prove, roll } from './roll.ts';
import { Run } from './run.ts';
import { stepOnEach, type HostActivity, type HostStep } from './slices/steps.ts';

/** Each host that gets new programs, with the releases that it goes through. */
function releasesByHost(run: Run): Map<string, Release[]> {
  const releases = new Map(newcomersOf(run).map((name) => [name, [run.node(name).release]]));
  for (const { host, release } of run.work.stages.flatMap((stage) =>
    [...stage.controlPlanes, ...stage.workers].flat(),
  )) {
    releases.set(host, [...(releases.get(host) ?? []), release]);
  }
  return releases;
}

async function runbook(run: Run, releases: Map<string, Release[]>, everyone: string[]): Promise<void> {
  const { work } = run;
  const newcomers = newcomersOf(run);
  const controlPlanes = everyone.filter((name) => work.controlPlanes.includes(name));
  const rolled = [
    ...new Set(
      work.stages.flatMap((stage) => [...stage.controlPlanes, ...stage.workers].flat().map(({ host }) => host)),
    ),
  ];
  const itsReleases = (name: string): [Release[]] => [releases.get(name) ?? []];
  const onEach = <Name extends HostActivity>(names: string[], what: HostStep<Name>): Promise<void> =>
    stepOnEach(run, names, { ...what, skippable: true });

  await run.onEach(controlPlanes, (node) => hooks(node, 'pre_run', 'post_preflight_cp'));
  await hooksOnEach(run, everyone, 'post_preflight_nodes');
  await onEach(work.provision ?? [], { label: 'prepare the system', activity: 'provisionHost' });
  await onEach([...releases.keys()], { label: 'download', activity: 'stageDownloads', args: itsReleases });
  await onEach(work.preload?.hosts ?? [], {
    label: 'load images',
    activity: 'stageImages',
    args: () => [work.preload?.releases ?? []],
  });

  await run.onEach(controlPlanes, (node) => hooks(node, 'pre_config_update'));
  if (newcomers.length > 0) await grow(run);
  await refreshEach(run, work.refresh);
  await refreshEach(run, newcomers);
  await repointApiServers(run);
  await applyFoundations(run);

  await onEach(work.pull, { label: 'pull images', activity: 'stageImages', args: itsReleases });
  const failures = await roll(run);
  if (work.configure && work.stages.length === 0) await configure(run, work.release);
  await run.onEach(controlPlanes, (node) => hooks(node, 'post_config_update'));

  if (work.renewal) await setAutomaticRenewal(run, work.renewal);
  await uncordonEach(run, work.uncordon);
  // A kubelet that was told to ask for a serving certificate has done so by now.
  if (run.spec.cluster.certificates.approveKubeletServing) await refreshEach(run, rolled);
  await applyAddons(run);
  await prove(
    run,
    everyone.filter((name) => !run.leftBehind.has(name)),
    'prove the cluster',
  );
  await hooksOnEach(run, everyone, 'post_run');
  if (failures.length > 0) fail(`The rest is done, but these workers failed:\n${failures.join('\n')}`);
}

export function converge(input: OperationInput, goal: SurveyOptions['goal']): Promise<OperationResult> {
  return operate(input, async () => {
    const { survey, options, approvedBy } = await approvedPlan(input, goal);
    const { spec, plan, work } = survey;
    if (plan.changes.length > 0) {
      const planned = Date.now();
      const run = new Run(spec, work, work.clusterId ?? uuid4());
      const releases = releasesByHost(run);
      const everyone = [...new Set([...releases.keys(), ...work.attending])];
      const hosts = [...everyone, ...work.refresh, ...(work.preload?.hosts ?? [])];
      await whileLeased(run, { hosts, planHash: plan.hash, approvedBy }, async () => {
        if (run.lease?.epoch !== survey.epoch + 1 || Date.now() - planned > FRESH_MS) {
          const now = await step(undefined, 'read the hosts again', () => activities.surveyAgain(spec, options));
          if (now.plan.hash !== plan.hash || now.verdict !== 'ready')
            refuse('The cluster has changed since this was planned. Run it again.');
        }
        await runbook(run, releases, everyone);
      });
    }
    return { plan, approvedBy, skipped: skippedHosts() };
  });
}
