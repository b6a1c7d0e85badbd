import { createHmac } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { InventoryRequest } from '../../cluster/request.ts';

const VARIABLES_OR_HOOKS = /^(group_vars|host_vars|kubeadm\..+\.d)$/;

const kindOf = (path: string): ReturnType<typeof statSync> => statSync(path, { throwIfNoEntry: false });

function filesIn(folder: string, recursive: boolean): string[] {
  if (!kindOf(folder)?.isDirectory()) return [];
  const names = readdirSync(folder, { recursive, encoding: 'utf8' });
  return names.filter((name) => !/(^|\/)\.|~$/.test(name)).map((name) => join(folder, name));
}

function filesOf(source: string): string[] {
  const isFolder = kindOf(source)?.isDirectory();
  const beside = isFolder ? source : dirname(source);
  const neighbours = filesIn(beside, false);
  const folders = neighbours.filter((path) => VARIABLES_OR_HOOKS.test(basename(path)));
  return [...(isFolder ? neighbours : [source]), ...folders.flatMap((folder) => filesIn(folder, true))];
}

/**
 * Tells whether the inventory's files were edited between two commands. An operation goes by what it read at its
 * start, and a person who has corrected a setting must not take it for applied. Keyed, since the files hold passwords.
 */
export function edition({ inventory, vars }: InventoryRequest, key: Buffer): string {
  const extra = [vars ?? []].flat().flatMap((layer) => (typeof layer === 'string' ? [layer.slice(1)] : []));
  const digest = createHmac('sha256', key);
  const paths = [inventory].flat().filter((source) => typeof source === 'string');
  for (const path of [...paths.flatMap(filesOf), ...extra].sort()) {
    if (kindOf(path)?.isFile()) digest.update(`${path}\0`).update(readFileSync(path));
  }
  return digest.digest('hex');
}
