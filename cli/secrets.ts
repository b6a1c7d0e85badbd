import { createHmac } from 'node:crypto';
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { canonical, isObject, type Json, type JsonObject } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { SECRET_VARIABLES } from '../inventory/secret-names.ts';
import { fitsSocketPath } from '../workers/embedded/control.ts';
import { replaceFile } from '../workers/embedded/home.ts';
import type { ClusterOptions } from './cluster-options.ts';
import type { TypedRequest } from './request.ts';
import { askPassword } from './terminal/prompt.ts';

const PROMPTS = [
  { option: 'askPass', flag: '-k', label: 'SSH password: ', variable: 'ansible_password' },
  { option: 'askBecomePass', flag: '-K', label: 'sudo password: ', variable: 'ansible_become_password' },
  { option: 'askVaultPass', flag: '--ask-vault-pass', label: 'Vault password: ', variable: undefined },
] as const;

const URL_WITH_PASSWORD = /:\/\/[^\s/:]*:[^\s/]+@/;
/** A template that only says where a value is. */
const POINTER = /^\{\{\s*(\w+|lookup\(\s*['"](env|file)['"]\s*,[^(){}]*\))\s*\}\}$/;
const SECRET_NAMES = new Set<string>(SECRET_VARIABLES);

export type Passwords = Map<(typeof PROMPTS)[number], string>;

/** A request that is safe in a history, and the files that it refers to. */
export interface Stash {
  request: InventoryRequest;
  /** The same for the same command, whatever the terminal, the agent or the passwords typed. */
  identity: unknown;
  write(): void;
  remove(): void;
}

function isReference(value: Json): boolean {
  const entries = isObject(value) ? Object.entries(value) : [];
  return entries.length === 1 && entries.every(([key, to]) => /^(env|file|aws)$/.test(key) && typeof to === 'string');
}

function holdsSecret(name: string, value: Json): boolean {
  if (value === null || value === '' || typeof value === 'boolean' || isReference(value)) return false;
  if (typeof value === 'string' && POINTER.test(value)) return false;
  if (SECRET_NAMES.has(name) || /^(password|token)$/.test(name)) return true;
  if (typeof value === 'object') return Object.entries(value).some(([key, inner]) => holdsSecret(key, inner));
  return typeof value === 'string' && URL_WITH_PASSWORD.test(value);
}

function secretsIn(vars: JsonObject | string): [string, Json][] {
  return typeof vars === 'string' ? [] : Object.entries(vars).filter(([name, value]) => holdsSecret(name, value));
}

/** A worker on another machine cannot read files written here, and its server keeps input in the clear. */
export function refuseLocalSecrets(options: ClusterOptions, request: TypedRequest): void {
  const flags = PROMPTS.filter(({ option }) => options[option]).map(({ flag }) => ({
    message: `${flag} works only with the embedded worker.`,
    remedy: 'Keep the password on the worker, in a file or in the inventory.',
  }));
  const literals = request.vars.flatMap(secretsIn).map(([name]) => ({
    message: `-e gives the secret ${name} literally, and the Temporal server would keep it in the history.`,
    remedy: `Put it in a file on the worker (-e @FILE), or refer to it: -e '{"${name}": {"env": "NAME"}}'.`,
  }));
  const problems = [...flags, ...literals].map((problem) => ({ severity: 'error' as const, ...problem }));
  if (problems.length > 0) throw new Refused(problems);
}

export async function askPasswords(options: ClusterOptions): Promise<Passwords> {
  const passwords: Passwords = new Map();
  let sshPassword = '';
  for (const prompt of PROMPTS.filter(({ option }) => options[option])) {
    const typed = await askPassword(prompt.label);
    if (prompt.option === 'askPass') sshPassword = typed;
    // As in Ansible, an empty sudo password means the SSH password.
    passwords.set(prompt, prompt.option === 'askBecomePass' ? typed || sshPassword : typed);
  }
  return passwords;
}

export function stashNothing(request: TypedRequest): Stash {
  return { request, identity: { ...request, directory: undefined }, write() {}, remove() {} };
}

/** Moves every secret out of the request, to files in `folder`. Nothing is written until `write()`. */
export function stashSecrets(typed: TypedRequest, passwords: Passwords, folder: string, key: Buffer): Stash {
  const files = new Map<string, string>();
  const keep = (name: string, content: string): string => {
    files.set(join(folder, name), content);
    return join(folder, name);
  };
  // Another value is another input. The name is keyed, because it lands in the history.
  const nameFor = (value: Json): string =>
    createHmac('sha256', key).update(canonical(value)).digest('hex').slice(0, 16);

  const vars = typed.vars.flatMap((layer): TypedRequest['vars'] => {
    if (typeof layer === 'string') return [layer];
    const open = new Map(Object.entries(layer));
    const hidden: string[] = [];
    for (const [name, value] of secretsIn(layer)) {
      if (SECRET_NAMES.has(name) && typeof value === 'string' && !/\{[{%]|\n$/.test(value)) {
        open.set(name, { file: keep(nameFor([name, value]), value) });
      } else {
        // A reference stands for opaque text. A URL, a list or a template must still be read, so it becomes `-e @file`.
        open.delete(name);
        hidden.push(`@${keep(`${nameFor([name, value])}.json`, JSON.stringify({ [name]: value }))}`);
      }
    }
    return [Object.fromEntries(open), ...hidden];
  });

  const defaults = { ...typed.defaults };
  const vaultPasswords = [...(typed.vaultPasswords ?? [])];
  for (const [{ variable }, password] of passwords) {
    const reference = { file: keep(variable ?? 'vault_password', password) };
    if (variable === undefined) vaultPasswords.push(reference);
    else defaults[variable] = reference;
  }
  const request = { ...typed, vars, defaults, vaultPasswords };

  // The agent's socket changes with each login, so the operation is given a link that the next command can repoint.
  const agent = process.env.SSH_AUTH_SOCK ? resolve(process.env.SSH_AUTH_SOCK) : undefined;
  const link = join(folder, 'agent');
  const socket = agent !== undefined && { keelson_ssh_agent_socket: fitsSocketPath(link) ? link : agent };

  return {
    request: { ...request, defaults: { ...defaults, ...socket } },
    identity: { ...request, directory: undefined },
    write() {
      if (files.size === 0 && agent === undefined) return;
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      for (const [path, content] of files) replaceFile(path, content);
      if (agent === undefined) return;
      symlinkSync(agent, `${link}.${process.pid}`);
      renameSync(`${link}.${process.pid}`, link);
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
