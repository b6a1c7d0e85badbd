/** Which way an adopted node reaches the API. */
import { directEndpoint, inClusterEndpoint, kubeletEndpoint } from '../endpoints.ts';
import type { Observation } from '../facts.ts';
import type { NodeScope, Scope } from '../scope.ts';

export function byAddress(endpoint: string): string {
  return endpoint.replace(/^(localhost|\[::1\]):/, '127.0.0.1:');
}

/** Only a balancer is something that an inventory asks for. Without one, any way that works will do. */
export function missesBalancer(
  scope: Pick<Scope, 'cluster' | 'controlPlanes'>,
  wanted: string,
  found: string,
): boolean {
  const direct = scope.controlPlanes.some((peer) => directEndpoint(scope.cluster, peer) === wanted);
  return !direct && byAddress(found) !== byAddress(wanted);
}

/** The endpoint that the kubelet should have. One that it was found with stays until the cluster's own changes. */
export function kubeletEndpointOn(scope: NodeScope, seen: Observation): string {
  const { asked, found } = seen.adoption?.endpoint ?? {};
  const stays = found !== undefined && found === seen.kubeletEndpoint && asked === inClusterEndpoint(scope);
  return stays ? found : kubeletEndpoint(scope);
}
