import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Refused } from '../../../cluster/problem.ts';
import { keptPassword } from './password-lookup.ts';
import { shortName } from './plugins.ts';
import { str } from './printing.ts';
import { expandHome } from '../files.ts';
import { asString, bind, defined, table, TemplateError, truthy, Undefined } from './values.ts';
import type { Data, Keywords } from './values.ts';

/** All that a template can reach. */
export interface Context {
  /** What relative paths start from. */
  directory: string;
  variable(name: string): Data | undefined;
  /** The text of a file, decrypted if it is a vault. */
  read(path: string): string;
  /** Records that the template has seen this secret. */
  taint(secret: string): void;
}

type Lookup = (term: string, options: Keywords, context: Context) => Data;

const RUN_CODE = ['pipe', 'lines'];

const LOOKUPS = table<Lookup>({
  env: (term, options) => {
    const [fallback = ''] = bind(['default'], [], options);
    const [name = ''] = term.trim().split(/\s/);
    return Object.hasOwn(process.env, name) ? (process.env[name] ?? '') : fallback;
  },
  vars: (name, options, context) => {
    const [fallback = new Undefined('there is no such variable', name)] = bind(['default'], [], options);
    const value = context.variable(name);
    return value === undefined ? fallback : value;
  },
  file: (term, options, context) => {
    const [lstrip = false, rstrip = true] = bind(['lstrip', 'rstrip'], [], options);
    const path = ['files', '.'].map((folder) => resolve(context.directory, folder, expandHome(term))).find(existsSync);
    if (path === undefined) throw new TemplateError('the file lookup found no such file', term);
    try {
      const text = truthy(lstrip) ? context.read(path).trimStart() : context.read(path);
      return truthy(rstrip) ? text.trimEnd() : text;
    } catch (error) {
      throw error instanceof Refused ? new TemplateError('the file lookup failed', error.message) : error;
    }
  },
  password: (term, options, context) => {
    const password = keptPassword(term, options, context.directory);
    context.taint(password);
    return password;
  },
});

export function lookup([fullName = null, ...terms]: Data[], keywords: Keywords, context: Context): Data {
  const name = shortName(asString(fullName));
  if (RUN_CODE.includes(name))
    throw new TemplateError(`the ${name} lookup runs a command, which a template may not do`);
  const find = LOOKUPS.get(name);
  if (find === undefined) {
    throw new TemplateError(`only the lookups ${[...LOOKUPS.keys()].join(', ')} are supported, and not this one`, name);
  }
  const options = new Map([...keywords].filter(([key]) => key !== 'wantlist' && key !== 'errors'));
  const wantList = truthy(keywords.get('wantlist') ?? false);
  // A password that could not be kept is refused whatever `errors` says.
  const forgiving = name !== 'password' && (keywords.get('errors') ?? 'strict') !== 'strict';
  let found: Data[];
  try {
    found = terms.map((term) => find(str(defined(term)), options, context));
  } catch (error) {
    if (forgiving && error instanceof TemplateError && error.site === undefined) return wantList ? [] : null;
    throw error;
  }
  if (wantList || found.length === 0) return found;
  if (found.length === 1) return found[0] ?? null;
  return found.every((item) => typeof item === 'string') ? found.join(',') : found;
}
