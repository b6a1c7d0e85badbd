import type { ClusterSpec } from './spec.ts';

/** The servers that know the cluster's names. */
export function clusterDns({ dns }: ClusterSpec): string[] {
  return dns.nameservers ?? [dns.serviceAddress, ...(dns.secondaryAddress === undefined ? [] : [dns.secondaryAddress])];
}

/** Where pods and hosts send their queries. */
export function clusterNameservers(cluster: ClusterSpec): string[] {
  return cluster.dns.cacheAddress === undefined ? clusterDns(cluster) : [cluster.dns.cacheAddress];
}
