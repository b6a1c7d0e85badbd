import { isObject, type Json } from '../../cluster/json.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { isSecretAt, leavesOf, userinfoIn } from '../sealing.ts';
import { SECRET_VARIABLES } from '../secret-names.ts';
import { VARIABLES } from '../variables/table.ts';

function isLiteralSecret(name: string, value: Json): boolean {
  const variable = VARIABLES.get(name);
  return leavesOf(value).some(({ leaf, path }) => {
    if (leaf === '' || /^\s*(\{\{[^{}]*\}\}\s*$|\$ANSIBLE_VAULT;)/.test(leaf)) return false;
    if (leaf.includes('://') && userinfoIn(leaf).some((userinfo) => /:(?!\{\{)/.test(userinfo))) return true;
    if (['env', 'file', 'aws'].includes(String(path.at(-1)))) return false;
    return SECRET_VARIABLES.has(name) || (variable !== undefined && isSecretAt(variable, path));
  });
}

/** A request lands in the workflow's history, where anyone who can see the workflow reads it. */
export function literalSecrets({ vars = [], defaults = {} }: InventoryRequest): Problem[] {
  const given = [vars, defaults].flat().filter(isObject);
  return given
    .flatMap((variables) => Object.entries(variables))
    .filter(([name, value]) => isLiteralSecret(name, value))
    .map(([name]) => ({
      severity: 'error',
      message: `${name} holds a secret, and what is given with the operation is kept in its history.`,
      remedy: SECRET_VARIABLES.has(name)
        ? 'Give a reference, {"env": "NAME"}, {"file": "PATH"} or {"aws": "ID"}, or set it in the inventory.'
        : 'Set it in the inventory, or in a file that -e @FILE names.',
    }));
}
