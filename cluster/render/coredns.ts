import { createHash } from 'node:crypto';
import { canonical, merge, type JsonObject } from '../json.ts';
import { corednsTag } from '../releases.ts';
import { withoutNulls } from '../settings.ts';
import type { ClusterSpec } from '../spec.ts';
import { COREDNS_CONFIG_DIR, corefile } from './corefile.ts';

const NAMESPACE = 'kube-system';
const RBAC = 'rbac.authorization.k8s.io';

/** The autoscaler, and the ConfigMap that it scales by. */
export const AUTOSCALER = 'dns-autoscaler';

/** Ends every name of the second CoreDNS, as in Kubespray. */
export const SECONDARY = '-secondary';

/** One CoreDNS, with nothing that it shares with another. */
export interface Instance {
  suffix: string;
  address: string;
  /** The name of a Service that holds the address already, if that is not Keelson's own. */
  service?: string;
}

function appOf({ suffix }: Instance): JsonObject {
  return { 'k8s-app': `kube-dns${suffix}` };
}

const PORTS = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: 9153, protocol: 'TCP' },
];

function permissions(name: string): JsonObject[] {
  const role = `system:${name}`;
  const verbs = ['list', 'watch'];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name, namespace: NAMESPACE } },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRole',
      metadata: { name: role },
      rules: [
        { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs },
        { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs },
      ],
    },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: role },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name, namespace: NAMESPACE }],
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

/** A selector may leave fewer nodes than replicas, and a replica that is pending for good would block every drain. */
export function keepsOnePerNode(cluster: ClusterSpec, nodeCount: number): boolean {
  const { nodeSelector, affinity } = cluster.dns;
  const everywhere = Object.keys(nodeSelector).every((label) => label === 'kubernetes.io/os');
  return !affinity && everywhere && leastReplicas(cluster, nodeCount) > 1;
}

function deployment(
  cluster: ClusterSpec,
  kubernetes: string,
  nodeCount: number,
  instance: Instance,
  files: JsonObject,
): JsonObject {
  const { nodeSelector, tolerations, affinity } = cluster.dns;
  const [name, app] = [`coredns${instance.suffix}`, appOf(instance)];
  const [replicas, onePerNode] = [leastReplicas(cluster, nodeCount), keepsOnePerNode(cluster, nodeCount)];
  // Only pods with this label keep each other off a node. Anti-affinity binds both ways, so with the app's own label an
  // old pod would keep its successor off the last node of a cluster that has shrunk.
  const alone = { 'keelson.io/one-per-node': name };
  const apart = (matchLabels: JsonObject): JsonObject => ({
    labelSelector: { matchLabels },
    topologyKey: 'kubernetes.io/hostname',
  });
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace: NAMESPACE, labels: app },
    spec: {
      replicas,
      selector: { matchLabels: app },
      // With a pod on every node, an old one has to go first. A lone pod has to stay until the new one is ready.
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: replicas > 1 ? 1 : 0 } },
      template: {
        metadata: {
          labels: { ...app, ...(onePerNode && alone) },
          // A rollout shows whether CoreDNS accepts a change. Its own reload fails in silence.
          annotations: { 'keelson.io/config-sha256': createHash('sha256').update(canonical(files)).digest('hex') },
        },
        spec: {
          serviceAccountName: name,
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
              ...(onePerNode && { requiredDuringSchedulingIgnoredDuringExecution: [apart(alone)] }),
              preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart(app) }],
            },
          },
          securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
          containers: [container(cluster, kubernetes)],
          volumes: [
            {
              name: 'config-volume',
              configMap: { name, items: Object.keys(files).map((key) => ({ key, path: key })) },
            },
          ],
        },
      },
    },
  };
}

function service(instance: Instance): JsonObject {
  const app = appOf(instance);
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      name: instance.service ?? `kube-dns${instance.suffix}`,
      namespace: NAMESPACE,
      labels: { ...app, 'kubernetes.io/cluster-service': 'true', 'kubernetes.io/name': 'CoreDNS' },
      annotations: { 'prometheus.io/port': '9153', 'prometheus.io/scrape': 'true' },
    },
    spec: {
      clusterIP: instance.address,
      selector: app,
      ports: PORTS.map((port) => ({ ...port, targetPort: port.port })),
    },
  };
}

/** Without a number, it is left to the autoscaler. */
export function withReplicas(objects: JsonObject[], replicas: number | null): JsonObject[] {
  return objects.map((one) => (one.kind === 'Deployment' ? withoutNulls(merge(one, { spec: { replicas } })) : one));
}

/** For server-side apply, under kubeadm's names. `nodeCount` counts the nodes whose taints CoreDNS tolerates. */
export function corednsObjects(
  cluster: ClusterSpec,
  kubernetes: string,
  nodeCount: number,
  instance: Instance = { suffix: '', address: cluster.dns.serviceAddress },
): JsonObject[] {
  const { hosts } = cluster.dns;
  const [name, app] = [`coredns${instance.suffix}`, appOf(instance)];
  const files: JsonObject = { Corefile: corefile(cluster), ...(hosts && { hosts }) };
  return [
    ...permissions(name),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: NAMESPACE }, data: files },
    deployment(cluster, kubernetes, nodeCount, instance, files),
    service(instance),
    {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name, namespace: NAMESPACE },
      spec: {
        maxUnavailable: cluster.dns.maxUnavailable ?? 1,
        selector: { matchLabels: app },
        unhealthyPodEvictionPolicy: 'AlwaysAllow',
      },
    },
  ];
}
