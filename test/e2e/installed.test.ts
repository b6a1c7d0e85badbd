// Keelson as npm installs it, away from the checkout. `npm run test:installed` makes the two installs.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, describe, test } from 'vitest';
import { nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab } from './lab.ts';

const INSTALLS = process.env.KEELSON_INSTALLS ?? '';

const PROGRAM = `import { signals, statusQuery, TASK_QUEUE, type InputOf, type ResultOf } from 'keelson';
const input: InputOf<'upgradeCluster'> = { inventory: { git: 'https://example.com/ops.git' }, to: '1.34.3' };
// @ts-expect-error A version is text.
export const wrong: InputOf<'upgradeCluster'> = { ...input, to: 1.34 };
export const hash = (plan: ResultOf<'planCluster'>): string => plan.hash;
console.log(TASK_QUEUE, statusQuery.name, signals.approve.name);
`;

describe.skipIf(INSTALLS === '').concurrent('an install', () => {
  beforeAll(() => lab.reset(2));

  test.for([
    ['tarball', 1],
    ['git', 2],
  ] as const)('from %s builds a cluster', async ([kind, n], { expect, onTestFinished }) => {
    const bin = join(INSTALLS, kind, 'bin/keelson');
    expect(realpathSync(bin)).toBe(join(realpathSync(INSTALLS), kind, 'lib/node_modules/keelson/dist/cli/main.js'));
    const keelson = new Keelson({}, [bin]);
    onTestFinished(() => keelson.stop());
    await keelson.succeed('apply', '--yes', '-i', lab.inventory({ controlPlanes: [n], workers: [n] }));
    expect((await nodes(n))[`node${n}`]).toMatchObject({ ready: true });
  });

  test.sequential("gives types and messages to a user's own program", ({ expect }) => {
    const cwd = join(INSTALLS, 'program');
    mkdirSync(cwd);
    symlinkSync(join(INSTALLS, 'tarball/lib/node_modules'), join(cwd, 'node_modules'));
    writeFileSync(join(cwd, 'main.mts'), PROGRAM);
    const flags = ['--strict', '--skipLibCheck', '--module', 'nodenext'];
    execFileSync(resolve('node_modules/.bin/tsc'), [...flags, 'main.mts'], { cwd, stdio: 'inherit' });
    expect(execFileSync(process.execPath, ['main.mjs'], { cwd, encoding: 'utf8' })).toBe('keelson status approve\n');
  });
});
