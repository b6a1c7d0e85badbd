import { expect, test } from 'vitest';
import * as workflows from '../../workflows/index.ts';
import { createSimulatedShells } from '../sim/shells.ts';
import { World } from '../sim/world.ts';
import { readCoverage } from './coverage.ts';
import { SCENARIOS } from './scenarios.ts';
import { KEELSON_ACTIVITIES } from './stage.ts';

const REMEDY = 'Add a scenario to test/sweep/scenarios.ts, and run `npm run test:sweep -- --cover SCENARIO`';

const coverage = readCoverage();
const unswept = (names: string[]) => names.filter((name) => ![...coverage.values()].flat().includes(name));

test('each scenario has been recorded', () => {
  expect([...coverage.keys()], REMEDY).toEqual(Object.keys(SCENARIOS));
});

test('each workflow type is in a scenario', () => {
  expect(unswept(Object.keys(workflows)), REMEDY).toEqual([]);
});

test('each activity is in a scenario', () => {
  expect(unswept(Object.keys(KEELSON_ACTIVITIES(createSimulatedShells(new World())))), REMEDY).toEqual([]);
});
