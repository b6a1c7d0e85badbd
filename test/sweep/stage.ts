/** A world, and the folder that its worker has: inventories, and a store for backups. */
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createActivities } from '../../activities/index.ts';
import { World, type Snapshot } from '../sim/world.ts';
import type { Registry } from './attempt.ts';
import { setNow, sleep } from './clock.ts';

/** How long a daemon takes to start. */
const LAG_MS = 1000;
/** Long enough for what restarts by itself, and short of what expires: a token, or a fence. */
const SETTLING_MS = [1000, 2000, 5000, 12_000, 20_000, 20_000];
const LONGEST_SCRIPT_MS = 400_000;

export const KEELSON_ACTIVITIES: Registry = (shells) => createActivities(shells).activities as ReturnType<Registry>;

export interface Still {
  world: Snapshot;
  now: number;
  backups: Map<string, Buffer>;
}

export class Stage {
  readonly folder = mkdtempSync(join(tmpdir(), 'keelson-sweep-'));
  readonly store = join(this.folder, 'backups');
  world = new World({ lagMs: LAG_MS });

  constructor(readonly registry: Registry = KEELSON_ACTIVITIES) {
    mkdirSync(this.store);
  }

  stored(): string[] {
    return readdirSync(this.store);
  }

  still(): Still {
    const backups = new Map(this.stored().map((name) => [name, readFileSync(join(this.store, name))]));
    return { world: this.world.snapshot(), now: Date.now(), backups };
  }

  /** Into a new world, so that nothing that still runs in the last one can reach it. */
  restore({ world, now, backups }: Still): void {
    setNow(now);
    this.world = worldFrom(world);
    for (const name of this.stored()) rmSync(join(this.store, name));
    for (const [name, content] of backups) writeFileSync(join(this.store, name), content);
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}

export function worldFrom(snapshot: Snapshot): World {
  const world = new World({ lagMs: LAG_MS });
  world.restore(snapshot);
  return world;
}

/** Lets scripts end and daemons catch up. */
export async function settle(world: World): Promise<void> {
  for (const ms of SETTLING_MS) {
    for (let waited = 0; world.busy && waited < LONGEST_SCRIPT_MS / SETTLING_MS.length; waited += 1000)
      await sleep(1000);
    await sleep(ms);
    for (const host of world.hosts.values()) host.tick();
  }
  await sleep(0);
}
