import { createHmac } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { canonical, type Json } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { fitsSocketPath } from '../workers/embedded/control.ts';
import { replaceFile } from '../workers/embedded/home.ts';
import { agentLink, ownAgent, pointAt } from './agent-link.ts';
import type { ClusterOptions } from './cluster-options.ts';
import type { LiteralSecret } from './literal-secrets.ts';
import type { TypedRequest } from './request.ts';
import { askPassword } from './terminal/prompt.ts';

const PROMPTS = [
  { option: 'askPass', flag: '-k', label: 'SSH password: ', variable: 'ansible_password' },
  { option: 'askBecomePass', flag: '-K', label: 'sudo password: ', variable: 'ansible_become_password' },
  { option: 'askVaultPass', flag: '--ask-vault-pass', label: 'Vault password: ', variable: undefined },
] as const;

export type Passwords = Map<(typeof PROMPTS)[number], string>;

/** A request that is safe in a history, and the files that it refers to. */
export interface Stash {
  request: InventoryRequest;
  /** The same for the same command, whatever the terminal, the agent or the passwords typed. */
  identity: unknown;
  write(): void;
  remove(): void;
}

/** A worker on another machine cannot read files written here, and its server keeps input in the clear. */
export function refuseLocalSecrets(options: ClusterOptions, secrets: LiteralSecret[]): void {
  const flags = PROMPTS.filter(({ option }) => options[option]).map(({ flag }) => ({
    message: `${flag} works only with the embedded worker.`,
    remedy: 'Keep the password on the worker, in a file or in the inventory.',
  }));
  const literals = secrets.map(({ name, opaque }) => ({
    message: `-e gives the secret ${name} literally, and the Temporal server would keep it in the history.`,
    remedy: opaque
      ? `Refer to a secret of the worker's: -e '{"${name}": {"env": "NAME"}}'.`
      : 'Put it in a file on the worker, and name that: -e @FILE.',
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
export function stashSecrets(
  typed: TypedRequest,
  literals: LiteralSecret[],
  passwords: Passwords,
  folder: string,
  key: Buffer,
): Stash {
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
    for (const { name, value, opaque } of literals.filter((literal) => literal.layer === layer)) {
      if (opaque) {
        open.set(name, { file: keep(nameFor([name, value]), String(value)) });
      } else {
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

  const agent = ownAgent();
  const link = agentLink(folder);
  const socket = agent !== undefined && { keelson_ssh_agent_socket: fitsSocketPath(link) ? link : agent };

  return {
    request: { ...request, defaults: { ...defaults, ...socket } },
    identity: { ...request, directory: undefined },
    write() {
      if (files.size === 0 && agent === undefined) return;
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      for (const [path, content] of files) replaceFile(path, content);
      if (agent !== undefined) pointAt(agent, link);
    },
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}
