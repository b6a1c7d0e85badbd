/** One host's turn in a rollout. */
import { workflowInfo } from '@temporalio/workflow';
import type { NodeScope } from '../cluster/scope.ts';
import type { NodeWork } from '../cluster/work.ts';
import { activities } from './activities.ts';
import { pause, whileDrained } from './drain.ts';
import { hooks, roleHooks } from './hooks.ts';
import { causeOf, fail, failureType, followThrough, safePoint, step, unlessSkipped } from './operation/index.ts';

const { checkQuorum, keepCheckpoint, upgradeNodeConfig, updateNode, waitUntilReady, rollBack, updatePackages, reboot } =
  activities;

export interface Turn extends NodeWork {
  node: NodeScope;
  /** For a turn that `interrupts`: everyone whose turn it is, since the quorum must hold with all of them down. */
  batch: string[];
  /** The rollout goes on if this host fails, so nobody is asked about it. */
  tolerated: boolean;
}

/** A step that no pause or cancel interrupts. Failures of the `final` types end the turn, and others ask a person. */
function act(
  { node, tolerated }: Turn,
  label: string,
  action: () => Promise<unknown>,
  final: string[] = [],
): Promise<unknown> {
  const { name, roles } = node.host;
  const attempt = (): Promise<unknown> =>
    action().catch((error: unknown) => {
      if (tolerated || final.includes(failureType(error) ?? '')) fail(causeOf(error));
      throw error;
    });
  return followThrough(name, label, attempt, { skippable: !roles.controlPlane && !roles.etcd });
}

function checkItCanBeSpared({ node, batch }: Turn): Promise<void> {
  return step(node.host.name, 'check the quorum', () => checkQuorum(node, batch), { skippable: true });
}

async function changeOrPutBack(turn: Turn): Promise<void> {
  const { node, release, upgrade } = turn;
  const unwell = ['Unhealthy', 'Refused'];
  await act(turn, 'keep a checkpoint', () =>
    keepCheckpoint(node, `${workflowInfo().runId} ${JSON.stringify(release)}`),
  );
  try {
    if (upgrade) await act(turn, 'run kubeadm upgrade', () => upgradeNodeConfig(node, upgrade === 'cluster'), unwell);
    await act(turn, upgrade ? `move to ${release.kubernetes}` : 'apply the changes', () => updateNode(node), unwell);
    await act(turn, 'wait until Ready', () => waitUntilReady(node, upgrade !== undefined), unwell);
  } catch (error) {
    if (failureType(error) !== 'Failed') throw error;
    await act(turn, 'put it back as it was', () => rollBack(node));
    fail(`${causeOf(error)}\n${node.host.name} was put back as it was.`);
  }
}

async function updateSystem(turn: Turn): Promise<void> {
  const { node } = turn;
  const update = followThrough(node.host.name, "update the system's packages", () => updatePackages(node), {
    skippable: true,
  });
  const changed = await unlessSkipped(update);
  const when = node.cluster.rollout.systemUpgrade?.reboot;
  if (when === 'never' || (when === 'on-upgrade' && !changed)) return;
  if (turn.interrupts) await checkItCanBeSpared(turn);
  await act(turn, 'reboot', () => reboot(node));
  await act(turn, 'wait until Ready', () => waitUntilReady(node, false));
}

async function upgradeNode(turn: Turn): Promise<void> {
  const { node, upgrade } = turn;
  const { pauses } = node.cluster.rollout;
  await roleHooks(node, 'early', 'upgrade');
  await pause(node, pauses.beforeDrain, 'the drain', true);
  await whileDrained(node, { evict: turn.drain, onFailure: turn.tolerated ? 'fail' : 'ask' }, async () => {
    await pause(node, pauses.beforeUpgrade, 'the upgrade', true);
    await roleHooks(node, 'pre', 'upgrade');
    if (upgrade === 'cluster') await hooks(node, 'pre_kube_upgrade');
    await (turn.interrupts ? checkItCanBeSpared(turn) : safePoint());
    await changeOrPutBack(turn);
    if (upgrade === 'cluster') await hooks(node, 'post_kube_upgrade');
    if (turn.updateSystem) await updateSystem(turn);
    await roleHooks(node, 'post', 'upgrade');
    await pause(node, pauses.beforeUncordon, 'the uncordon', false);
  });
}

export async function takeTurn(turn: Turn): Promise<void> {
  await safePoint();
  if (turn.upgrade !== undefined || turn.drain || turn.updateSystem) return upgradeNode(turn);
  if (turn.interrupts) await checkItCanBeSpared(turn);
  await changeOrPutBack(turn);
}
