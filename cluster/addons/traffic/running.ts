/** What a cluster already runs, which Kubespray or a person may have installed. */
import semver from 'semver';
import { Refused } from '../../problem.ts';

/** Before these, MetalLB is set up by a ConfigMap, and the others' manifests name their parts differently. */
export const OLDEST = { metallb_version: '0.13.2', ingress_nginx_version: '1.2.0', cert_manager_version: '1.10.0' };

/** Of a tag such as `v1.2.3` or `v1.2.3-patched@sha256:…`. */
export function versionInTag(tag: string | undefined): string | undefined {
  return /^v?(\d+\.\d+\.\d+)(?![\d.])/.exec(tag ?? '')?.[1];
}

/** For a manifest's URL. A cluster may run a version that Keelson can neither keep nor upgrade unasked. */
export function installable(version: string, name: keyof typeof OLDEST): string {
  if (semver.gte(version, OLDEST[name])) return version;
  const message = `The cluster runs version ${version}, which Keelson cannot keep.`;
  throw new Refused([
    { severity: 'error', message, remedy: `Set ${name} to ${OLDEST[name]} or later, to upgrade it.` },
  ]);
}
