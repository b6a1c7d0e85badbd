import type { AddonsSpec } from './addons/table.ts';
import { canonical } from './json.ts';
import type { ClusterSpec, HostSettings, HostSpec, Spec } from './spec.ts';

/** A spec as it stands in a history. Most hosts have the same settings, which are stored once. */
export interface PinnedSpec {
  format: 1;
  cluster: ClusterSpec;
  profiles: HostSettings[];
  hosts: (Omit<HostSpec, 'settings'> & { profile: number })[];
  addons?: AddonsSpec;
}

export function pin({ cluster, hosts, addons }: Spec): PinnedSpec {
  const profiles: HostSettings[] = [];
  const indexes = new Map<string, number>();
  const pinned = hosts.map(({ settings, ...host }) => {
    const key = canonical(settings);
    if (!indexes.has(key)) indexes.set(key, profiles.push(settings) - 1);
    return { ...host, profile: indexes.get(key) ?? 0 };
  });
  return { format: 1, cluster, profiles, hosts: pinned, addons };
}

export function unpin({ cluster, profiles, hosts, addons }: PinnedSpec): Spec {
  return {
    cluster,
    addons,
    hosts: hosts.map(({ profile, ...host }) => ({ ...host, settings: profiles[profile] as HostSettings })),
  };
}
