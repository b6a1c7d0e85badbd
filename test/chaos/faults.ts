// What is done to a worker, the server or a host. One fault runs at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { lab, until } from '../e2e/lab.ts';
import { aimed, isAt, type Point, type Way } from './points.ts';
import type { Halt, Rig } from './rig.ts';
import type { Watch } from './watch.ts';

/** Longer than a heartbeat's timeout, and than the silence after which SSH gives up. */
const PARTITION_MS = 20_000;

interface Strike extends Halt {
  rig: Rig;
  point: Point;
  watch: Watch;
}

/** Gives the moments of one activity from now on, and a way to stop collecting them. */
function follow({ rig, moment: { key } }: Strike): [Halt[], () => void] {
  const seen: Halt[] = [];
  const listener = (halt: Halt): unknown => halt.moment.key === key && seen.push(halt);
  rig.listeners.add(listener);
  return [seen, () => rig.listeners.delete(listener)];
}

/** Lets the command run for a while. An activity that ends sooner is held at its end, until it is released in turn. */
async function midway(strike: Strike): Promise<Halt> {
  const { rig, point, moment } = strike;
  let hold!: (halt: Halt) => unknown;
  const ended = new Promise<Halt>((arrive) => {
    hold = (halt) =>
      halt.moment.key === moment.key &&
      halt.moment.place === 'after' &&
      new Promise<void>((goOn) => arrive({ ...halt, release: () => (halt.release(), goOn()) }));
  });
  rig.listeners.add(hold);
  strike.release();
  return Promise.race([ended, sleep(point.ms, strike)]).finally(() => rig.listeners.delete(hold));
}

/** One that gives `false` has found nothing to strike. */
const FAULTS: Record<Way, (strike: Strike) => Promise<unknown>> = {
  async 'kill the worker'({ rig, worker }) {
    await rig.killWorker(worker);
    rig.addWorker();
  },

  'kill the server': ({ rig, release }) => rig.killServer(() => (release(), sleep(2000))),

  'cut SSH': async ({ point }) =>
    (await lab.on(point.node, "pkill -9 --count -f '^sshd(-session)?: ops' || (($? == 1))")).trim() !== '0',

  async 'restart the host'({ point: { node }, watch }) {
    watch.excuse(node);
    await lab.restart(node);
  },

  async partition({ point: { node }, watch }) {
    watch.excuse(node, PARTITION_MS);
    await lab.cut(node);
    await sleep(PARTITION_MS);
    await lab.mend(node);
  },

  // The folder keeps what it had, and has no room for more, until the activity has failed.
  async 'fill the disk'(strike) {
    const { node, folder } = strike.point;
    const [seen, stop] = follow(strike);
    await lab.on(
      node,
      `mkdir -p ${folder} /run/full; mount -t tmpfs -o size=1m,mode=700 full /run/full
       head -c 1m /dev/zero >/run/full/ballast; mount --bind /run/full ${folder}`,
    );
    strike.release();
    const retried = (): boolean => seen.some(({ moment }) => moment.attempt > strike.moment.attempt);
    await until('the full disk to fail the activity', () => retried() || strike.watch.asksForPerson).finally(() => {
      stop();
      return lab.on(node, `umount --lazy ${folder} /run/full; rmdir /run/full`);
    });
  },

  async 'freeze the worker'(strike) {
    const { rig, worker, release } = strike;
    const [seen, stop] = follow(strike);
    worker.kill('SIGSTOP');
    rig.addWorker();
    await until(
      'another worker to finish the activity',
      () => seen.some(({ moment }) => moment.place === 'after'),
      300,
    );
    stop();
    release();
    worker.kill('SIGCONT');
    // Time for whatever harm it can do. Then it goes as it would on a deployment.
    await sleep(8000);
    worker.kill('SIGTERM');
  },
};

interface Tally {
  struck: string[];
  missed: Point[];
}

/** Strikes each point once. `finish` waits for the last fault to be over. */
export function disturb(rig: Rig, watch: Watch, points: Point[]): { finish(): Promise<Tally> } {
  const armed = new Set(points);
  const struck: string[] = [];
  const failures: unknown[] = [];
  const oneAtATime = pLimit(1);
  let striking: string | undefined;

  async function strike(halt: Halt): Promise<void> {
    const due = [...armed].find((one) => isAt(one, halt.moment));
    if (due === undefined || !rig.lives(halt.worker) || halt.worker.killed) return;
    armed.delete(due);
    const point = aimed(due, halt.moment);
    striking = halt.moment.key;
    if (point.way === 'restart the host') await watch.othersAreUp(point.node);
    const isDuring = point.place === 'during' && halt.moment.place !== 'after';
    const at = isDuring ? await midway({ ...halt, rig, point, watch }) : halt;
    const place = at.moment.place === 'after' ? 'after' : point.place;
    const command = at.moment.place === 'command' ? ` (command ${at.moment.index + 1})` : '';
    const line = `${point.activity} on node${point.node}, ${place}${command}: ${point.way}`;
    console.log(`${new Date().toISOString()} ${line}`);
    const hit = await FAULTS[point.way]({ ...at, rig, point, watch }).finally(at.release);
    // With no connection yet, it is cut once there is one.
    if (hit === false) armed.add({ ...point, place: 'between', index: 0 });
    else struck.push(line);
  }

  // A fault may wait for its activity's retry, which therefore must not wait for the fault.
  const listener = (halt: Halt): unknown =>
    halt.moment.key !== striking &&
    [...armed].some((point) => isAt(point, halt.moment)) &&
    oneAtATime(() =>
      strike(halt)
        .catch((error) => failures.push(error))
        .finally(() => (striking = undefined)),
    );
  rig.listeners.add(listener);
  return {
    async finish() {
      rig.listeners.delete(listener);
      await oneAtATime(() => undefined);
      if (failures.length > 0) throw failures[0];
      return { struck, missed: [...armed] };
    },
  };
}
