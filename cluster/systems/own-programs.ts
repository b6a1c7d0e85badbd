/** A host may have a containerd and a runc of its own, such as older ones for an older system. */
import type { ClusterSpec, HostSpec, Release } from '../spec.ts';
import type { OwnProgram } from './settings.ts';

export const OWN_PROGRAMS: OwnProgram[] = ['containerd', 'runc'];

/** The cluster's versions and downloads as they are for this host. */
export function clusterFor(cluster: ClusterSpec, { settings: { own } }: HostSpec): ClusterSpec {
  if (own === undefined) return cluster;
  return {
    ...cluster,
    versions: { ...cluster.versions, ...own.versions },
    downloads: { ...cluster.downloads, ...own.downloads },
  };
}

export function releaseOn<R extends Partial<Release>>({ settings }: HostSpec, release: R): R {
  return settings.own?.versions ? { ...release, ...settings.own.versions } : release;
}

/** Of one step of an upgrade. Like the cluster's, a host's own versions come with the last, unless they must move sooner. */
export function versionsOn(host: HostSpec, versions: Partial<Release>, last: boolean): Partial<Release> {
  const own = Object.entries(host.settings.own?.versions ?? {}).filter(([program]) => last || program in versions);
  return { ...versions, ...Object.fromEntries(own) };
}
