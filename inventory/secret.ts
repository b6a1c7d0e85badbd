import type { Json } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import type { InventorySecretRef } from '../cluster/sealed.ts';
import type { Inventory } from './ansible/inventory.ts';
import { at, sealReferences, userinfoIn } from './sealing.ts';
import { withPlaceholders } from './spec/downloads.ts';
import { VARIABLES } from './variables/table.ts';

/** The text that a seal stands for. */
export function secretAt(
  inventory: Inventory,
  { host, variable: name, path = [], part, quoted }: InventorySecretRef,
): string {
  const gone = new Refused(`${host}: ${name} held a secret when the operation began, and no longer does. Put it back.`);
  if (!inventory.hosts.includes(host)) throw gone;
  const given = (withPlaceholders(inventory, host, name) ?? inventory).value(host, name)?.value;
  const variable = VARIABLES.get(name);
  const value =
    variable && given !== undefined
      ? (variable.kind.schema.safeParse(sealReferences(variable, given)).data as Json)
      : given;
  const leaf = at(value, path);
  if (leaf === undefined || typeof leaf === 'object') throw gone;
  const secret = part === 'userinfo' ? userinfoIn(String(leaf))[0] : String(leaf);
  if (secret === undefined) throw gone;
  return quoted ? JSON.stringify(secret).slice(1, -1) : secret;
}
