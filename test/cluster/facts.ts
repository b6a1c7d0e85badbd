import * as components from '../../cluster/components.ts';
import { externalEndpoint, kubeletEndpoint } from '../../cluster/endpoints.ts';
import { runsEtcdService, storesOf } from '../../cluster/etcd-layout.ts';
import type { EtcdMember, Facts, HostFacts, LiveCluster, LiveNode, Observation } from '../../cluster/facts.ts';
import { RECORD_FORMAT, type HostRecord, type Workloads } from '../../cluster/facts.ts';
import { fixedSettings } from '../../cluster/fixed.ts';
import { asSet, hostsEntry } from '../../cluster/host-drift.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { merge, type JsonObject } from '../../cluster/json.ts';
import { unkeyed } from '../../cluster/keyed.ts';
import type { StaticPod } from '../../cluster/layout.ts';
import { metadataPatch, taintsOf } from '../../cluster/node-metadata.ts';
import { planCluster, type Planned, type PlanOptions } from '../../cluster/planner/plan.ts';
import { describeProblem } from '../../cluster/problem.ts';
import { corednsObjects } from '../../cluster/render/coredns.ts';
import { certificateNames } from '../../cluster/render/kubeadm.ts';
import { kubeletConfig } from '../../cluster/render/kubelet-config.ts';
import { sysctlWanted } from '../../cluster/render/system.ts';
import { isNode, type NodeScope, type Scope } from '../../cluster/scope.ts';
import { objectId, wantedParts } from '../../cluster/shared-objects.ts';
import type { HostSpec, Release, Spec } from '../../cluster/spec.ts';
import { wantedPod } from '../../cluster/static-pods.ts';
import { toYaml } from '../../cluster/yaml.ts';
import { aMachine } from './specs.ts';

export const CLUSTER_ID = '5b1e4a52-6f0c-4c55-9d3e-0a7c1f2b8e64';

export type Member = Extract<HostFacts, { state: 'member' }>;

/** Facts that a test may change. */
export interface LiveFacts extends Facts {
  hosts: Map<string, HostFacts>;
  cluster: LiveCluster;
  etcd: EtcdMember[];
  workloads: Workloads;
}

export const UNREACHABLE: HostFacts = { state: 'unreachable', reason: 'The connection timed out.' };

export function blankHost(host: HostSpec, overrides: Partial<Observation> = {}): HostFacts & Observation {
  const addresses = host.addresses.map((address) => ({ device: 'eth0', address, prefix: 24 }));
  return {
    state: 'blank',
    machine: aMachine({ hostname: host.name, addresses }),
    machineId: `id-of-${host.name}`,
    clockAhead: [-0.1, 0.1],
    missingTools: [],
    listeningPorts: [22],
    swapOn: false,
    hostsEntry: '',
    sysctls: {},
    activeUnits: [],
    lease: { epoch: 0 },
    programs: {},
    files: {},
    settings: {},
    owed: [],
    kubeletConfig: {},
    manifests: {},
    certificateNames: [],
    ...overrides,
  };
}

export function blank({ hosts }: Spec): { hosts: Map<string, HostFacts> } {
  return { hosts: new Map(hosts.map((host) => [host.name, blankHost(host)])) };
}

export function scopeOf({ cluster, hosts }: Spec): Scope {
  const controlPlanes = hosts.filter((host) => host.roles.controlPlane);
  return { cluster, controlPlanes, etcdHosts: hosts.filter((host) => host.roles.etcd), clusterId: CLUSTER_ID };
}

export function nodeScopeOf(spec: Spec, name: string): NodeScope {
  return { ...scopeOf(spec), host: hostIn(spec, name), release: spec.cluster.versions as Release };
}

export function hostIn({ hosts }: Spec, name: string): HostSpec {
  return hosts.find((host) => host.name === name)!;
}

export function memberIn(facts: Facts, name: string): Member {
  return facts.hosts.get(name) as Member;
}

export function recordFor({ cluster }: Pick<Spec, 'cluster'>, host: HostSpec, state: HostRecord['state']): HostRecord {
  return { format: RECORD_FORMAT, clusterId: CLUSTER_ID, state, fixed: fixedSettings(cluster, host) };
}

function nodeFor(host: HostSpec, index: number, release: Release): LiveNode {
  const node: LiveNode = {
    name: host.nodeName,
    resourceVersion: '1',
    ready: true,
    complaint: '',
    cordoned: false,
    kubelet: `v${release.kubernetes}`,
    runtime: `containerd://${release.containerd}`,
    addresses: host.addresses,
    podRanges: [`10.233.${64 + index}.0/24`],
    labels: {
      ...(host.roles.controlPlane && { 'node-role.kubernetes.io/control-plane': '' }),
      ...host.settings.labels,
    },
    annotations: {},
    taints: taintsOf(host),
  };
  return { ...node, annotations: (metadataPatch(host, node).metadata as Pick<LiveNode, 'annotations'>).annotations };
}

/** What Keelson asks for, over a little of what kubeadm adds. */
function podFor(scope: NodeScope, pod: StaticPod): JsonObject {
  const { from, ...asked } = wantedPod(scope, pod);
  const command = { '(program)': pod, '--from-kubeadm': 'yes' };
  return merge({ kind: 'Pod', spec: { containers: { [`[${pod}]`]: { command } } } }, asked);
}

function memberFor(scope: NodeScope, nodes: LiveNode[]): Member {
  const { cluster, host, release } = scope;
  const seen = blankHost(host);
  const pods = staticPodsOf(scope);
  const { system, tools, runtime, kubelet, balancerConfig, balancerPod, etcdService, podFiles, routes } = components;
  const parts = [
    ...[system, tools, runtime, kubelet, balancerConfig, balancerPod, etcdService].map((part) => part(scope)),
    ...pods.map((pod) => podFiles(scope, pod)),
    routes(scope, nodes)!,
  ];
  const { exact, floors } = sysctlWanted(cluster, host);
  const config = kubeletConfig(cluster, host, seen.machine, release.kubernetes);
  const names = host.roles.controlPlane ? certificateNames(scope) : [];
  return {
    ...seen,
    state: 'member',
    record: recordFor(scope, host, 'member'),
    hostsEntry: hostsEntry(scope),
    sysctls: Object.fromEntries(
      Object.entries({ ...floors, ...exact }).map(([key, value]) => [key, { value: String(value), writable: true }]),
    ),
    activeUnits: [
      ...(isNode(host) ? ['containerd', 'kubelet'] : []),
      ...(runsEtcdService(cluster, host) ? storesOf(cluster).map(({ name }) => name) : []),
    ],
    programs: Object.fromEntries(
      components
        .programsOf(scope)
        .map((one) => [one, { version: components.versionOf(one, release), replaced: false }]),
    ),
    files: Object.fromEntries(
      parts.map(({ name, files }) => [
        name,
        Object.fromEntries(
          files.map(({ path, content, mode }) => [
            path,
            { applied: content, live: { content, mode, owner: 'root:0', group: 'root:0' } },
          ]),
        ),
      ]),
    ),
    settings: {
      kubelet: { asked: config, got: config, kept: {} },
      certificate: { asked: asSet(names), got: asSet(names), kept: {} },
      ...Object.fromEntries(
        pods.map((pod) => [pod, { asked: wantedPod(scope, pod), got: podFor(scope, pod), kept: {} }]),
      ),
    },
    kubeletConfig: structuredClone(config),
    kubeletEndpoint: kubeletEndpoint(scope),
    manifests: Object.fromEntries(pods.map((pod) => [pod, unkeyed(podFor(scope, pod))])),
    certificateNames: names,
  };
}

function objectsFor(spec: Spec, release: Release): Pick<LiveCluster, 'objects' | 'settings'> {
  const scope = { ...scopeOf(spec), release, nodes: spec.hosts.filter(isNode) };
  const endpoint = externalEndpoint(spec.cluster, scope.controlPlanes);
  const parts = wantedParts(scope, endpoint);
  const configMap = (name: string, data: JsonObject) => ({ kind: 'ConfigMap', metadata: { name }, data });
  const { image = '', endpoint: inCluster } = parts['kube-proxy-pods'];
  const containers = [{ name: 'kube-proxy', image }];
  const objects: JsonObject[] = [
    configMap('kubeadm-config', { ClusterConfiguration: toYaml(unkeyed(parts['kubeadm-config'])) }),
    configMap('kubelet-config', { kubelet: toYaml(parts['kubelet-config']) }),
    configMap('cluster-info', { kubeconfig: `server: https://${endpoint}` }),
    configMap('kube-proxy', {
      'config.conf': toYaml(parts['kube-proxy']),
      'kubeconfig.conf': `server: https://${inCluster}`,
    }),
    { kind: 'DaemonSet', metadata: { name: 'kube-proxy' }, spec: { template: { spec: { containers } } } },
    ...corednsObjects(spec.cluster, release.kubernetes, scope.nodes.length),
  ];
  return {
    objects: Object.fromEntries(objects.map((object) => [objectId(object), object])),
    settings: Object.fromEntries(
      Object.entries(parts).map(([name, part]) => [name, { asked: part, got: part, kept: {} }]),
    ),
  };
}

/** A healthy cluster just after `spec` was applied. `ahead` gives single hosts other versions. */
export function installed(spec: Spec, ahead: Record<string, Partial<Release>> = {}): LiveFacts {
  const scope = scopeOf(spec);
  const release = spec.cluster.versions as Release;
  const releaseOn = (host: HostSpec) => ({ ...release, ...ahead[host.name] });
  const nodes = spec.hosts.filter(isNode).map((host, index) => nodeFor(host, index, releaseOn(host)));
  return {
    hosts: new Map(
      spec.hosts.map((host) => [host.name, memberFor({ ...scope, host, release: releaseOn(host) }, nodes)]),
    ),
    cluster: { nodes, servingRequests: [], ...objectsFor(spec, release) },
    etcd: scope.etcdHosts.map(({ nodeName, accessAddress }, index) => ({
      id: `a${index}`,
      name: nodeName,
      peerUrls: [`https://${accessAddress}:2380`],
      clientUrls: [`https://${accessAddress}:2379`],
      learner: false,
      healthy: true,
      leader: index === 0,
    })),
    workloads: { readyServers: scope.controlPlanes.map(({ name }) => name), budgets: [], pods: [], deprecatedApis: [] },
  };
}

/** A plan, with its parts in forms that are short to compare. */
export function planOf(spec: Spec, facts: Facts, options: Partial<PlanOptions> = {}) {
  const planned: Planned = planCluster(spec, facts, { goal: 'apply', ...options });
  const said = (severity: string) =>
    planned.plan.problems.filter((problem) => problem.severity === severity).map(describeProblem);
  return {
    ...planned,
    ...planned.plan,
    lines: planned.plan.changes.map(({ host, action }) => `${host}: ${action}`),
    errors: said('error'),
    warnings: said('warning'),
    turns: planned.work.stages.flatMap(({ controlPlanes, workers }) => [...controlPlanes, ...workers].flat()),
    batches: planned.work.stages.map(({ controlPlanes, workers }) =>
      [...controlPlanes, ...workers].map((batch) => batch.map(({ host }) => host).join(' ')),
    ),
  };
}

export function limited(spec: Spec, ...names: string[]): Spec {
  return { ...spec, hosts: spec.hosts.map((host) => ({ ...host, selected: names.includes(host.name) })) };
}
