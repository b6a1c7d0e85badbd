import { runsBalancer } from './endpoints.ts';
import type { StaticPod } from './layout.ts';
import { corednsTag, pauseTag } from './releases.ts';
import { isNode, type NodeScope } from './scope.ts';
import type { ClusterSpec, Release, KubeVipSettings } from './spec.ts';

export function pauseImage({ images }: ClusterSpec, kubernetes: string): string {
  return `${images.pause.repository}:${images.pause.tag ?? pauseTag(kubernetes)}`;
}

/** Kubernetes' own builds of etcd are tagged `3.5.16-0`, and etcd's are tagged `v3.5.16`. */
export function etcdTag({ images: { etcd }, adopted }: ClusterSpec, version: string): string {
  if (etcd.tag !== undefined && (versionOfTag(etcd.tag) ?? version) === version) return etcd.tag;
  const inherited = adopted?.mirrorOfEtcd === etcd.repository;
  return etcd.repository === 'registry.k8s.io/etcd' || inherited ? `${version}-0` : `v${version}`;
}

/** The version that a tag, or an image's tag, begins with. */
export function versionOfTag(tag: string | undefined): string | undefined {
  return /(?:^|:)v?(\d+\.\d+\.\d+)[^:/]*(?:@.*)?$/.exec(tag ?? '')?.[1];
}

export function imageOf(cluster: ClusterSpec, release: Release, name: StaticPod | 'kube-proxy'): string {
  return name === 'etcd'
    ? `${cluster.images.etcd.repository}:${etcdTag(cluster, release.etcd)}`
    : `${cluster.images.kubernetesRepository}/${name}:v${release.kubernetes}`;
}

export function staticPodsOf({ cluster, host }: Pick<NodeScope, 'cluster' | 'host'>): StaticPod[] {
  if (!host.roles.controlPlane) return [];
  const etcd: StaticPod[] = cluster.etcd.deployment === 'stacked' ? ['etcd'] : [];
  return [...etcd, 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
}

/** Every image that Keelson's own pods may need on a host. */
export function imagesOf(scope: NodeScope): string[] {
  const { cluster, host, release } = scope;
  if (!isNode(host)) return [];
  const { coredns } = cluster.images;
  const balancer = cluster.api.localBalancer && cluster.images[cluster.api.localBalancer.kind];
  const kubeVip = host.settings.controlPlane?.kubeVip;
  return [
    pauseImage(cluster, release.kubernetes),
    ...staticPodsOf(scope).map((pod) => imageOf(cluster, release, pod)),
    ...(cluster.kubeProxy ? [imageOf(cluster, release, 'kube-proxy')] : []),
    ...(cluster.dns.deploy ? [`${coredns.repository}:${coredns.tag ?? corednsTag(release.kubernetes)}`] : []),
    ...(balancer && runsBalancer(cluster, host) ? [`${balancer.repository}:${balancer.tag}`] : []),
    ...(kubeVip ? [kubeVipImage(kubeVip)] : []),
  ];
}

export const DEFAULT_KUBE_VIP = '1.2.3';

/** `manifest` is the one that the host was last given. Its release stays while the inventory names none. */
export function kubeVipImage({ image }: KubeVipSettings, manifest = ''): string {
  return `${image.repository}:${image.tag ?? /^\s*image: "?\S+:(v[\w.-]+)"?$/m.exec(manifest)?.[1] ?? `v${DEFAULT_KUBE_VIP}`}`;
}
