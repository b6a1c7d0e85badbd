/** Begins a cluster if there is none, and joins the hosts that are not in it. */
import { patched } from '@temporalio/workflow';
import type { NodeScope } from '../cluster/scope.ts';
import type { Release } from '../cluster/spec.ts';
import { activities, briefly } from './activities.ts';
import { beginNetwork } from './addons.ts';
import { growEtcd } from './etcd.ts';
import { hooks, roleHooks } from './hooks.ts';
import { step } from './operation/index.ts';
import { together, type Run } from './run.ts';
import { onEachHost } from './slices/chores.ts';

const { prepareHost, initCluster, joinNode, refreshHost, configureCluster, markRemoved } = activities;

export function newcomersOf({ work }: Run): string[] {
  return [...(work.init === undefined ? [] : [work.init]), ...work.joins];
}

/** `without` names hosts that have yet to join, at which no endpoint may point. */
export async function configure(run: Run, release: Release, without: string[] = []): Promise<void> {
  const nodes = run.members(run.work.nodes).map((name) => run.host(name));
  const controlPlanes = run.scope.controlPlanes.filter(({ name }) => !without.includes(name));
  await step(undefined, "configure the cluster's own objects", () =>
    configureCluster({ ...run.scope, controlPlanes, release, nodes }),
  );
}

function refresh(node: NodeScope): Promise<void> {
  return step(node.host.name, 'set routes, balancer and labels', () => refreshHost(node), { skippable: true });
}

async function prepare(run: Run, node: NodeScope): Promise<void> {
  const { name, roles } = node.host;
  if (name === run.work.init) await hooks(node, 'pre_init');
  const siblings = run.work.siblings?.[name]?.map((sibling) => run.host(sibling));
  if (siblings)
    await step(name, 'pass on what its siblings keep', () => activities.passOnLegacy(node, siblings), {
      skippable: true,
    });
  await step(name, 'prepare the host', () => prepareHost(node), { skippable: name !== run.work.init });
  if (roles.controlPlane) await hooks(node, 'post_first_tasks_cp');
}

async function join(run: Run, node: NodeScope, refreshLater = false): Promise<void> {
  await roleHooks(node, 'pre', 'join');
  await hooks(node, 'pre_apiserver_proxy');
  await step(node.host.name, 'join the cluster', () => joinNode(node), { skippable: true });
  await hooks(node, 'post_apiserver_proxy');
  // In a running cluster a node must not be Ready before the others can reach its pods. A new one has no pods yet.
  if (run.work.init !== undefined && !refreshLater) await refresh(node);
  await roleHooks(node, 'post', 'join');
}

export const refreshEach = onEachHost('set routes, balancers and labels', refresh);
const prepareEach = onEachHost('prepare hosts', (node, run) => prepare(run, node));
const joinEach = onEachHost('join workers', (node, run) => join(run, node));

/** Whether a newcomer can be prepared while the cluster is begun. A stacked etcd begins with one member. */
function canPrepareMeanwhile(run: Run, name: string): boolean {
  const { init } = run.work;
  const beginsStacked = init !== undefined && run.spec.cluster.etcd.deployment === 'stacked';
  return name !== init && (beginsStacked || !run.host(name).roles.etcd);
}

async function openForJoins(run: Run): Promise<void> {
  const { init, joins, release } = run.work;
  if (init !== undefined) {
    const first = run.node(init);
    await hooks(first, 'pre_apiserver_proxy');
    await step(init, 'begin the cluster', () => initCluster(first));
    await hooks(first, 'post_apiserver_proxy', 'post_init');
  }
  // kubeadm reads the cluster's configuration as it joins, so that must name a control plane that is alive.
  await configure(run, release, joins);
  if (joins.length > 0) await beginNetwork(run);
}

export async function grow(run: Run): Promise<void> {
  const { joins } = run.work;
  const controlPlanes = joins.filter((name) => run.host(name).roles.controlPlane);
  const workers = joins.filter((name) => !controlPlanes.includes(name) && run.host(name).roles.worker);
  // A user's hook may count on every host having got as far as its own.
  const overlap = run.spec.cluster.hooks.length === 0 && patched('prepare-meanwhile');
  const meanwhile = (name: string): boolean => overlap && canPrepareMeanwhile(run, name);

  const readmitted = (run.work.readmit ?? []).map((name) => run.host(name).nodeName);
  if (readmitted.length > 0)
    await step(undefined, 'let removed hosts back in', () => markRemoved(run.scope, readmitted, false));
  await prepareEach(
    run,
    newcomersOf(run).filter((name) => !meanwhile(name)),
  );
  await growEtcd(run, newcomersOf(run));
  try {
    await together([openForJoins(run), prepareEach(run, joins.filter(meanwhile))]);
    const oneAtATime = async (): Promise<void> => {
      for (const name of controlPlanes) await run.on(name, (node) => join(run, node, overlap));
    };
    await together([oneAtATime(), joinEach(run, workers)]);
  } finally {
    // They expire within the hour in any case.
    await briefly.deleteTokens(run.scope).catch(() => undefined);
  }
}
