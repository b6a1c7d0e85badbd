// One round of each side: blank hosts, an install, and then perhaps an upgrade of that same cluster.
import { appendFileSync } from 'node:fs';
import { lab, until } from '../../test/e2e/lab.ts';
import { Keelson } from './keelson.ts';

// As in the lab's inventory.
export const CONTROL_PLANES = 3;
export const WORKERS = 2;
export const FROM = '1.33.4';
export const TO = '1.34.3';

/** In seconds, but for the memory. */
export interface Round {
  install: number;
  upgrade?: number;
  secondApply?: number;
  workerMegabytes?: number;
}

async function seconds(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** A time counts only if the work left the cluster that was asked for. The check itself is not timed. */
async function secondsToReach(version: string, work: () => Promise<unknown>): Promise<number> {
  const taken = await seconds(work);
  await until(`every node to be Ready and uncordoned at ${version}`, async () => {
    const nodes = await lab.on(1, 'kubectl get nodes --no-headers --request-timeout=10s');
    const good = nodes.split('\n').filter((line) => / Ready /.test(line) && line.endsWith(` v${version}`));
    if (good.length !== CONTROL_PLANES + WORKERS) throw new Error(`the nodes are\n${nodes}`);
    return true;
  });
  return taken;
}

export async function byHandRound(withUpgrade: boolean, log: string): Promise<Round> {
  const measure = (action: 'install' | 'upgrade', version: string): Promise<number> =>
    secondsToReach(version, async () => {
      appendFileSync(log, `$ by-hand ${action}\n${await lab.byHand(action, CONTROL_PLANES, WORKERS, version)}`);
    });
  await lab.reset(CONTROL_PLANES + WORKERS);
  const install = await measure('install', FROM);
  return { install, upgrade: withUpgrade ? await measure('upgrade', TO) : undefined };
}

export async function keelsonRound(withUpgrade: boolean, log: string): Promise<Round> {
  await lab.reset(CONTROL_PLANES + WORKERS);
  const keelson = new Keelson(log);
  try {
    const install = await secondsToReach(FROM, () => keelson.run('apply', '--yes'));
    const afterInstall = keelson.workerPeakMegabytes();

    const { changes } = JSON.parse(await keelson.run('plan', '--json')) as { changes: unknown[] };
    if (changes.length > 0) throw new Error(`The plan is not empty after the install. See ${log}`);
    const secondApply = await seconds(() => keelson.run('apply', '--yes'));

    const upgrade = withUpgrade
      ? await secondsToReach(TO, () => keelson.run('upgrade', '--yes', '--to', TO))
      : undefined;
    return { install, upgrade, secondApply, workerMegabytes: Math.max(afterInstall, keelson.workerPeakMegabytes()) };
  } finally {
    keelson.stop();
  }
}
