// Two clusters of one host each. Each test goes on from the one before.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectNothingLeft, nodes } from './cluster.ts';
import { Keelson } from './keelson.ts';
import { lab, until } from './lab.ts';

const keelson = new Keelson();
const FLEET = join(keelson.home, 'fleet.yml');
const SERVER = '/etc/kubernetes/manifests/kube-apiserver.yaml';
const status = async () => JSON.parse((await keelson.succeed('fleet', 'status', FLEET, '--json')).stdout).clusters;

beforeAll(async () => {
  await lab.reset(2);
  const [staging, prod] = [1, 2].map((n) => lab.inventory({ controlPlanes: [n], workers: [n] }));
  await Promise.all([staging, prod].map((inventory) => keelson.succeed('apply', '--yes', '-i', inventory)));
  writeFileSync(
    FLEET,
    `to: 1.34.3
waves:
  - { name: canary, soak: 25s, clusters: [{ name: staging, inventory: ${staging} }] }
  - { name: rest, clusters: [{ name: prod, inventory: ${prod} }] }
`,
  );
});
afterAll(() => keelson.stop());

test('one approval covers both plans, and the fleet halts when the canary is unhealthy', async () => {
  const asked = await keelson.run('fleet', 'upgrade', FLEET, '--json');
  expect(asked.code, asked.output).toBe(3);
  const { plan } = JSON.parse(asked.stdout);
  expect(new Set(plan.changes.map(({ host }) => host))).toEqual(new Set(['fleet', 'staging', 'prod']));
  await keelson.succeed('approve', '-i', FLEET, '--plan-hash', plan.hash);

  const watch = keelson.start('watch', '-i', FLEET);
  await watch.prints(/soak canary.*started/);
  await lab.on(1, `mv ${SERVER} /root/; pkill -9 -x kube-apiserver`);
  expect(await watch.ended).toMatchObject({
    code: 3,
    output: expect.stringMatching(/staging: "check health" needs a person:\s+.*halted. The API does not answer/),
  });
  expect(await status()).toMatchObject([
    { name: 'staging', troubles: ['The API does not answer.'] },
    { name: 'prod', versions: ['1.33.4'], troubles: [] },
  ]);
});

test('it finishes after resume, through kill -9', async () => {
  await lab.on(1, `mv /root/kube-apiserver.yaml ${SERVER}`);
  await until('the canary to be mended', async () => (await status())[0].troubles.length === 0);
  await keelson.succeed('resume', '-i', FLEET);
  const { code, output } = await keelson.throughCrashes(
    ['fleet', 'upgrade', FLEET],
    [() => until('prod to be cordoned', async () => (await nodes(2)).node2.cordoned, 400)],
  );
  expect(code, output).toBe(0);
  for (const n of [1, 2]) {
    expect((await nodes(n))[`node${n}`]).toMatchObject({ ready: true, cordoned: false, kubelet: 'v1.34.3' });
    await expectNothingLeft([n], n);
  }
  expect((await keelson.succeed('fleet', 'status', FLEET)).stdout).toMatch(
    /^CLUSTER.*\nstaging +canary +1.34.3 +1\/1 +1\/1 +Healthy.\nprod +rest +1.34.3 +1\/1 +1\/1 +Healthy.\n$/,
  );
  await keelson.record('upgradeFleet', 'fleet-halted-at-its-canary');
  await keelson.record('upgradeCluster', 'upgrade-in-a-fleet');
});
