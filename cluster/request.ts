import type { JsonObject } from './json.ts';

/** Where a worker finds a secret. Histories hold these in place of the secret. */
export type SecretRef =
  | { env: string }
  | { file: string }
  /** A name or an ARN in AWS Secrets Manager. `ID#KEY` is one field of a secret that is a JSON object. */
  | { aws: string };

export interface GitSource {
  /** The remote's URL, without credentials. */
  git: string;
  /** A branch, a tag or a whole commit id. By default, the remote's default branch. */
  ref?: string;
  /** The inventory's file or folder in the repository. By default, its root. */
  path?: string;
}

export type InventorySource = string | GitSource;

/** Names an inventory and what to lay over it. Paths are the worker's. */
export interface InventoryRequest {
  inventory: InventorySource | InventorySource[];
  /** Ansible's extra variables. In a list later entries win, and `"@path"` names a file of them. */
  vars?: JsonObject | (JsonObject | string)[];
  /** Variables below everything in the inventory, which is where Ansible puts `-u`, `-k` and `--private-key`. */
  defaults?: JsonObject;
  vaultPasswords?: SecretRef[];
  /** An Ansible host pattern. */
  limit?: string | string[];
  /** What relative paths start from. By default, the first repository's root, or the worker's working directory. */
  directory?: string;
  /** What each `URL#REF` stood for when the operation first read it. A worker sets this, and no client can. */
  commits?: Record<string, string>;
}

/** A request whose repositories are on this machine's disk. */
export interface LocalRequest extends InventoryRequest {
  inventory: string | string[];
}

export function isGit(source: InventorySource): source is GitSource {
  return typeof source === 'object' && source !== null;
}

/** As it is typed after `-i`. */
export function describeSource(source: InventorySource): string {
  if (!isGit(source)) return source;
  const { git, ref = '', path } = source;
  const fragment = `${ref}${path ? `:${path}` : ''}`;
  return `git+${git}${fragment && `#${fragment}`}`;
}

/** Where workers take operations from. */
export const TASK_QUEUE = 'keelson';
