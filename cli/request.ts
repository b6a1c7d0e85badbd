import { createHash } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, extname, posix, resolve } from 'node:path';
import type { JsonObject } from '../cluster/json.ts';
import { Refused } from '../cluster/problem.ts';
import { describeSource, isGit, TASK_QUEUE, type InventoryRequest, type InventorySource } from '../cluster/request.ts';
import { parseGitSource, plainRemote } from '../inventory/git/source.ts';
import { taskQueueIn } from '../workers/task-queue.ts';
import type { ClusterOptions } from './cluster-options.ts';

/** What the flags say, with any literal secrets still in it. It must not be sent anywhere as it is. */
export interface TypedRequest extends InventoryRequest {
  inventory: InventorySource[];
  vars: (JsonObject | string)[];
  defaults: JsonObject;
}

/** A shell leaves the tilde alone in `--private-key=~/key` and `@~/vars.yml`. */
export const absolute = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, homedir));

const isHostList = (source: string): boolean => source.includes(',') && !existsSync(source);

export function inventorySources({ inventory = [] }: ClusterOptions): InventorySource[] {
  if (inventory.length === 0 || inventory.includes('')) {
    throw new Refused('Name the inventory with -i. `keelson init DIR` writes a new one.');
  }
  return inventory.map((source) => parseGitSource(source) ?? (isHostList(source) ? source : absolute(source)));
}

/** Spares a mistyped path the wait for a server. */
export function requireSources(sources: InventorySource[]): void {
  const missing = sources.find((source) => !isGit(source) && !isHostList(source) && !existsSync(source));
  if (missing === undefined) return;
  throw new Refused(`The inventory ${describeSource(missing)} does not exist. Check its path.`);
}

/** Two branches of one inventory are one cluster, so the ref is left out. */
function placeOf(source: InventorySource): string {
  if (isGit(source)) return `${plainRemote(source.git)}${posix.resolve('/', source.path ?? '')}`;
  return existsSync(source) ? realpathSync(source) : source;
}

/** All changing operations on one inventory share a workflow id, so the server lets only one of them run. */
export function operationId(sources: InventorySource[], queue = taskQueueIn()): string {
  const paths = [...new Set(sources.map(placeOf))].sort();
  const [first = ''] = paths;
  const file = basename(first, extname(first));
  const name = /^(hosts|inventory)$/.test(file) ? basename(dirname(first)) : file;
  // Two sites may keep different clusters at one path, and workflow ids are shared by a whole namespace.
  const site = queue === TASK_QUEUE ? '' : queue;
  const digest = createHash('sha256')
    .update(JSON.stringify(paths) + site)
    .digest('hex');
  return `${
    name
      .replace(/[^a-z0-9]+/gi, '-')
      .replace(/^-/, '')
      .slice(0, 20) || 'cluster'
  }-${digest.slice(0, 10)}`;
}

async function extraVars(args: string[]): Promise<TypedRequest['vars']> {
  if (args.length === 0) return [];
  const { parseExtraVars } = await import('../inventory/ansible/extra-vars.ts');
  return args.map((arg) => (arg.startsWith('@') ? `@${absolute(arg.slice(1))}` : parseExtraVars(arg)));
}

export async function typedRequest(options: ClusterOptions): Promise<TypedRequest> {
  const { user, privateKey, acceptNewHostKeys, limit, vaultPasswordFile = [] } = options;
  // An unset shell variable must not turn a change of one host into a change of all.
  if (limit?.trim() === '') throw new Refused('--limit is empty. Name hosts or groups, or leave it out.');
  const inventory = inventorySources(options);
  return {
    inventory,
    vars: await extraVars(options.extraVars ?? []),
    defaults: {
      ...(user !== undefined && { ansible_user: user }),
      // The weaker of the variable's two names, so that the inventory wins under either.
      ...(privateKey !== undefined && { ansible_private_key_file: absolute(privateKey) }),
      ...(acceptNewHostKeys === true && { keelson_accept_new_host_keys: true }),
    },
    vaultPasswords: vaultPasswordFile.map((file) => ({ file: absolute(file) })),
    limit,
    // A repository's relative paths start from its root, on whichever machine it is read.
    directory: inventory.some(isGit) ? undefined : process.cwd(),
  };
}
