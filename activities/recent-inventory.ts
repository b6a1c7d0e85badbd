/**
 * A secret that is a variable is read from the whole inventory. If each activity of each host loaded that anew, the
 * work would grow with the square of the hosts.
 */
import { canonical } from '../cluster/json.ts';
import { loadInventory, type LoadedInventory } from '../inventory/load.ts';
import type { InventoryOrigin } from '../inventory/origin.ts';

const FEW_HOSTS = 50;
const LIFE_MS = 10_000;

const recent = new Map<string, Promise<LoadedInventory>>();

/** A large inventory as it was at most some seconds ago, and a small one as it is. */
export function recentInventory(origin: InventoryOrigin): Promise<LoadedInventory> {
  const key = canonical(origin.local);
  const known = recent.get(key);
  if (known !== undefined) return known;
  const loading = loadInventory(origin);
  const forget = (): void => void recent.delete(key);
  recent.set(key, loading);
  loading.then(
    ({ inventory }) => (inventory.hosts.length > FEW_HOSTS ? setTimeout(forget, LIFE_MS).unref() : forget()),
    forget,
  );
  return loading;
}
