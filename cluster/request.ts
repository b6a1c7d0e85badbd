import type { JsonObject } from './json.ts';

/** Where a worker finds a secret. Histories hold these in place of the secret. */
export type SecretRef = { env: string } | { file: string };

/** Names an inventory and what to lay over it. Paths are the worker's. */
export interface InventoryRequest {
  inventory: string | string[];
  /** Ansible's extra variables. In a list later entries win, and `"@path"` names a file of them. */
  vars?: JsonObject | (JsonObject | string)[];
  /** Variables below everything in the inventory, which is where Ansible puts `-u`, `-k` and `--private-key`. */
  defaults?: JsonObject;
  vaultPasswords?: SecretRef[];
  /** An Ansible host pattern. */
  limit?: string | string[];
  /** What relative paths in variables start from. By default, the worker's working directory. */
  directory?: string;
}

/** Where workers take operations from. */
export const TASK_QUEUE = 'keelson';
