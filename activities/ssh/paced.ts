import pLimit from 'p-limit';
import type { Shells } from './shell.ts';

const COMMANDS_AT_ONCE = 100;

/**
 * For one activity, which may ask every host of a cluster. A thousand answers at once would keep the worker from its
 * handshakes and heartbeats for so long that hosts, and the worker itself, would be taken for dead.
 */
export function paced(shells: Shells): Shells {
  const limit = pLimit(COMMANDS_AT_ONCE);
  return {
    exec: (login, script, options) => limit(() => shells.exec(login, script, options)),
    close: () => shells.close(),
  };
}
