/** Time that passes only when everything waits for it, so that a minute of retries costs no minute. */
import { syncBuiltinESMExports } from 'node:module';
import { install } from '@sinonjs/fake-timers';

const realTimeout = setTimeout;
const realNow = performance.now.bind(performance);

/** What Node calls work that ends by itself in real time: the worker reading its inventory, for example. */
const REAL_WORK = /^(FSReq|CloseReq|FileHandleCloseReq|ProcessWrap)/;
const STUCK_MS = 30_000;
/** Most of that work is over within so many turns of the event loop. */
const SPINS = 20;

const realPause = (): Promise<unknown> => new Promise((resolve) => realTimeout(resolve, 1));

/** Node lists none of Web Crypto's work among its resources, so it is counted here. */
let ciphering = 0;
const subtle = Object.getPrototypeOf(crypto.subtle) as Record<string, (...args: unknown[]) => Promise<unknown>>;
for (const name of Object.keys(subtle)) {
  const real = subtle[name]!;
  subtle[name] = function (this: unknown, ...args) {
    ciphering++;
    return real.apply(this, args).finally(() => ciphering--);
  };
}

let beforeTick: (() => void) | undefined;
let setTime: ((now: number) => void) | undefined;

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Calls back whenever time is about to pass. */
export function onWaiting(callback: (() => void) | undefined): void {
  beforeTick = callback;
}

/** Timers keep their distance. */
export function setNow(now: number): void {
  if (setTime === undefined) throw new Error('The clock is real.');
  setTime(now);
}

/** The whole process is on the fake clock until `action` ends. Timers that it leaves never fire. */
export async function inFakeTime<T>(now: number, action: () => Promise<T>): Promise<T> {
  const clock = install({ now, toFake: ['Date', 'setTimeout', 'clearTimeout'], shouldClearNativeTimers: true });
  syncBuiltinESMExports();
  setTime = (time) => clock.setSystemTime(time);
  try {
    let over = false;
    const outcome = action();
    void Promise.allSettled([outcome]).then(() => (over = true));
    let idleSince: number | undefined;
    for (let turns = 1; ; turns++) {
      await new Promise(setImmediate);
      if (over) break;
      const resources = process.getActiveResourcesInfo();
      if (resources.includes('Immediate')) continue;
      if (ciphering > 0 || resources.some((kind) => REAL_WORK.test(kind))) {
        if (turns % SPINS === 0) await realPause();
      } else if (clock.countTimers() > 0) {
        idleSince = undefined;
        beforeTick?.();
        clock.next();
      } else if (realNow() - (idleSince ??= realNow()) < STUCK_MS) {
        await realPause();
      } else {
        throw new Error('Everything waits, and no timer is set.');
      }
    }
    return await outcome;
  } finally {
    setTime = beforeTick = undefined;
    clock.uninstall();
    syncBuiltinESMExports();
  }
}
