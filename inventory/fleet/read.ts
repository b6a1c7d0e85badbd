import { basename, dirname, isAbsolute, posix, resolve } from 'node:path';
import type { Fleet, FleetCluster } from '../../cluster/fleet/fleet.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';
import { isGit, type InventorySource } from '../../cluster/request.ts';
import { expandHome, readText } from '../ansible/files.ts';
import { checkSource, parseGitSource, plainRemote } from '../git/source.ts';
import type { InventoryOrigin } from '../origin.ts';
import { parseFleetFile } from './file.ts';

const DEFAULT_SOAK_SECONDS = 600;

/** `prod/hosts.ini`, `prod/` and `prod.yml` are all `prod`. */
function nameOf(source: InventorySource): string {
  const path = isGit(source) ? posix.join(plainRemote(source.git), source.path ?? '') : source;
  const file = basename(path).replace(/\.(ini|ya?ml|json)$/, '');
  return /^(hosts|inventory)$/.test(file) ? basename(dirname(path)) : file;
}

/** A relative path starts beside the fleet file: in a repository, at the commit that the file was read from. */
function locate(written: string, { pinned }: InventoryOrigin, file: string): InventorySource {
  const [fleet = ''] = [pinned.inventory].flat();
  const elsewhere = parseGitSource(written);
  if (elsewhere) return elsewhere;
  if (!isGit(fleet) || isAbsolute(expandHome(written))) return resolve(dirname(file), expandHome(written));
  const path = posix.join(posix.dirname(fleet.path ?? ''), written);
  const beside = { ...fleet, path };
  checkSource(beside);
  return beside;
}

/** The origin's inventory is the fleet file. The rest of its request goes for every cluster. */
export function readFleet(origin: InventoryOrigin): Fleet {
  const request = origin.pinned;
  const [source, ...others] = [origin.local.inventory].flat();
  if (source === undefined || others.length > 0) throw new Refused('Name one fleet file.');
  if (request.limit !== undefined) throw new Refused('A fleet takes no limit. Leave clusters out of its file instead.');
  const file = resolve(request.directory ?? '', expandHome(source));
  const { content, problemAt } = parseFleetFile(readText(file), file);

  const problems: Problem[] = [];
  const [names, inventories] = [new Set<string>(), new Set<string>()];
  const waves = content.waves.map((wave, waveIndex) => ({
    name: wave.name ?? `wave-${waveIndex + 1}`,
    parallel: wave.parallel ?? content.parallel ?? 1,
    soakSeconds: wave.soak ?? content.soak ?? DEFAULT_SOAK_SECONDS,
    clusters: wave.clusters.map((entry, index): FleetCluster => {
      const complain = (message: string): number =>
        problems.push(problemAt(['waves', waveIndex, 'clusters', index], message));
      const inventory = entry.inventory.map((written) => {
        try {
          return locate(written, origin, file);
        } catch (error) {
          if (!(error instanceof Refused)) throw error;
          complain(error.message);
          return written;
        }
      });
      const name = entry.name ?? nameOf(inventory[0] ?? '');
      const identity = JSON.stringify([inventory, entry.queue]);
      if (inventories.has(identity)) complain('This inventory is listed twice.');
      else if (names.has(name)) complain(`Two clusters are named ${name}. Give one a "name".`);
      names.add(name);
      inventories.add(identity);
      const own = entry.vault_password_file === undefined ? [] : [{ file: entry.vault_password_file }];
      const vaultPasswords = [...own, ...(request.vaultPasswords ?? [])];
      return {
        name,
        request: { ...request, inventory, vaultPasswords },
        to: entry.to ?? content.to,
        queue: entry.queue,
      };
    }),
  }));
  if (problems.length > 0) throw new Refused(problems);
  return { waves };
}
