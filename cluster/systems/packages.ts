/** What all package managers have in common. */
import { Refused } from '../problem.ts';
import { sh, type Script } from '../shell.ts';
import type { HostSettings } from '../spec.ts';
import type { Package, PackageManager, Repository } from './system.ts';

export const STILL_LOCKED = 'Another program still has the package manager locked';
const LOCK_SECONDS = 600;

/** The environment, in which a proxy's password is in no argument, and `patiently COMMAND…`, which waits out a lock. */
export function packagePreamble(manager: PackageManager, { proxy, system }: HostSettings): Script {
  const { withoutProxy, lockSeconds = LOCK_SECONDS } = system.os?.packages ?? {};
  const environment = Object.entries({ ...manager.environment, ...(!withoutProxy && proxy) });
  return sh`${environment.map(([name, value]) => sh`export ${`${name}=${value}`}`)}
patiently() {
  local said status deadline seconds=${lockSeconds}; deadline=$((SECONDS + seconds))
  while true; do
    status=0; said=$("$@" 2>&1) || status=$?
    if ((status == 0)) || ! grep -Eq ${manager.locked} <<<"$said"; then printf '%s\n' "$said"; return "$status"; fi
    if ((SECONDS >= deadline)); then printf '%s\n' "$said" ${`${STILL_LOCKED} after ${lockSeconds} s.`}; exit 1; fi
    echo "Waiting for the lock of $1."; sleep 2
  done
}`;
}

/** Whether a package's whole version, such as `5:28.0.1-1~debian.12`, is the one that was asked for. */
export function isVersion(installed: string, wanted: string): boolean {
  const whole = wanted.includes(':') ? installed : installed.replace(/^\d+:/, '');
  return whole.startsWith(wanted) && /^($|[-.+~])/.test(whole.slice(wanted.length));
}

/**
 * Fills the array `wanted` with NAME or NAME=VERSION, for a package manager that takes only whole versions. `offered`
 * prints a package's versions, the newest first.
 */
export function resolveVersions(packages: Package[], offered: (name: string) => Script): Script {
  const words = packages.map(({ name, version }) =>
    version === undefined
      ? sh`wanted+=(${name})`
      : sh`found=''; asked=${version}
for version in $(${offered(name)}); do
  [[ $version- != "$asked"[-.+~]* && \${version#*:}- != "$asked"[-.+~]* ]] || found=\${found:-$version}
done
[[ -n $found ]] || { echo ${`No repository has ${name} ${version}.`}; exit 1; }
wanted+=(${name}"=$found")`,
  );
  return sh`${[sh`wanted=()`, ...words]}`;
}

/** A package manager would take anything else for an option, a pattern or a file. */
export function checkPackages(packages: Package[]): void {
  for (const { name, version = '0' } of packages) {
    if (!/^[a-z\d][\w.+-]*$/i.test(name)) throw new Refused(`${JSON.stringify(name)} is not a package's name.`);
    if (!/^\d[\w.:+~^-]*$/.test(version)) throw new Refused(`${JSON.stringify(version)} is not a version of ${name}.`);
  }
}

/** The URL may hold a password, so an error does not show it. */
export function checkRepository({ name, url, suite = '/', components = [] }: Repository): void {
  if (!/^\w[\w.-]*$/.test(name)) throw new Refused(`${JSON.stringify(name)} cannot name a repository.`);
  if (![url, suite, ...components].every((word) => /^[^\s#\p{Cc}]+$/u.test(word))) {
    throw new Refused(`The repository ${name} has a space, a line break or a # in its URL, suite or components.`);
  }
}
