import { z } from 'zod';
import { isObject, type JsonObject } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';

const text = z.string().regex(/^[^\0]+$/);
const variables = z.custom<JsonObject>(isObject);
const secretRef = z.union([
  z.strictObject({ env: text }),
  z.strictObject({ file: text }),
  z.strictObject({ aws: text }),
]);
const source = z.union([text, z.strictObject({ git: text, ref: text.nullish(), path: text.nullish() })]);

const FIELDS: Record<keyof InventoryRequest, [z.ZodType, string]> = {
  inventory: [
    z.union([source, z.array(source).min(1)]),
    'a path, a {"git": URL, "ref": REF, "path": PATH}, or a list of those',
  ],
  vars: [
    z.union([variables, z.array(z.union([variables, text]))]).nullish(),
    'a map of variables, or a list of maps and "@file" names',
  ],
  defaults: [variables.nullish(), 'a map of variables'],
  vaultPasswords: [
    z.array(secretRef).nullish(),
    'a list of {"env": NAME}, {"file": PATH} and {"aws": ID}, never the password itself',
  ],
  limit: [z.union([text, z.array(text)]).nullish(), 'a host pattern, or a list of them'],
  directory: [text.nullish(), 'the path of a folder'],
  commits: [z.record(z.string(), z.string().regex(/^[\da-f]{40}$/)).nullish(), 'left out'],
};

/** The request may be whatever was typed after `temporal workflow start`. Its other fields are the operation's. */
export function checkShape(request: unknown): void {
  if (!isObject(request)) throw new Refused('The input must be an object, such as {"inventory": "hosts.ini"}.');
  const wrong = Object.entries(FIELDS).filter(([name, [schema]]) => !schema.safeParse(request[name]).success);
  if (wrong.length === 0) return;
  throw new Refused(
    wrong.map(([name, [, expected]]) => ({ severity: 'error', message: `In the input, ${name} must be ${expected}.` })),
  );
}
