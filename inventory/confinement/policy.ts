/** What a worker lets an operation's input name. An inventory that it admits is trusted, and the input is not. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, isAbsolute } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import { isWithin } from '../disk.ts';
import { checkSource, plainRemote } from '../git/source.ts';

export interface Confinement {
  roots: string[];
  /** The branches of each remote. An empty list stands for all of its branches and tags. */
  remotes: Map<string, string[]>;
  /** Names of variables, and `@PATH` for files of them. */
  vars: string[];
  /** `env:NAME`, `file:PATH` and `aws:ID`. */
  secrets: string[];
  /** The file names of executable inventories. */
  programs: string[];
}

const PREFIX = 'KEELSON_ALLOWED_';
const FORMS = {
  ROOTS: [/^\//, 'an absolute path'],
  REMOTES: [/./, 'URL or URL#BRANCH'],
  VARS: [/^(\w+|@\/.+)$/, "a variable's name, or @ and an absolute path"],
  SECRETS: [/^(env:\w+|file:\/.+|aws:.+)$/, 'env:NAME, file:/PATH or aws:ID'],
  PROGRAMS: [/^[^/]+$/, "a file's name, without its folder"],
} as const;

function listIn(env: NodeJS.ProcessEnv, name: keyof typeof FORMS): string[] {
  const items = (env[PREFIX + name] ?? '').split(/[,\n]/).flatMap((item) => item.trim() || []);
  const [form, expected] = FORMS[name];
  const wrong = items.findIndex((item) => !form.test(item));
  if (wrong >= 0) throw new Refused(`Entry ${wrong + 1} of ${PREFIX}${name} must be ${expected}.`);
  return items;
}

function remotesIn(entries: string[]): Confinement['remotes'] {
  const sources = entries.map((entry) => {
    const [git = '', ref] = entry.replace(/^git\+/, '').split('#');
    checkSource({ git, ref });
    return { url: plainRemote(git), ref };
  });
  return new Map(
    sources.map(({ url }) => {
      const refs = sources.filter((other) => other.url === url).map(({ ref }) => ref);
      return [url, refs.every(Boolean) ? (refs as string[]) : []];
    }),
  );
}

/** Any one of the settings confines the worker, even an empty one, and those left out then allow nothing. */
export function confinementIn(env: NodeJS.ProcessEnv = process.env): Confinement | undefined {
  if (Object.keys(FORMS).every((name) => env[PREFIX + name] === undefined)) return undefined;
  return {
    roots: listIn(env, 'ROOTS'),
    remotes: remotesIn(listIn(env, 'REMOTES')),
    vars: listIn(env, 'VARS'),
    secrets: listIn(env, 'SECRETS'),
    programs: listIn(env, 'PROGRAMS'),
  };
}

/** For a worker that starts. A misspelt name would leave it unconfined. */
export function checkConfinement(env: NodeJS.ProcessEnv): void {
  const unknown = Object.keys(env).find(
    (name) => name.startsWith(PREFIX) && !Object.hasOwn(FORMS, name.slice(PREFIX.length)),
  );
  if (unknown !== undefined) {
    throw new Refused(`There is no setting ${unknown}. After ${PREFIX} comes ${Object.keys(FORMS).join(', ')}.`);
  }
  confinementIn(env);
}

export function notAllowed(what: string, setting: keyof typeof FORMS): Refused {
  return new Refused(`This worker is confined, and ${PREFIX}${setting} does not allow ${what}.`);
}

/** Both as it is written and where its links lead. A link outside the roots could be repointed after this check. */
export function isInside(path: string, roots: string[]): boolean {
  if (!isAbsolute(path) || !existsSync(path)) return false;
  const folders = roots.flatMap((root) => (existsSync(root) ? [root, realpathSync(root)] : []));
  return [path, realpathSync.native(path)].every((form) => folders.some((folder) => isWithin(form, folder)));
}

/** Whoever names an inventory could otherwise run any hook or script that lies beside one. */
export function admitProgram(file: string): void {
  if (confinementIn()?.programs.includes(basename(file)) === false) throw notAllowed(`running ${file}`, 'PROGRAMS');
}
