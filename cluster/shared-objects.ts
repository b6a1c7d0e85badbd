/** What Keelson keeps in the API, as parts that can each be compared three ways. */
import { hostOf, inClusterEndpoint } from './endpoints.ts';
import type { LiveCluster } from './facts.ts';
import { imageOf } from './images.ts';
import { firstCoredns } from './inherited-dns.ts';
import { isObject, merge, same, type JsonObject } from './json.ts';
import { keyed } from './keyed.ts';
import { asV1beta4 } from './kubeadm-format.ts';
import { corednsObjects, withReplicas } from './render/coredns.ts';
import { etcdMetricsObjects } from './render/etcd-metrics.ts';
import { clusterConfiguration } from './render/kubeadm.ts';
import { baseKubeletConfig } from './render/kubelet-config.ts';
import type { Scope } from './scope.ts';
import { at, shared } from './settings.ts';
import type { ComponentSettings, Flags, HostSpec, Release } from './spec.ts';
import { fromYaml } from './yaml.ts';

/** What the objects in the API depend on. */
export interface SharedScope extends Pick<Scope, 'cluster' | 'controlPlanes' | 'etcdHosts'> {
  release: Release;
  /** Those that are in the cluster, or will be by the end of the operation. */
  nodes: HostSpec[];
}

/** Documents that each fill one key of a ConfigMap of the same name in kube-system. */
export const DOCUMENTS = {
  'kubeadm-config': 'ClusterConfiguration',
  'kubelet-config': 'kubelet',
  'kube-proxy': 'config.conf',
} as const;

export type PartName = keyof typeof DOCUMENTS | 'cluster-info' | 'kube-proxy-pods' | 'coredns' | 'etcd-metrics';
export type Parts = Record<PartName, JsonObject>;

/** Those that name control planes or etcd's members. */
export const ENDPOINT_PARTS: PartName[] = ['kubeadm-config', 'cluster-info'];

export const COREDNS_OBJECTS = [
  'ConfigMap/coredns',
  'Deployment/coredns',
  'Service/kube-dns',
  'Service/coredns',
  'PodDisruptionBudget/coredns',
];

export const ETCD_METRICS_OBJECTS = ['Service/etcd-metrics', 'Endpoints/etcd-metrics'];

export function objectId(object: JsonObject): string {
  return `${String(object.kind)}/${String(at(object, 'metadata', 'name'))}`;
}

function sharedComponent(all: (ComponentSettings | undefined)[]): ComponentSettings {
  const volumes = (all[0]?.volumes ?? []).filter((volume) =>
    all.every((one) => one?.volumes.some((v) => same(v, volume))),
  );
  return { flags: shared(all.map((one) => one?.flags ?? {})) as Flags, volumes, files: [] };
}

/** kubeadm reads this when a node joins, so it holds nothing that is true of only some control planes. */
function sharedClusterConfiguration(scope: SharedScope, endpoint: string): JsonObject {
  const hosts = scope.nodes.filter((node) => node.roles.controlPlane);
  const [first] = hosts;
  if (first === undefined) return {};
  const settings = hosts.map((host) => host.settings.controlPlane);
  const controlPlane = {
    apiServer: sharedComponent(settings.map((one) => one?.apiServer)),
    controllerManager: sharedComponent(settings.map((one) => one?.controllerManager)),
    scheduler: sharedComponent(settings.map((one) => one?.scheduler)),
  };
  const etcd = { flags: shared(hosts.map((host) => host.settings.etcd?.flags ?? {})) as Record<string, string> };
  const host = { ...first, settings: { ...first.settings, controlPlane, etcd } };
  const certSANs = [...new Set(['localhost', '127.0.0.1', hostOf(endpoint), ...scope.cluster.api.certificateNames])];
  return merge(clusterConfiguration({ clusterId: '', ...scope, host }, endpoint), {
    apiServer: { certSANs },
  });
}

function objectsView(objects: JsonObject[]): JsonObject {
  return Object.fromEntries(
    objects
      .filter((object) => COREDNS_OBJECTS.includes(objectId(object)))
      .map((object) => [objectId(object), keyed({ data: object.data ?? null, spec: object.spec ?? null })]),
  );
}

function etcdMetricsView(objects: JsonObject[]): JsonObject {
  const view = (object: JsonObject): JsonObject =>
    keyed({
      labels: at(object, 'metadata', 'labels') ?? null,
      spec: object.spec ?? null,
      subsets: object.subsets ?? null,
    });
  return Object.fromEntries(
    objects
      .filter((object) => ETCD_METRICS_OBJECTS.includes(objectId(object)))
      .map((object) => [objectId(object), view(object)]),
  );
}

export function wantedParts(scope: SharedScope, endpoint: string, live?: Pick<LiveCluster, 'objects'>): Parts {
  const { cluster, release, nodes } = scope;
  const proxyConfig = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: '/var/lib/kube-proxy/kubeconfig.conf' },
    clusterCIDR: cluster.network.podSubnets.join(','),
  };
  const coredns = cluster.dns.deploy
    ? corednsObjects(cluster, release.kubernetes, nodes.length, firstCoredns(cluster, live))
    : [];
  const proxyPods = { image: imageOf(cluster, release, 'kube-proxy'), endpoint: inClusterEndpoint(scope) };
  return {
    'kubeadm-config': keyed(asV1beta4(sharedClusterConfiguration(scope, endpoint))),
    'kubelet-config': shared(nodes.map((node) => baseKubeletConfig(cluster, node))),
    'cluster-info': { endpoint },
    'kube-proxy': cluster.kubeProxy ? merge(proxyConfig, cluster.kubeProxy) : {},
    'kube-proxy-pods': cluster.kubeProxy ? proxyPods : {},
    coredns: objectsView(cluster.dns.autoscaled ? withReplicas(coredns, null) : coredns),
    'etcd-metrics': etcdMetricsView(cluster.etcd.metricsService ? etcdMetricsObjects(cluster.etcd.metricsService) : []),
  };
}

/** The `host:port` of a kubeconfig's first server. */
export function serverOf(kubeconfig: string): string | undefined {
  return /^\s*server: "?https:\/\/([^\s"]+)/m.exec(kubeconfig)?.[1];
}

export function withServer(kubeconfig: string, endpoint: string): string {
  return kubeconfig.replace(/^(\s*server:) .*$/m, (_line, key: string) => `${key} https://${endpoint}`);
}

export function configMapText(live: Pick<LiveCluster, 'objects'>, name: string, key: string): string {
  return String(at(live.objects[`ConfigMap/${name}`], 'data', key) ?? '');
}

export function publishedEndpoint(live: Pick<LiveCluster, 'objects'>): string | undefined {
  return serverOf(configMapText(live, 'cluster-info', 'kubeconfig'));
}

export function liveParts(live: Pick<LiveCluster, 'objects'>): Parts {
  const document = (name: keyof typeof DOCUMENTS): JsonObject => fromYaml(configMapText(live, name, DOCUMENTS[name]));
  const proxy = live.objects['DaemonSet/kube-proxy'];
  const image = at(keyed(proxy ?? {}), 'spec', 'template', 'spec', 'containers', '[kube-proxy]', 'image');
  const proxyEndpoint = serverOf(configMapText(live, 'kube-proxy', 'kubeconfig.conf'));
  return {
    'kubeadm-config': keyed(asV1beta4(document('kubeadm-config'))),
    'kubelet-config': document('kubelet-config'),
    'cluster-info': { endpoint: publishedEndpoint(live) ?? '' },
    'kube-proxy': document('kube-proxy'),
    'kube-proxy-pods': isObject(proxy) ? { image: image ?? '', endpoint: proxyEndpoint ?? '' } : {},
    coredns: objectsView(Object.values(live.objects)),
    'etcd-metrics': etcdMetricsView(Object.values(live.objects)),
  };
}
