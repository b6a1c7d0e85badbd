// The cases that simulated hosts must also pass, on real ones. Where the two differ, these are right.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createShells } from '../../activities/ssh/pool.ts';
import { casesOn } from '../contract/cases.ts';
import { checker } from '../contract/check.ts';
import { Keelson } from './keelson.ts';
import { lab } from './lab.ts';

const [keelson, shells] = [new Keelson(), createShells()];
let inventory: string;
let check: Awaited<ReturnType<typeof checker>>;

beforeAll(async () => {
  await lab.reset(2);
  inventory = lab.inventory({ controlPlanes: [1], workers: [2] });
  check = await checker(shells, inventory, 'http://10.77.0.1:8080');
});
afterAll(() => Promise.all([keelson.stop(), shells.close()]));

describe('on a blank host', () => {
  for (const one of casesOn('blank')) test(one.name, () => check(one));
});

describe('in a cluster', () => {
  beforeAll(async () => {
    const { code, output } = await keelson.run('install', '--yes', '-i', inventory);
    expect(code, output).toBe(0);
    await keelson.stop();
  });
  for (const one of casesOn('cluster')) test(one.name, () => check(one));
});
