/** Takes the members through each stage of an upgrade or a change of settings. */
import type { NodeWork, Stage } from '../cluster/work.ts';
import { activities } from './activities.ts';
import { configure } from './grow.ts';
import { causeOf, fail, failureType, Skipped, step, unlessSkipped } from './operation/index.ts';
import { operation } from './operation/state.ts';
import type { Run } from './run.ts';
import { batchByBatch, onEachHost } from './slices/chores.ts';
import { takeTurn, type Turn } from './turn.ts';

/** If each small batch of a large cluster listed every node, the work would grow with the square of the nodes. */
const MOST_READ_SINGLY = 10;

export async function prove(run: Run, names: string[], label: string): Promise<void> {
  const nodeNames = names
    .map((name) => run.host(name))
    .filter(({ roles }) => roles.controlPlane || roles.worker)
    .map((host) => host.nodeName);
  const singly = operation.partOf !== undefined && names.length <= MOST_READ_SINGLY;
  await unlessSkipped(
    step(undefined, label, () => activities.proveCluster(run.scope, nodeNames, names, singly), { skippable: true }),
  );
}

const takeTurns = onEachHost<Omit<Turn, 'node'>>('take turns', async (_node, run, turn) => {
  await takeTurn({ ...turn, node: run.node(turn.host, turn.release) }).catch((error: unknown) => {
    if (!turn.tolerated || failureType(error) !== 'Failed') throw error;
    run.failures.push(causeOf(error));
    throw new Skipped(turn.host);
  });
});

async function rollBatch(run: Run, work: NodeWork[], tolerated: boolean): Promise<void> {
  const batch = work.map(({ host }) => host);
  await takeTurns(
    run,
    work.map((turn) => ({ ...turn, tolerated, batch: turn.interrupts ? batch : [] })),
  );
  await prove(
    run,
    batch.filter((name) => !run.leftBehind.has(name)),
    'check health',
  );
}

const rollWorkers = batchByBatch<NodeWork>('roll workers', (run, batch) =>
  rollBatch(run, batch, !run.spec.cluster.rollout.errorsAreFatal),
);

/** The first control plane upgrades the cluster and tries the new settings, and no version may get ahead of any. */
function checkNoneSkipped(run: Run, stage: Stage, last: boolean): void {
  const behind = stage.controlPlanes
    .flat()
    .find(({ host, upgrade }, index) => run.leftBehind.has(host) && (index === 0 || upgrade || !last));
  if (behind) fail(`Nothing may get ahead of ${behind.host}, which was skipped. Run the command again to go on.`);
}

async function rollStage(run: Run, stage: Stage, last: boolean): Promise<void> {
  for (const batch of stage.controlPlanes) {
    checkNoneSkipped(run, stage, last);
    await rollBatch(run, batch, false);
  }
  checkNoneSkipped(run, stage, last);
  await configure(run, stage.release);
  await rollWorkers(run, stage.workers);
}

/** Gives the failures of workers that it carried on past. */
export async function roll(run: Run): Promise<string[]> {
  const { stages, snapshot } = run.work;
  if (snapshot) {
    const name = `before-upgrade-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}`;
    await step(undefined, 'save a snapshot of etcd', () => activities.saveSnapshot(run.scope, name));
  }
  const { failures } = run;
  for (const [index, stage] of stages.entries()) {
    // A kubelet may be three minors behind its API server, and no more.
    const strayed = stages[index - 3]?.workers.flat().find(({ host, upgrade }) => upgrade && run.leftBehind.has(host));
    if (strayed)
      fail([...failures, `${strayed.host} would fall too far behind. Upgrade it, then run this again.`].join('\n'));
    await rollStage(run, stage, index === stages.length - 1);
  }
  return failures;
}
