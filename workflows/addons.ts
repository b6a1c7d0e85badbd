/** Networks, DNS components, add-ons and tools. */
import type { AddonSetup } from '../activities/addons/index.ts';
import type { AddonTurn } from '../cluster/addons/plan.ts';
import type { AddonSpec, AddonsSpec } from '../cluster/addons/table.ts';
import type { Release } from '../cluster/spec.ts';
import { activities } from './activities.ts';
import { step, unlessSkipped } from './operation/index.ts';
import type { Run } from './run.ts';

function setupOf({ spec }: Run): AddonSetup {
  const { wanted, tools, ...setup } = spec.addons as AddonsSpec;
  return setup;
}

function finalRelease({ work }: Run): Release {
  return work.stages.at(-1)?.release ?? work.release;
}

async function applyEach(run: Run, chosen: (turn: AddonTurn) => boolean, begin = false): Promise<void> {
  for (const { name, digests } of (run.work.addons?.turns ?? []).filter(chosen)) {
    const addon = run.spec.addons?.wanted.find((one) => one.name === name) as AddonSpec;
    const task = {
      addon,
      digests,
      begin,
      kubernetes: finalRelease(run).kubernetes,
      nodeCount: run.members(run.work.nodes).length,
    };
    await unlessSkipped(
      step(
        undefined,
        `${begin ? 'begin' : 'apply'} ${name}`,
        () => activities.applyAddon(run.scope, setupOf(run), task),
        { skippable: true },
      ),
    );
  }
}

/** A new network is there before nodes join, so that each is Ready as soon as it can be. */
export function beginNetwork(run: Run): Promise<void> {
  return applyEach(run, ({ ahead }) => ahead === 'joins', true);
}

/** A rollout needs Ready nodes, and may point their kubelets at a new DNS cache. */
export function applyNewFoundations(run: Run): Promise<void> {
  return applyEach(run, ({ ahead }) => ahead !== undefined);
}

/** What goes is removed last, once its replacement stands and no kubelet depends on it. */
export async function applyAddons(run: Run): Promise<void> {
  await run.onEach(run.work.tools ?? [], (node) =>
    step(
      node.host.name,
      'set its tools',
      () => activities.setTools({ ...node, release: finalRelease(run) }, run.spec.addons?.tools ?? []),
      { skippable: true },
    ),
  );
  await applyEach(run, ({ ahead }) => ahead === undefined);
  for (const name of run.work.addons?.removals ?? []) {
    await unlessSkipped(
      step(undefined, `remove ${name}`, () => activities.removeAddon(run.scope, setupOf(run), name), {
        skippable: true,
      }),
    );
  }
}
