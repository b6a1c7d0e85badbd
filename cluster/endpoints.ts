/** The API has three endpoints, each as `host:port`: for the outside, for the cluster's own parts, and for its host. */
import type { NodeScope, Peer, Scope } from './scope.ts';
import type { ClusterSpec, HostSpec } from './spec.ts';

export function hostPort(address: string, port: number): string {
  return address.includes(':') ? `[${address}]:${port}` : `${address}:${port}`;
}

export function hostOf(endpoint: string): string {
  return new URL(`https://${endpoint}`).hostname.replace(/^\[|\]$/g, '');
}

/** One control plane's API server, from another host. */
export function directEndpoint(cluster: ClusterSpec, controlPlane: Pick<Peer, 'accessAddress'>): string {
  return hostPort(controlPlane.accessAddress, cluster.api.port);
}

/** For `controlPlaneEndpoint` and `cluster-info`. Without a balancer, the current one stays while it is alive. */
export function externalEndpoint(cluster: ClusterSpec, alive: Peer[], current?: string): string {
  const candidates = alive.map((peer) => directEndpoint(cluster, peer));
  const endpoint = cluster.api.externalEndpoint ?? candidates.find((one) => one === current) ?? candidates[0];
  if (endpoint === undefined) throw new Error('No control plane is alive.');
  return endpoint;
}

/** For kube-proxy, and for the kubelets of workers. */
export function inClusterEndpoint({ cluster, controlPlanes }: Pick<Scope, 'cluster' | 'controlPlanes'>): string {
  const { inClusterEndpoint: given, localBalancer } = cluster.api;
  return given ?? (localBalancer ? `127.0.0.1:${localBalancer.port}` : externalEndpoint(cluster, controlPlanes));
}

/** The one address that the API server is bound to, unless it listens everywhere. */
export function boundAddress(host: HostSpec): string | undefined {
  const address = host.settings.controlPlane?.bindAddress;
  return address === '0.0.0.0' || address === '::' ? undefined : address;
}

/** A control plane's own API server. */
export function localEndpoint(cluster: ClusterSpec, host: HostSpec): string {
  return hostPort(boundAddress(host) ?? host.settings.adopted?.localAddress ?? '127.0.0.1', cluster.api.port);
}

export function kubeletEndpoint(scope: NodeScope): string {
  return scope.host.roles.controlPlane ? localEndpoint(scope.cluster, scope.host) : inClusterEndpoint(scope);
}

/** A control plane needs a balancer only if its own server does not already answer at the balancer's address. */
export function runsBalancer(cluster: ClusterSpec, host: HostSpec): boolean {
  const { localBalancer } = cluster.api;
  // An adopted host may have HAProxy on that port, as a service or under Docker.
  if (localBalancer === undefined || host.settings.adopted?.origins.haproxy) return false;
  return host.roles.controlPlane
    ? hostPort(boundAddress(host) ?? '127.0.0.1', cluster.api.port) !== `127.0.0.1:${localBalancer.port}`
    : host.roles.worker;
}
