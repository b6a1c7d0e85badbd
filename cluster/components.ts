/** A host is a handful of components, each some programs and files that one thing reads. */
import { posix } from 'node:path';
import { asAdopted } from './adoption/components.ts';
import { directEndpoint, runsBalancer } from './endpoints.ts';
import { runsEtcdService } from './etcd-layout.ts';
import type { LiveNode, Observation } from './facts.ts';
import { pauseImage } from './images.ts';
import { KUBERNETES, type StaticPod } from './layout.ts';
import { balancerFiles } from './render/balancer.ts';
import { etcdServiceFiles } from './render/etcd.ts';
import { KUBE_VIP_MANIFEST, kubeVipFiles } from './render/kube-vip.ts';
import { SECTIONS } from './render/kubeadm.ts';
import { kubeletUnitFiles } from './render/kubelet-unit.ts';
import { resolverFiles } from './render/resolver.ts';
import { routedFiles, routesOnHosts } from './render/routed.ts';
import { systemFiles } from './render/system.ts';
import { extraFiles } from './runtimes/extras.ts';
import { isRuntimeProgram, RUNTIME_PROGRAMS } from './runtimes/programs.ts';
import type { RenderScope } from './runtimes/runtime.ts';
import { runtimeOf, runtimeTools } from './runtimes/table.ts';
import { runtimeVersion } from './runtimes/versions.ts';
import { isNode, type NodeScope } from './scope.ts';
import type { Script } from './shell.ts';
import type { ClusterSpec, HostFile, Program, Release } from './spec.ts';

export interface Component {
  /** Also names its folder among the applied files, and the restart that a change to it makes due. */
  name: string;
  programs: Program[];
  files: HostFile[];
  /** Whether something has to restart or reload after a change. */
  effect?: 'restart' | 'reload';
}

interface ProgramLayout {
  version: keyof Release;
  /** The file that stands for it, under its folder. */
  main: string;
  /** For an archive: how many leading folders to drop, and the files to take if not all. */
  archive?: { strip: number; only?: string[] };
  /** In place of `archive`: puts its files into `scratch`. */
  unpack?(archive: string, scratch: string): Script;
  folder?: string;
}

export const PROGRAMS: Record<Program, ProgramLayout> = {
  ...RUNTIME_PROGRAMS,
  kubeadm: { version: 'kubernetes', main: 'kubeadm' },
  kubelet: { version: 'kubernetes', main: 'kubelet' },
  kubectl: { version: 'kubernetes', main: 'kubectl' },
  containerd: { version: 'containerd', main: 'containerd', archive: { strip: 1 } },
  runc: { version: 'runc', main: 'runc' },
  cniPlugins: { version: 'cniPlugins', main: 'ptp', archive: { strip: 0 }, folder: KUBERNETES.cniBin },
  etcd: { version: 'etcd', main: 'etcdctl', archive: { strip: 1, only: ['etcdctl', 'etcdutl'] } },
};

/** The names to take from a program's archive, if not all. A stacked etcd comes as an image. */
export function namesInArchive(cluster: ClusterSpec, program: Program): string[] {
  const server = program === 'etcd' && cluster.etcd.deployment === 'host' ? ['etcd'] : [];
  return [...server, ...(PROGRAMS[program].archive?.only ?? [])];
}

export function versionOf(program: Program, release: Release): string {
  return isRuntimeProgram(program) ? runtimeVersion(program, release) : (release[PROGRAMS[program].version] ?? '');
}

export function system({ cluster, host }: NodeScope): Component {
  return { name: 'system', programs: [], files: isNode(host) ? systemFiles(cluster, host) : [], effect: 'reload' };
}

export function resolver({ cluster, host }: NodeScope): Component {
  return { name: 'resolver', programs: [], files: isNode(host) ? resolverFiles(cluster, host) : [], effect: 'reload' };
}

export function kubeVip({ cluster, host }: NodeScope, seen: Observation): Component {
  const files = kubeVipFiles(cluster, host, seen.files['kube-vip']?.[KUBE_VIP_MANIFEST]?.applied);
  return { name: 'kube-vip', programs: [], files, effect: 'restart' };
}

function withPauseImage(scope: NodeScope): RenderScope {
  return { ...scope, pauseImage: pauseImage(scope.cluster, scope.release.kubernetes) };
}

/** What is read anew at each use. */
export function tools(scope: NodeScope): Component {
  const { cluster, host } = scope;
  const programs: Program[] = isNode(host) ? ['kubeadm', ...runtimeTools(host), 'cniPlugins'] : [];
  if (host.roles.controlPlane) programs.push('kubectl');
  if (host.roles.etcd && !runsEtcdService(cluster, host)) programs.push('etcd');
  const patches = (host.roles.controlPlane ? host.settings.patches : []).map((patch) => ({
    ...patch,
    path: posix.join(cluster.kubeadm.patchDir, posix.basename(patch.path)),
  }));
  const forPods = isNode(host)
    ? [...(runtimeOf(host).pullFiles?.(withPauseImage(scope)) ?? []), ...extraFiles(host)]
    : [];
  return asAdopted(scope, { name: 'tools', programs, files: [...forPods, ...patches] });
}

export function runtime(scope: NodeScope): Component {
  const [ours, node] = [runtimeOf(scope.host), isNode(scope.host)];
  return asAdopted(scope, {
    name: ours.component,
    programs: node ? [ours.program] : [],
    files: node ? ours.files(withPauseImage(scope)) : [],
    effect: 'restart',
  });
}

export function kubelet(scope: NodeScope): Component {
  const { cluster, host } = scope;
  const node = isNode(host);
  const files = node ? kubeletUnitFiles(cluster, host) : [];
  return asAdopted(scope, { name: 'kubelet', programs: node ? ['kubelet'] : [], files, effect: 'restart' });
}

export function etcdService(scope: NodeScope): Component {
  const { cluster, host } = scope;
  const runs = runsEtcdService(cluster, host);
  const files = runs ? etcdServiceFiles(cluster, host) : [];
  return asAdopted(scope, { name: 'etcd', programs: runs ? ['etcd'] : [], files, effect: 'restart' });
}

function renderBalancer({ cluster, host, controlPlanes }: NodeScope): { config: HostFile; manifest: HostFile }[] {
  // Sorted, so that the inventory's order changes nothing.
  const backends = controlPlanes.map((peer) => directEndpoint(cluster, peer)).sort();
  return runsBalancer(cluster, host) ? [balancerFiles(cluster, host, backends)] : [];
}

export function balancerConfig(scope: NodeScope): Component {
  const files = renderBalancer(scope).map(({ config }) => config);
  return asAdopted(scope, { name: 'balancer-config', programs: [], files, effect: 'reload' });
}

export function balancerPod(scope: NodeScope): Component {
  const files = renderBalancer(scope).map(({ manifest }) => manifest);
  return asAdopted(scope, { name: 'balancer', programs: [], files, effect: 'restart' });
}

/** The files that a static pod reads as it starts. */
export function podFiles({ host }: NodeScope, pod: StaticPod): Component {
  const files = pod === 'etcd' ? [] : (host.settings.controlPlane?.[SECTIONS[pod]].files ?? []);
  return { name: pod, programs: [], files, effect: 'restart' };
}

/** Undefined while the controller manager has not given this node its range. */
export function routes({ cluster, host }: NodeScope, nodes: LiveNode[]): Component | undefined {
  const component: Component = { name: 'routes', programs: [], files: [], effect: 'reload' };
  if (!routesOnHosts(cluster) || !isNode(host)) return component;
  const routable = nodes.filter((node) => node.podRanges.length > 0 && node.addresses.length > 0);
  const self = routable.find((node) => node.name === host.nodeName);
  const peers = routable.filter((node) => node !== self);
  return self && { ...component, files: routedFiles(cluster, self, peers, host.settings.system.macvlan) };
}

export function programsOf(scope: NodeScope): Program[] {
  return [tools, runtime, kubelet, etcdService].flatMap((component) => component(scope).programs);
}
