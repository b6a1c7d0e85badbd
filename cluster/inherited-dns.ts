/** The CoreDNS that an adopted cluster came with. */
import type { LiveCluster } from './facts.ts';
import type { Instance } from './render/coredns.ts';
import type { ClusterSpec } from './spec.ts';
import { isWithheld } from './take-over.ts';

export type LiveObjects = Pick<LiveCluster, 'objects' | 'settings'>;

/** Once Keelson has a record of it, it is Keelson's for good. */
export function leavesCoredns(cluster: ClusterSpec, { objects, settings }: LiveObjects): boolean {
  const exists = ['Deployment/coredns', 'Service/kube-dns', 'Service/coredns'].some((id) => id in objects);
  return isWithheld(cluster, 'coredns') && settings.coredns === undefined && (exists || !cluster.dns.deploy);
}

/** Kubespray calls the Service `coredns`. No second one can have its address, so it keeps that name. */
export function firstCoredns(cluster: ClusterSpec, live?: Pick<LiveCluster, 'objects'>): Instance {
  const renamed = cluster.adopted && live && 'Service/coredns' in live.objects && !('Service/kube-dns' in live.objects);
  return { suffix: '', address: cluster.dns.serviceAddress, ...(renamed && { service: 'coredns' }) };
}
