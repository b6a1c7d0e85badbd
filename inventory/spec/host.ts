import type { JsonObject } from '../../cluster/json.ts';
import type { ClusterSpec, HostSettings, HostSpec, SystemSettings } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';

import { kubeletOf } from './kubelet.ts';
import type { Subnets } from './network.ts';
import { patchesOf, podPatchFiles } from './patches.ts';
import { resolverOf } from './resolver.ts';

export type Node = Omit<HostSpec, 'settings'>;
export type NodeRoles = Omit<HostSpec['roles'], 'etcd'>;

/** What one host's settings take from the rest of the cluster. */
export interface Surroundings {
  scope: Scope;
  cluster: ClusterSpec;
  subnets: Subnets;
  nodes: Node[];
}

function systemOf(scope: Scope, around: Surroundings, kubelet: JsonObject): SystemSettings {
  const values = scope.get('additional_sysctl');
  const own = scope.peek('additional_sysctl').map(({ name }, index) => [name, values[index]?.value ?? ''] as const);
  return {
    disableSwap: kubelet.failSwapOn !== false,
    sysctls: Object.fromEntries(own),
    sysctlFloors: scope.get('sysctl_minimum_values'),
    sysctlFile: scope.get('sysctl_file_path'),
    resolver: resolverOf(scope, around),
    macvlan:
      around.cluster.network.plugin === 'macvlan'
        ? { parent: scope.get('macvlan_interface'), masquerade: scope.get('enable_nat_default_gateway') }
        : undefined,
  };
}

function reachedDirectly(scope: Scope, { cluster, nodes, scope: common }: Surroundings): string[] {
  const withWorkers = !scope.get('no_proxy_exclude_workers');
  const hosts = nodes.filter(({ roles }) => withWorkers || roles.controlPlane || roles.etcd);
  const endpoints = [cluster.api.externalEndpoint, cluster.api.inClusterEndpoint];
  const names = hosts.flatMap(({ name, nodeName }) => [name, nodeName]);
  return [
    ...endpoints.map((endpoint) => endpoint?.replace(/^\[?(.*?)\]?:\d+$/, '$1')),
    common.get('loadbalancer_apiserver')?.address,
    ...hosts.flatMap(({ accessAddress, addresses }) => [accessAddress, ...addresses]),
    ...names,
    ...names.map((name) => `${name}.${cluster.dnsDomain}`),
    ...scope.get('additional_no_proxy'),
    ...scope.get('additional_no_proxy_list'),
    ...['127.0.0.1', 'localhost', ...cluster.network.serviceSubnets, ...cluster.network.podSubnets],
    ...['svc', `svc.${cluster.dnsDomain}`],
  ].filter((entry) => entry !== undefined);
}

export function proxyOf(scope: Scope, around: Surroundings): Record<string, string> {
  const [http_proxy, https_proxy] = [scope.get('http_proxy'), scope.get('https_proxy')];
  if (!http_proxy && !https_proxy) return {};
  const given = scope.get('no_proxy');
  const no_proxy = [...new Set(given?.length ? given : reachedDirectly(scope, around))].join(',');
  return { ...(http_proxy && { http_proxy }), ...(https_proxy && { https_proxy }), no_proxy };
}

/** The settings that follow from variables alone, and that hosts with the same variables can share. */
export function nodeSettingsOf(
  scope: Scope,
  around: Surroundings,
  roles: NodeRoles,
): Pick<HostSettings, 'system' | 'kubelet' | 'patches'> {
  const patches = patchesOf(scope, roles.controlPlane);
  const kubelet = kubeletOf(scope, around, roles, patches);
  return {
    system: systemOf(scope, around, kubelet.config),
    kubelet,
    patches: roles.controlPlane ? podPatchFiles(scope, patches, around.cluster.kubeadm.patchDir) : [],
  };
}
