/** Takes the members through each stage of an upgrade or a change of settings. */
import { workflowInfo } from '@temporalio/workflow';
import type { NodeScope } from '../cluster/scope.ts';
import type { NodeWork, Stage } from '../cluster/work.ts';
import { activities } from './activities.ts';
import { pause, whileDrained } from './drain.ts';
import { configure } from './grow.ts';
import { hooks, roleHooks } from './hooks.ts';
import { causeOf, fail, failureType, followThrough, Skipped, step } from './operation/index.ts';
import type { Run } from './run.ts';

const { checkQuorum, keepCheckpoint, upgradeNodeConfig, updateNode, waitUntilReady, rollBack, proveCluster } =
  activities;

/** An unhealthy result is final, since the answer to it is to go back. Anything else asks a person as usual. */
function orUnhealthy(node: NodeScope, label: string, action: () => Promise<void>): Promise<void> {
  return followThrough(node.host.name, label, () =>
    action().catch((error: unknown) => {
      if (failureType(error) === 'Unhealthy') fail(causeOf(error));
      throw error;
    }),
  );
}

async function change(node: NodeScope, turn: NodeWork): Promise<void> {
  const { name } = node.host;
  const key = `${workflowInfo().runId} ${JSON.stringify(turn.release)}`;
  await step(name, 'keep a checkpoint', () => keepCheckpoint(node, key), { skippable: true });
  try {
    if (turn.upgrade === 'cluster') await hooks(node, 'pre_kube_upgrade');
    if (turn.upgrade)
      await followThrough(name, 'run kubeadm upgrade', () => upgradeNodeConfig(node, turn.upgrade === 'cluster'));
    await orUnhealthy(node, turn.upgrade ? `move to ${turn.release.kubernetes}` : 'apply the changes', () =>
      updateNode(node),
    );
    await orUnhealthy(node, 'wait until Ready', () => waitUntilReady(node, turn.upgrade !== undefined));
  } catch (error) {
    if (failureType(error) !== 'Failed') throw error;
    await followThrough(name, 'put it back as it was', () => rollBack(node));
    fail(`${causeOf(error)}\n${name} was put back as it was.`);
  }
  if (turn.upgrade === 'cluster') await hooks(node, 'post_kube_upgrade');
}

async function updateSystem(node: NodeScope): Promise<void> {
  const { name } = node.host;
  const changed = await followThrough(name, "update the system's packages", () => activities.updatePackages(node), {
    skippable: true,
  });
  const when = node.cluster.rollout.systemUpgrade?.reboot;
  if (when === 'never' || (when === 'on-upgrade' && !changed)) return;
  await followThrough(name, 'reboot', () => activities.reboot(node));
  await followThrough(name, 'wait until Ready', () => waitUntilReady(node, false));
}

/** `batch` is everyone whose turn it is, since the quorum must hold with all of them down. */
async function takeTurn(node: NodeScope, turn: NodeWork, batch: string[], tolerated: boolean): Promise<void> {
  const { pauses } = node.cluster.rollout;
  const upgrading = turn.upgrade !== undefined || turn.drain;
  const spare = (): Promise<void> =>
    step(node.host.name, 'check the quorum', () => checkQuorum(node, batch), { skippable: true });
  const inside = async (): Promise<void> => {
    if (upgrading) await pause(node, pauses.beforeUpgrade, 'the upgrade', true);
    if (upgrading) await roleHooks(node, 'pre', 'upgrade');
    if (turn.interrupts) await spare();
    await change(node, turn);
    if (turn.updateSystem && turn.interrupts) await spare();
    if (turn.updateSystem) await updateSystem(node);
    if (upgrading) await roleHooks(node, 'post', 'upgrade');
    if (upgrading) await pause(node, pauses.beforeUncordon, 'the uncordon', false);
  };
  if (upgrading) await roleHooks(node, 'early', 'upgrade');
  if (upgrading) await pause(node, pauses.beforeDrain, 'the drain', true);
  await (upgrading
    ? whileDrained(node, { evict: turn.drain, onFailure: tolerated ? 'fail' : 'ask' }, inside)
    : inside());
}

/** Gives the failures that `tolerated` let it carry on past. */
async function rollBatch(run: Run, batch: NodeWork[], tolerated: boolean): Promise<string[]> {
  const turns = new Map(batch.map((turn) => [turn.host, turn]));
  const failures: string[] = [];
  await run.onEach([...turns.keys()], async ({ host }) => {
    const turn = turns.get(host.name) as NodeWork;
    await takeTurn(run.node(host.name, turn.release), turn, [...turns.keys()], tolerated).catch((error: unknown) => {
      if (!tolerated || failureType(error) !== 'Failed') throw error;
      failures.push(causeOf(error));
      throw new Skipped(host.name);
    });
  });
  const done = [...turns.keys()].filter((name) => !run.leftBehind.has(name));
  await prove(run, done, 'check health');
  return failures;
}

export function prove(run: Run, names: string[], label: string): Promise<void> {
  const nodeNames = names
    .map((name) => run.host(name))
    .filter(({ roles }) => roles.controlPlane || roles.worker)
    .map((host) => host.nodeName);
  return step(undefined, label, () => proveCluster(run.scope, nodeNames, names));
}

async function rollStage(run: Run, stage: Stage, last: boolean): Promise<string[]> {
  for (const batch of stage.controlPlanes) await rollBatch(run, batch, false);
  const behind = stage.controlPlanes.flat().filter(({ host }) => run.leftBehind.has(host));
  if (behind.some(({ upgrade }) => upgrade) || (behind.length > 0 && !last)) {
    fail(
      `Nothing may get ahead of ${behind.map(({ host }) => host).join(', ')}, which was skipped. Run the upgrade again to go on.`,
    );
  }
  await configure(run, stage.release);
  const failures: string[] = [];
  for (const batch of stage.workers)
    failures.push(...(await rollBatch(run, batch, !run.spec.cluster.rollout.errorsAreFatal)));
  return failures;
}

/** Gives the failures of workers that it carried on past. */
export async function roll(run: Run): Promise<string[]> {
  const { stages, snapshot } = run.work;
  if (snapshot) {
    const name = `before-upgrade-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}`;
    await step(undefined, 'save a snapshot of etcd', () => activities.saveSnapshot(run.scope, name));
  }
  const failures: string[] = [];
  for (const [index, stage] of stages.entries()) {
    // A kubelet may be three minors behind its API server, and no more.
    const strayed = stages[index - 3]?.workers.flat().find(({ host, upgrade }) => upgrade && run.leftBehind.has(host));
    if (strayed)
      fail([...failures, `${strayed.host} would fall too far behind. Upgrade it, then run this again.`].join('\n'));
    failures.push(...(await rollStage(run, stage, index === stages.length - 1)));
  }
  return failures;
}
