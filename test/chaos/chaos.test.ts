// The story runs twice: undisturbed, and then with faults at points chosen from what the first run did.
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { expectNothingLeft, nodes } from '../e2e/cluster.ts';
import { lab, until, type Layout } from '../e2e/lab.ts';
import { showJournalsOnFailure } from '../e2e/members.ts';
import { differences, endState } from './end-state.ts';
import { disturb } from './faults.ts';
import { operate, start } from './operate.ts';
import { choosePoints, type Point, type Traced } from './points.ts';
import { Rig, type Halt } from './rig.ts';
import { STORY, type Chapter } from './story.ts';
import { Watch } from './watch.ts';

const SEED = process.env.KEELSON_CHAOS_SEED ?? '1';
const FOLDER = process.env.KEELSON_CHAOS_FOLDER ?? mkdtempSync(join(tmpdir(), 'keelson-chaos-'));

interface Outcome {
  trace: Traced[];
  state: string[];
  struck: string[];
  resumed: string[];
}

const pathOf = (run: string, name: string): string => join(FOLDER, `${run}-${name}.json`);
const outcomeOf = (run: string, name: string): Outcome => JSON.parse(readFileSync(pathOf(run, name), 'utf8'));
const hostsOf = ({ controlPlanes, workers }: Layout): number[] => [...controlPlanes, ...workers];

function useRig(run: string): Rig {
  const rig = new Rig(join(FOLDER, run));
  beforeAll(() => {
    rmSync(rig.home, { recursive: true, force: true });
    mkdirSync(rig.home, { recursive: true });
    return rig.start();
  });
  afterAll(() => rig.stop());
  return rig;
}

/** Always in one folder, as a schedule remembers where its inventory is. */
function writeInventory({ home }: Rig, layout: Layout): string {
  cpSync(lab.inventory(layout), join(home, 'inventory'), { recursive: true });
  return join(home, 'inventory');
}

async function expectSettled(layout: Layout): Promise<void> {
  const names = hostsOf(layout).map((n) => `node${n}`);
  await until(
    'every node to be Ready, and every pod of the system to run',
    async () => {
      const found = await nodes();
      await lab.on(1, 'kubectl wait -n kube-system --for condition=Ready pod --all --timeout 0');
      return names.every((name) => found[name].ready);
    },
    180,
  );
  expect.soft(Object.values(await nodes()).filter(({ cordoned }) => cordoned)).toEqual([]);
  await expectNothingLeft(hostsOf(layout));
}

async function expectEmptyPlan(rig: Rig, layout: Layout): Promise<void> {
  const plan = await (await start(rig.client, 'planCluster', { inventory: writeInventory(rig, layout) })).result();
  expect.soft(plan.changes).toEqual([]);
}

async function live(rig: Rig, chapter: Chapter, points: Point[]): Promise<Outcome> {
  const { name, layout, leaves = layout } = chapter;
  await chapter.hosts?.();
  const inventory = writeInventory(rig, layout);
  if (chapter.installed) await operate(rig.client, 'installCluster', { inventory }, new Watch());
  const input = { inventory, ...(await chapter.prepare?.(rig.home, inventory)) };

  const trace: Traced[] = [];
  const note = ({ moment }: Halt): unknown => moment.place === 'after' && trace.push(moment);
  rig.listeners.add(note);
  const watch = new Watch(chapter.watched);
  const faults = disturb(rig, watch, points);
  const [operated] = await Promise.allSettled([operate(rig.client, name, input, watch)]);
  rig.listeners.delete(note);
  expect.soft(await watch.breaches()).toEqual([]);
  const { struck, missed } = await faults.finish();
  expect.soft(missed).toEqual([]);
  if (operated.status === 'rejected') throw operated.reason;

  if (leaves) await expectSettled(leaves);
  if (leaves && !chapter.evenEtcd) await expectEmptyPlan(rig, leaves);
  const state = await endState(hostsOf(layout), leaves !== null);
  await chapter.check?.();
  return { trace, state, struck, resumed: operated.value };
}

describe.skipIf(STORY.every(({ name }) => existsSync(pathOf('undisturbed', name))))('undisturbed', () => {
  const rig = useRig('undisturbed');

  test.for(STORY)('$name', async (chapter, context) => {
    context.onTestFinished(showJournalsOnFailure);
    const outcome = await live(rig, chapter, []);
    writeFileSync(pathOf('undisturbed', chapter.name), JSON.stringify(outcome));
    expect(outcome.resumed).toEqual([]);
  });
});

describe('disturbed', () => {
  const rig = useRig('disturbed');
  const tally: Record<string, string[]> = {};
  let points: Point[][];

  beforeAll(() => {
    const traces = Object.fromEntries(STORY.map(({ name }) => [name, outcomeOf('undisturbed', name).trace]));
    points = choosePoints(STORY, traces, SEED);
  });

  test.for(STORY)('$name', async (chapter, context) => {
    context.onTestFinished(showJournalsOnFailure);
    const outcome = await live(rig, chapter, points[STORY.indexOf(chapter)]);
    writeFileSync(pathOf('disturbed', chapter.name), JSON.stringify(outcome));
    tally[chapter.name] = outcome.struck;
    const { state } = outcomeOf('undisturbed', chapter.name);
    expect(differences(state, outcome.state)).toEqual({ missing: [], extra: [] });
  });

  test('every workflow was struck, at 40 or more points in all, in all seven ways', () => {
    const struck = Object.values(tally).flat();
    console.log(`${struck.length} points with seed ${SEED}. The records are in ${FOLDER}.`);
    expect(STORY.map(({ name }) => name).filter((name) => !tally[name]?.length)).toEqual([]);
    expect(struck.length).toBeGreaterThanOrEqual(40);
    expect(new Set(struck.map((line) => line.split(': ')[1])).size).toBe(7);
  });
});
