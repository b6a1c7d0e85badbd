import type { NodeScope } from '../cluster/scope.ts';
import { activities } from './activities.ts';
import { followThrough, step, unlessSkipped } from './operation/index.ts';
import type { Run } from './run.ts';
import { onEachHost } from './slices/chores.ts';

/** These open a piece of work, so a pause or a cancel holds them back. The others finish one, or run on a drained node. */
const OPENING = /^(early_\w+|post_preflight_\w+|pre_(run|init|config_update|apiserver_proxy|\w+_join))$/;

/** Runs the user's hooks for these events on one host, in order. Skipping one skips that hook alone. */
export async function hooks(node: NodeScope, ...events: string[]): Promise<void> {
  for (const hook of events.flatMap((event) => node.cluster.hooks.filter((one) => one.event === event))) {
    const label = `run ${hook.event} hook ${hook.path.split('/').at(-1)}`;
    const run = OPENING.test(hook.event) ? step : followThrough;
    await unlessSkipped(run(node.host.name, label, () => activities.runHook(node, hook), { skippable: true }));
  }
}

const runHooks = onEachHost<{ host: string; event: string }>('run hooks', (node, _run, { event }) =>
  hooks(node, event),
);

export async function hooksOnEach(run: Run, names: string[], event: string): Promise<void> {
  if (!run.spec.cluster.hooks.some((hook) => hook.event === event)) return;
  await runHooks(
    run,
    names.map((host) => ({ host, event })),
  );
}

/** ansible-kubeadm names most hooks twice: for the host's own kind, and for any node. */
export function roleHooks(node: NodeScope, when: 'early' | 'pre' | 'post', what: 'join' | 'upgrade'): Promise<void> {
  const { controlPlane, worker } = node.host.roles;
  if (!controlPlane && !worker) return Promise.resolve();
  return hooks(node, `${when}_${controlPlane ? 'cp' : 'workers'}_${what}`, `${when}_nodes_${what}`);
}
