/** An inventory in a repository must be all there: a missing `group_vars` would be taken for an empty one. */
import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refused } from '../../cluster/problem.ts';
import { isWithin } from '../disk.ts';

const READ_BESIDE_A_FILE = /^(group_vars|host_vars|kubeadm\..+\.d)$/;

function refuse(file: string, message: string, remedy: string): never {
  throw new Refused([{ severity: 'error', file, message, remedy }]);
}

function check(path: string, root: string, seen: Set<string>): void {
  const real = existsSync(path) ? realpathSync(path) : undefined;
  if (real === undefined || !isWithin(real, root)) {
    refuse(path, 'This link leads out of the repository, or into a submodule.', 'Commit the files themselves.');
  }
  if (seen.has(real) || !statSync(real).isDirectory()) return;
  seen.add(real);
  const names = readdirSync(path).filter((name) => !name.startsWith('.'));
  // git keeps no empty folders, so this one stands for a submodule.
  if (real !== root && readdirSync(path).length === 0) {
    refuse(path, 'This is a submodule, which Keelson does not fetch.', 'Name its repository as another inventory.');
  }
  for (const name of names) check(join(path, name), root, seen);
}

export function checkWhole(source: string, checkout: string): void {
  const [root, seen] = [realpathSync(checkout), new Set<string>()];
  if (!existsSync(dirname(source)) || !lstatSync(source, { throwIfNoEntry: false })) {
    refuse(source, 'The commit has no such file or folder.', "Give a path from the repository's root.");
  }
  check(source, root, seen);
  if (statSync(source).isDirectory()) return;
  const beside = readdirSync(dirname(source)).filter((name) => READ_BESIDE_A_FILE.test(name));
  for (const name of beside) check(join(dirname(source), name), root, seen);
}
