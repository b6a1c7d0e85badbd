import type { InventoryRequest } from '../cluster/request.ts';

/** The request with `kube_version` over all its other variables, if a version is given. */
export function atVersion<Request extends InventoryRequest>(request: Request, to: string | null | undefined): Request {
  if (to === undefined || to === null) return request;
  return { ...request, vars: [...[request.vars ?? []].flat(), { kube_version: to }] };
}
