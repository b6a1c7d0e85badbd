import type { Inode } from '../disk.ts';
import type { Call } from '../program.ts';
import { complain, tool } from '../tools/options.ts';

interface Hold {
  owner: unknown;
  shared: boolean;
  released: Promise<unknown>;
}

/** Only running scripts hold these, and a snapshot has none. A daemon's are in `Process.locks`. */
const holds = new WeakMap<Inode, Set<Hold>>();

/** False if the time ran out first. */
async function acquire({ host, signal }: Call, path: string, wanted: Hold, seconds: number): Promise<boolean> {
  // A file that has been removed is locked by nobody else.
  const inode = host.disk.stat(path);
  if (inode === undefined) return true;
  const held = holds.get(inode) ?? new Set();
  holds.set(inode, held);
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    signal.throwIfAborted();
    const script = [...held].find(({ owner, shared }) => owner !== wanted.owner && !(shared && wanted.shared));
    const daemon = [...host.processes.values()].find(({ locks }) => locks?.includes(path));
    if (!script && !daemon) break;
    if (Date.now() >= deadline) return false;
    const patience = daemon ? Math.min(200, deadline - Date.now()) : deadline - Date.now();
    await new Promise<void>((resolve) => {
      const wake = (): void => (clearTimeout(timer), signal.removeEventListener('abort', wake), resolve());
      const timer = patience === Infinity ? undefined : setTimeout(wake, patience);
      signal.addEventListener('abort', wake);
      void script?.released.then(wake);
    });
    host.tick();
  }
  const hold: Hold = { ...wanted, released: wanted.released.then(() => held.delete(hold)) };
  held.add(hold);
  return true;
}

export const flock = tool('flock s,shared n,nonblock w,timeout= close +', async (call, options) => {
  const [target = '', ...argv] = options.operands;
  const [shared, seconds] = [options.has('s'), options.has('n') ? 0 : Number(options.get('w') ?? Infinity)];
  if (argv.length === 0) {
    const open = call.descriptor(Number(target));
    if (open === undefined) return complain(call, `flock: ${target}: Bad file descriptor`, 65);
    return (await acquire(call, open.path, { owner: open, shared, released: open.closed }, seconds)) ? 0 : 1;
  }
  const path = call.path(target);
  if (!call.host.disk.stat(path)) call.host.disk.write(path, '');
  let release = (): void => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  try {
    return (await acquire(call, path, { owner: call, shared, released }, seconds)) ? await call.run(argv) : 1;
  } finally {
    release();
  }
});
