/** The variables that say which release of a runtime's program to take, and from where. */
import type { JsonObject } from '../../cluster/json.ts';
import { RUNTIME_PROGRAMS } from '../../cluster/runtimes/programs.ts';
import type { RuntimeProgram, RuntimeVersions } from '../../cluster/runtimes/settings.ts';
import type { Scope } from '../scope.ts';

// prettier-ignore
export const RUNTIME_SOURCES = {
  crio: { url: 'crio_download_url', version: 'crio_version', digests: 'crio_archive_checksums', digest: 'crio_archive_checksum' },
  skopeo: { url: 'skopeo_download_url', version: 'skopeo_version', digests: 'skopeo_binary_checksums', digest: 'skopeo_binary_checksum' },
  criDockerd: { url: 'cri_dockerd_download_url', version: 'cri_dockerd_version', digests: 'cri_dockerd_archive_checksums', digest: 'cri_dockerd_archive_checksum' },
  crun: { url: 'crun_download_url', version: 'crun_version', digests: 'crun_checksums', digest: 'crun_binary_checksum' },
  runsc: { url: 'gvisor_runsc_download_url', version: 'gvisor_version', digests: 'gvisor_runsc_binary_checksums', digest: 'gvisor_runsc_binary_checksum' },
  runscShim: { url: 'gvisor_containerd_shim_runsc_download_url', version: 'gvisor_version', digests: 'gvisor_containerd_shim_binary_checksums', digest: 'gvisor_containerd_shim_binary_checksum' },
  youki: { url: 'youki_download_url', version: 'youki_version', digests: 'youki_checksums', digest: 'youki_archive_checksum' },
  kata: { url: 'kata_containers_download_url', version: 'kata_containers_version', digests: 'kata_containers_binary_checksums', digest: 'kata_containers_binary_checksum' },
} as const;

/** Some makers name an architecture as `uname -m` does. */
export function machinePlaceholders(url: string): JsonObject {
  const isOurs = Object.values(RUNTIME_SOURCES).some((names) => names.url === url);
  return isOurs
    ? { ansible_architecture: '{machine}', ansible_facts: { architecture: '{machine}', system: 'Linux' } }
    : {};
}

/** YAML reads an unquoted 20260817.0 as a whole number, and the digests are known by the name with its `.0`. */
export function runtimeVersionsOf(scope: Scope, programs: RuntimeProgram[]): RuntimeVersions {
  return Object.fromEntries(
    programs.flatMap((program) => {
      const version = scope.get(RUNTIME_SOURCES[program].version);
      const key = RUNTIME_PROGRAMS[program].version;
      if (version === undefined) return [];
      return [[key, key === 'gvisor' && /^\d+$/.test(version) && version >= '20250407' ? `${version}.0` : version]];
    }),
  );
}
