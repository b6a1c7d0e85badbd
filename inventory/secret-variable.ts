import { Refused } from '../cluster/problem.ts';
import { seal } from '../cluster/sealed.ts';
import type { Inventory } from './ansible/inventory.ts';
import { isReference } from './sealing.ts';

/**
 * A seal for a variable that holds a secret or a reference to one. Undefined if the variable is unset or empty.
 * Throws `Refused` if it holds anything else.
 */
export function sealedVariable(inventory: Inventory, host: string, variable: string): string | undefined {
  const value = inventory.value(host, variable)?.value;
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value !== 'object') return seal({ host, variable });
  if (isReference(value)) return seal(value);
  throw new Refused([
    {
      severity: 'error',
      message: `${variable} is neither text nor a reference to a secret.`,
      remedy: 'Write the secret in quotes, or as {env: NAME}, {file: PATH} or {aws: ID}.',
      ...inventory.definitions(host).get(variable)?.origin,
    },
  ]);
}
