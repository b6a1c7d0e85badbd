import { createHash } from 'node:crypto';
import { canonical, merge, type Json, type JsonObject } from '../json.ts';
import { corednsTag } from '../releases.ts';
import type { ClusterSpec } from '../spec.ts';
import { COREDNS_CONFIG_DIR, corefile } from './corefile.ts';

const NAMESPACE = 'kube-system';
const APP = { 'k8s-app': 'kube-dns' };
const RBAC = 'rbac.authorization.k8s.io';
const ROLE = 'system:coredns';

/**
 * Only pods with this label keep each other off a node. Anti-affinity binds both ways, so with the app's own label an
 * old pod would keep its successor off the last node of a cluster that has shrunk.
 */
const ONE_PER_NODE = { 'keelson.io/one-per-node': 'coredns' };

const PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: 9153, protocol: 'TCP' },
];

function permissions(): JsonObject[] {
  const verbs = ['list', 'watch'];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'coredns', namespace: NAMESPACE } },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata: { name: ROLE },
      rules: [
        { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
        { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
      ],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: ROLE },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: ROLE },
      subjects: [{ kind: 'ServiceAccount', name: 'coredns', namespace: NAMESPACE }],
    },
  ];
}

function container(cluster: ClusterSpec, kubernetes: string): JsonObject {
  const { repository, tag = corednsTag(kubernetes) } = cluster.images.coredns;
  return {
    name: 'coredns',
    image: `${repository}:${tag}`,
    imagePullPolicy: 'IfNotPresent',
    args: ['-conf', `${COREDNS_CONFIG_DIR}/Corefile`],
    resources: cluster.dns.resources,
    ports: PORTS.map(({ name, port, protocol }) => ({ name, containerPort: port, protocol })),
    volumeMounts: [{ name: 'config-volume', mountPath: COREDNS_CONFIG_DIR, readOnly: true }],
    livenessProbe: {
      httpGet: { path: '/health', port: 8080 },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      failureThreshold: 5,
    },
    readinessProbe: {
      httpGet: { path: '/ready', port: 8181 },
      periodSeconds: 1,
      timeoutSeconds: 3,
      failureThreshold: 5,
    },
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { add: ['NET_BIND_SERVICE'], drop: ['ALL'] },
    },
  };
}

export function leastReplicas({ dns }: ClusterSpec, nodeCount: number): number {
  return Math.max(1, Math.min(dns.minReplicas, nodeCount));
}

function deployment(cluster: ClusterSpec, kubernetes: string, nodeCount: number, files: JsonObject): JsonObject {
  const { nodeSelector, tolerations, affinity } = cluster.dns;
  const replicas = leastReplicas(cluster, nodeCount);
  // A selector may leave fewer nodes than replicas, and a replica that is pending for good would block every drain.
  const onePerNode = !affinity && replicas > 1 && Object.keys(nodeSelector).every((label) => label === 'kubernetes.io/os');
  const apart = (matchLabels: JsonObject): JsonObject => ({
    labelSelector: { matchLabels },
    topologyKey: 'kubernetes.io/hostname',
  });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'coredns', namespace: NAMESPACE, labels: APP },
    spec: {
      replicas,
      selector: { matchLabels: APP },
      // With a pod on every node, an old one has to go first. A lone pod has to stay until the new one is ready.
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: replicas > 1 ? 1 : 0 } },
      template: {
        metadata: {
          labels: { ...APP, ...(onePerNode && ONE_PER_NODE) },
          // A rollout shows whether CoreDNS accepts a change. Its own reload fails in silence.
          annotations: { 'keelson.io/config-sha256': createHash('sha256').update(canonical(files)).digest('hex') },
        },
        spec: {
          serviceAccountName: 'coredns',
          priorityClassName: 'system-cluster-critical',
          dnsPolicy: 'Default',
          nodeSelector: { 'kubernetes.io/os': 'linux', ...nodeSelector },
          tolerations: [
            { key: 'CriticalAddonsOnly', operator: 'Exists' },
            { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
            ...tolerations,
          ],
          affinity: affinity ?? {
            podAntiAffinity: {
              ...(onePerNode && { requiredDuringSchedulingIgnoredDuringExecution: [apart(ONE_PER_NODE)] }),
              preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart(APP) }],
            },
          },
          securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
          containers: [container(cluster, kubernetes)],
          volumes: [
            {
              name: 'config-volume',
              configMap: { name: 'coredns', items: Object.keys(files).map((key) => ({ key, path: key })) },
            },
          ],
        },
      },
    },
  };
}

function service(cluster: ClusterSpec): JsonObject {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: 'kube-dns',
      namespace: NAMESPACE,
      labels: { ...APP, 'kubernetes.io/cluster-service': 'true', 'kubernetes.io/name': 'CoreDNS' },
      annotations: { 'prometheus.io/port': '9153', 'prometheus.io/scrape': 'true' },
    },
    spec: {
      clusterIP: cluster.dns.serviceAddress,
      selector: APP,
      ports: PORTS.map((port) => ({ ...port, targetPort: port.port })),
    },
  };
}

/** With the autoscaler on, this is how Keelson leaves the number to it. */
export function withReplicas(objects: JsonObject[], replicas: Json): JsonObject[] {
  return objects.map((one) => (one.kind === 'Deployment' ? merge(one, { spec: { replicas } }) : one));
}

/** For server-side apply, under kubeadm's names. `nodeCount` counts the nodes whose taints CoreDNS tolerates. */
export function corednsObjects(cluster: ClusterSpec, kubernetes: string, nodeCount: number): JsonObject[] {
  const { hosts } = cluster.dns;
  const files: JsonObject = { Corefile: corefile(cluster), ...(hosts && { hosts }) };
  return [
    ...permissions(),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'coredns', namespace: NAMESPACE }, data: files },
    deployment(cluster, kubernetes, nodeCount, files),
    service(cluster),
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'coredns', namespace: NAMESPACE },
      spec: { maxUnavailable: cluster.dns.maxUnavailable ?? 1, selector: { matchLabels: APP }, unhealthyPodEvictionPolicy: 'AlwaysAllow' },
    },
  ];
}
