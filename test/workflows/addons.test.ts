import { afterAll, beforeAll, describe, test } from 'vitest';
import type { AddonWork } from '../../cluster/addons/plan.ts';
import type { AddonsSpec } from '../../cluster/addons/table.ts';
import { pin } from '../../cluster/pinned.ts';
import { planCluster } from '../../cluster/planner/plan.ts';
import { blank, installed } from '../cluster/facts.ts';
import { aSpec } from '../cluster/specs.ts';
import { failing, startStage, type Scene, type Stage } from './stage.ts';

let stage: Stage;
beforeAll(async () => void (stage = await startStage()));
afterAll(() => stage.stop());

const spec = aSpec({ controlPlanes: 1, workers: 1 });

function play(facts: Scene['facts'], addons: AddonWork, on: Scene['on'] = {}) {
  const { verdict, plan, work } = planCluster(spec, facts, { goal: 'apply' });
  const wanted = addons.turns.map(({ name }) => ({ name }));
  const survey = () => ({
    spec: pin({ ...spec, addons: { wanted } as AddonsSpec }),
    plan: { ...plan, hash: 'hash', changes: [{ host: 'cluster', action: 'change add-ons', reason: '' }] },
    ...{ verdict, work: { ...work, addons }, epoch: 0 },
  });
  return stage.play({ spec, facts, on: { survey, ...on } });
}

const about = (calls: string[]) => calls.filter((line) => /Addon|Leftovers|joinNode|proveCluster/.test(line));

describe.concurrent('add-ons', () => {
  test('a network is begun before nodes join, and all are applied before the cluster is proved', async ({ expect }) => {
    const turns: AddonWork['turns'] = [
      { name: 'net', digests: [], ahead: 'joins' },
      { name: 'cache', digests: [], ahead: 'rollout' },
      { name: 'web', digests: [] },
    ];
    const run = await play(blank(spec), { turns, removals: [] });
    await run.result();
    expect(about(run.calls)).toEqual([
      'applyAddon net begin',
      'joinNode node2',
      'applyAddon net',
      'applyAddon cache',
      'applyAddon web',
      'proveCluster',
    ]);
  });

  test('one that does not get ready can be skipped, and the next has its turn', async ({ expect }) => {
    const turns = ['slow', 'web'].map((name) => ({ name, digests: [] }));
    const run = await play(
      installed(spec),
      { turns, removals: [] },
      { 'applyAddon slow': failing('Unhealthy', 'No pod.') },
    );
    expect(await run.question()).toMatchObject({ reason: expect.stringContaining('No pod.') });
    await run.tell('skip');
    await run.result();
    expect(about(run.calls)).toEqual(['applyAddon slow', 'applyAddon web', 'proveCluster']);
  });

  const removal = { turns: [], removals: ['multus', 'cache'], leftovers: { multus: ['/etc/cni/a'], cache: [] } };

  test('one with files on nodes is forgotten only once they are gone', async ({ expect }) => {
    const run = await play(installed(spec), removal);
    await run.result();
    expect(about(run.calls).map((line) => line.replace(/ node\d/, ''))).toEqual([
      'removeAddon multus remember',
      'clearLeftovers',
      'clearLeftovers',
      'removeAddon multus',
      'removeAddon cache',
      'proveCluster',
    ]);
  });

  test('past a skipped node, what concerns every node is left for the next run', async ({ expect }) => {
    const run = await play(installed(spec), removal, { 'clearLeftovers node2': failing('NeedsPerson', 'Gone.') });
    await run.question();
    await run.tell('skip');
    await run.result();
    expect(run.calls.filter((line) => line.startsWith('removeAddon'))).toEqual(['removeAddon multus remember']);
  });
});
