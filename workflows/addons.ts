/** Networks, DNS components, add-ons and tools. */
import type { AddonSetup } from '../activities/addons/index.ts';
import type { AddonTurn } from '../cluster/addons/plan.ts';
import type { AddonSpec, AddonsSpec } from '../cluster/addons/table.ts';
import type { Release } from '../cluster/spec.ts';
import { activities } from './activities.ts';
import { step, unlessSkipped } from './operation/index.ts';
import type { Run } from './run.ts';
import { onEachHost } from './slices/chores.ts';
import { stepOnEach } from './slices/steps.ts';

function setupOf({ spec }: Run): AddonSetup {
  const { wanted, tools, ...setup } = spec.addons as AddonsSpec;
  return setup;
}

function finalRelease({ work }: Run): Release {
  return work.stages.at(-1)?.release ?? work.release;
}

async function applyEach(run: Run, chosen: (turn: AddonTurn) => boolean, begin = false): Promise<void> {
  for (const { name, digests, amend, yielded } of (run.work.addons?.turns ?? []).filter(chosen)) {
    const addon = run.spec.addons?.wanted.find((one) => one.name === name) as AddonSpec;
    const task = {
      addon,
      digests,
      begin,
      yielded,
      amend: amend ? run.work.joins.map((host) => run.host(host).nodeName) : undefined,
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

/** Networks and DNS components, on which a rollout depends. */
export function applyFoundations(run: Run): Promise<void> {
  return applyEach(run, ({ ahead }) => ahead !== undefined);
}

/** While a node that was passed over may still depend on it, it is left for the next `apply`. */
async function remove(run: Run, name: string): Promise<void> {
  const leftovers = run.work.addons?.leftovers?.[name];
  const nodes = run.members(run.work.nodes);
  const passedOver = (): boolean => leftovers !== undefined && nodes.some((node) => run.leftBehind.has(node));
  const take = (label: string, remember: boolean): Promise<void> =>
    step(undefined, label, () => activities.removeAddon(run.scope, setupOf(run), { name, remember }), {
      skippable: true,
    });
  if (passedOver()) return;
  if (!leftovers?.length) return take(`remove ${name}`, false);
  await take(`remove ${name}`, true);
  const label = `delete the files of ${name}`;
  await stepOnEach(run, nodes, { label, activity: 'clearLeftovers', args: () => [leftovers], skippable: true });
  if (!passedOver()) await take(`forget ${name}`, false);
}

const setTools = onEachHost<{ host: string; release: Release; tools: AddonsSpec['tools'] }>(
  'set tools',
  (node, _run, { host, release, tools }) =>
    unlessSkipped(
      step(host, 'set its tools', () => activities.setTools({ ...node, release }, tools), { skippable: true }),
    ),
);

/** What goes is removed last, once its replacement stands and no kubelet depends on it. */
export async function applyAddons(run: Run): Promise<void> {
  const wanted = { release: finalRelease(run), tools: run.spec.addons?.tools ?? [] };
  await setTools(
    run,
    (run.work.tools ?? []).map((host) => ({ host, ...wanted })),
  );
  await applyEach(run, ({ ahead }) => ahead === undefined);
  for (const name of run.work.addons?.removals ?? []) await unlessSkipped(remove(run, name));
}
