/** Which releases of CRI-O, cri-dockerd and the extra runtimes a host gets when the inventory names none. */
import semver from 'semver';
import { shippedVersions } from '../digests.ts';
import { RUNTIME_PROGRAMS } from './programs.ts';
import type { RuntimeProgram, RuntimeVersions } from './settings.ts';

type Versions = RuntimeVersions & { kubernetes: string };

const PROGRAMS = Object.keys(RUNTIME_PROGRAMS) as RuntimeProgram[];

export function isRuntimeVersion(key: string): key is keyof RuntimeVersions {
  return PROGRAMS.some((program) => RUNTIME_PROGRAMS[program].version === key);
}

/** CRI-O has a minor for each of Kubernetes'. Where Keelson knows no release of it, the one before serves. */
function crioFor(kubernetes: string): string {
  const known = shippedVersions('crio');
  return known.find((version) => semver.minor(version) <= semver.minor(kubernetes)) ?? known.at(-1) ?? '';
}

export function runtimeVersion(program: RuntimeProgram, release: Versions): string {
  const named = release[RUNTIME_PROGRAMS[program].version];
  return named ?? (program === 'crio' ? crioFor(release.kubernetes) : (shippedVersions(program)[0] ?? ''));
}

export function installedRuntimeVersions(programs: Partial<Record<string, { version: string }>>): RuntimeVersions {
  return Object.fromEntries(
    PROGRAMS.flatMap((program) => {
      const version = programs[program]?.version;
      return version === undefined ? [] : [[RUNTIME_PROGRAMS[program].version, version] as const];
    }),
  );
}

/** What has to move when a host's Kubernetes does, though the inventory is silent. */
export function followingKubernetes(from: Versions, kubernetes: string, named: RuntimeVersions = {}): RuntimeVersions {
  // It would otherwise pass the named release on the way, and go back to it at the end.
  if (named.crio !== undefined) return {};
  if (from.crio === undefined || semver.minor(from.kubernetes) === semver.minor(kubernetes)) return {};
  const crio = crioFor(kubernetes);
  return semver.minor(crio) > semver.minor(from.crio) ? { crio } : {};
}
