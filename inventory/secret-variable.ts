import { isObject, type Json } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import type { SecretRef } from '../cluster/request.ts';
import { seal } from '../cluster/sealed.ts';
import type { Inventory } from './ansible/inventory.ts';

/**
 * A seal for a variable that holds a secret or a reference to one. Undefined if the variable is unset or empty.
 * Throws `Refused` if it holds anything else.
 */
export function sealedVariable(inventory: Inventory, host: string, variable: string): string | undefined {
  const value = inventory.value(host, variable)?.value;
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value !== 'object') return seal({ host, variable });
  const reference = referenceIn(value);
  if (reference) return seal(reference);
  throw new Refused([
    {
      severity: 'error',
      message: `${variable} is neither text nor a reference to a secret.`,
      remedy: 'Write the secret in quotes, or as {env: NAME} or {file: PATH}.',
      ...inventory.definitions(host).get(variable)?.origin,
    },
  ]);
}

function referenceIn(value: Json): SecretRef | undefined {
  if (!isObject(value) || Object.keys(value).length !== 1) return undefined;
  if (typeof value.env === 'string') return { env: value.env };
  if (typeof value.file === 'string') return { file: value.file };
  return undefined;
}
