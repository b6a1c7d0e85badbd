import type { InventoryRequest } from '../cluster/request.ts';
import { sealsIn } from '../cluster/sealed.ts';
import { isWorkerSetting } from '../workers/embedded/environment.ts';
import type { Backend } from './backend.ts';

/** Those of `names` that reading the inventory looks up, found by reading it here. */
async function lookedUp(request: InventoryRequest, names: string[]): Promise<string[]> {
  const { loadInventory } = await import('../inventory/load.ts');
  const real = process.env;
  const read = new Set<string | symbol>();
  process.env = new Proxy(real, {
    get(target, name) {
      read.add(name);
      return Reflect.get(target, name) as unknown;
    },
    getOwnPropertyDescriptor(target, name) {
      read.add(name);
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    // An executable inventory is handed all of them.
    ownKeys(target) {
      for (const name of names) read.add(name);
      return Reflect.ownKeys(target);
    },
  });
  try {
    const { spec } = (await loadInventory(request)).spec();
    for (const ref of sealsIn(JSON.stringify(spec)).values()) if ('env' in ref) read.add(ref.env);
  } catch {
    // What is wrong with the inventory is for the worker to say.
  } finally {
    process.env = real;
  }
  return names.filter((name) => read.has(name));
}

/**
 * An idle worker with another environment has been replaced by now, but a busy one cannot be. This says, if so, that
 * it would see other values than this command does.
 */
export async function staleEnvironment({ local }: Backend, request: InventoryRequest): Promise<string | undefined> {
  if (local === undefined || local.differing.length === 0) return undefined;
  const read = await lookedUp(request, local.differing);
  // The settings of `keelson serve` are meant to be its own.
  const stale = local.differing.filter(
    (name) => read.includes(name) || (local.form === 'embedded' && isWorkerSetting(name)),
  );
  if (stale.length === 0) return undefined;
  const worker = local.form === 'serve' ? '`keelson serve`' : 'The embedded worker is busy, and';
  return `${worker} keeps the environment that it started with, which differs from this command's in: ${stale.join(', ')}.`;
}
