/** How a member differs from its spec. The plan describes this, and the activities mend it. */
import { kubeletEndpointOn } from './adoption/endpoints.ts';
import { hasOwnFiles, isLeft } from './adoption/left-files.ts';
import {
  balancerPod,
  etcdService,
  kubelet,
  kubeVip,
  podFiles,
  resolver,
  runtime,
  system,
  tools,
} from './components.ts';
import type { Component } from './components.ts';
import { driftOf, hasDrifted, type ComponentDrift } from './drift.ts';
import { runsEtcdService, storesOf } from './etcd-layout.ts';
import type { Observation } from './facts.ts';
import { staticPodsOf } from './images.ts';
import type { JsonObject } from './json.ts';
import type { StaticPod } from './layout.ts';
import { certificateNames } from './render/kubeadm.ts';
import { kubeletConfig } from './render/kubelet-config.ts';
import { RESOLVER } from './render/resolver.ts';
import { sysctlWanted } from './render/system.ts';
import { runtimeEndsPods, runtimeOf } from './runtimes/table.ts';
import { isNode, type NodeScope } from './scope.ts';
import { compare, insistingOn, type Applied, type Comparison } from './settings.ts';
import { comparePod } from './static-pods.ts';

export interface SysctlDrift {
  key: string;
  from?: string;
  to: string;
  writable: boolean;
}

export interface HostDrift {
  components: (ComponentDrift & { component: Component })[];
  kubeletConfig: Comparison;
  /** The endpoint that the kubelet should be moved to. */
  kubeletEndpoint?: string;
  /** A new kubelet gives every static pod a new identity, and a new runtime may end the pods of the old one. */
  replacesPods: boolean;
  pods: (Comparison & { pod: StaticPod; restart: boolean })[];
  certificate: Comparison;
  sysctls: SysctlDrift[];
  swap: boolean;
  hostsEntry: boolean;
  stoppedUnits: string[];
}

const NO_DIFFERENCE: Comparison = { changes: [], kept: {} };

export function asSet(names: string[]): JsonObject {
  return Object.fromEntries(names.map((name) => [name, true]));
}

/** Whether others' files still do this component's work, and will after the rollout. */
export function staysAsFound(component: Component, { release }: NodeScope, seen: Observation): boolean {
  const { name } = component;
  return isLeft(name, seen) && !hasOwnFiles(name, seen) && !hasDrifted(driftOf(component, release, seen));
}

export function sysctlDrift(scope: NodeScope, seen: Observation): SysctlDrift[] {
  const { cluster, host } = scope;
  if (!isNode(host) || (seen.adoption && staysAsFound(system(scope), scope, seen))) return [];
  const { exact, floors } = sysctlWanted(cluster, host);
  const words = (text: string): string => text.trim().split(/\s+/).join(' ');
  const off = [
    ...Object.entries(exact).filter(([key, value]) => words(seen.sysctls[key]?.value ?? '') !== words(value)),
    ...Object.entries(floors).filter(([key, floor]) => !(key in exact) && !(Number(seen.sysctls[key]?.value) >= floor)),
  ];
  return off.map(([key, to]) => {
    const { value, writable = false } = seen.sysctls[key] ?? {};
    return { key, from: value, to: String(to), writable };
  });
}

/** The line that Keelson keeps in `/etc/hosts`, or nothing. */
export function hostsEntry({ cluster }: NodeScope): string {
  const entry = cluster.api.externalHostsEntry;
  return entry ? `${entry.address} ${entry.name} # keelson` : '';
}

export function compareKubeletConfig(
  scope: NodeScope,
  seen: Observation,
): Comparison & { wanted: JsonObject; applied?: Applied } {
  const wanted = kubeletConfig(scope.cluster, scope.host, seen.machine, scope.release.kubernetes);
  const applied = insistingOn(scope.host.settings.kubelet.config, seen.settings.kubelet);
  return { wanted, applied, ...compare(wanted, applied, seen.kubeletConfig) };
}

export function hostDrift(scope: NodeScope, seen: Observation): HostDrift {
  const { host, release } = scope;
  const node = isNode(host);
  const service = runsEtcdService(scope.cluster, host);
  const units = [
    ...(node ? [...runtimeOf(host).units, 'kubelet'] : []),
    ...(node && host.settings.system.resolver && !staysAsFound(resolver(scope), scope, seen) ? [RESOLVER] : []),
    ...(service ? storesOf(scope.cluster).map(({ name }) => name) : []),
  ];
  const podNames = staticPodsOf(scope);
  const components = [system, resolver, tools, runtime, kubelet, balancerPod, ...(service ? [etcdService] : [])]
    .map((component) => component(scope))
    .concat(
      podNames.map((pod) => podFiles(scope, pod)),
      kubeVip(scope, seen),
    )
    .map((component) => ({ component, ...driftOf(component, release, seen) }))
    .filter(hasDrifted);
  const replacesPods =
    components.some(({ programs }) => programs.some((one) => one === 'kubelet' || one === runtimeOf(host).program)) ||
    runtimeEndsPods(host, components);
  const pods = podNames.map((pod) => {
    const comparison = comparePod(scope, seen, pod);
    const filesChange = components.some(({ component }) => component.name === pod);
    const missing = Object.keys(seen.manifests[pod] ?? {}).length === 0;
    return { pod, ...comparison, restart: replacesPods || filesChange || missing || comparison.changes.length > 0 };
  });
  const etcdRestarts = pods.some(({ pod, restart }) => pod === 'etcd' && restart);
  const endpoint = kubeletEndpointOn(scope, seen);
  return {
    components,
    kubeletConfig: node ? compareKubeletConfig(scope, seen) : NO_DIFFERENCE,
    kubeletEndpoint: node && seen.kubeletEndpoint !== endpoint ? endpoint : undefined,
    replacesPods,
    // An API server whose etcd has stopped takes requests and lets them hang, so it restarts whenever etcd does.
    pods: pods.map((one) => ({ ...one, restart: one.restart || (one.pod === 'kube-apiserver' && etcdRestarts) })),
    certificate: host.roles.controlPlane
      ? compare(asSet(certificateNames(scope)), seen.settings.certificate, asSet(seen.certificateNames))
      : NO_DIFFERENCE,
    sysctls: sysctlDrift(scope, seen),
    swap: node && seen.swapOn && host.settings.system.disableSwap,
    hostsEntry: seen.hostsEntry !== hostsEntry(scope),
    stoppedUnits: units.filter((unit) => !seen.activeUnits.includes(unit)),
  };
}

/** Whether the host's API server or etcd member has to stop. */
export function interrupts({ pods, components, stoppedUnits }: HostDrift): boolean {
  const service = [...components.map(({ component }) => component.name), ...stoppedUnits].some((name) =>
    name.startsWith('etcd'),
  );
  return service || pods.some(({ pod, restart }) => restart && (pod === 'etcd' || pod === 'kube-apiserver'));
}
