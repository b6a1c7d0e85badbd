import type { Shells } from './shell.ts';

const COMMANDS_AT_ONCE = 100;

/**
 * For one activity, which may ask every host of a cluster. A thousand answers at once would keep the worker from its
 * handshakes and heartbeats for so long that hosts, and the worker itself, would be taken for dead.
 */
export function paced(shells: Shells): Shells {
  let running = 0;
  const waiting: (() => void)[] = [];
  return {
    async exec(login, script, options) {
      if (running < COMMANDS_AT_ONCE) running++;
      else await new Promise<void>((resolve) => waiting.push(resolve));
      try {
        return await shells.exec(login, script, options);
      } finally {
        const next = waiting.shift();
        if (next) next();
        else running--;
      }
    },
    close: () => shells.close(),
  };
}
