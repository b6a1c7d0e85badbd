import type { JsonObject } from '../../json.ts';
import { AUTOSCALER, keepsOnePerNode, leastReplicas, SECONDARY } from '../../render/coredns.ts';
import type { Addon, Input } from '../addon.ts';
import { appended, container, edited, flags, imageName, object, pod, type Image } from '../patch.ts';
import { versionRunning } from './live.ts';

export interface AutoscalerSettings {
  image: Image;
  nodesPerReplica: number;
  coresPerReplica: number;
  preventSinglePointFailure: boolean;
  requests: { cpu: string; memory: string };
  nodeSelector: Record<string, string>;
  tolerations: JsonObject[];
  affinity: JsonObject;
}

const DEPLOYMENT = 'Deployment/kube-dns-autoscaler';

/** Not `--default-params`, which count only until the autoscaler has made this ConfigMap from them. */
function parameters({ settings, cluster, nodeCount }: Input<AutoscalerSettings>): JsonObject {
  const { coresPerReplica, nodesPerReplica, preventSinglePointFailure } = settings;
  const linear = {
    coresPerReplica,
    nodesPerReplica,
    min: leastReplicas(cluster, nodeCount),
    // A replica with no node left for it would be pending for good, and block every drain.
    ...(keepsOnePerNode(cluster, nodeCount) && { max: nodeCount }),
    preventSinglePointFailure,
  };
  const metadata = { name: AUTOSCALER, namespace: 'kube-system' };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { linear: JSON.stringify(linear) } };
}

function deployment(
  { settings, version }: Input<AutoscalerSettings>,
  upstream: JsonObject[],
  suffix: string,
): JsonObject[] {
  const name = `${AUTOSCALER}${suffix}`;
  const labels = { 'k8s-app': name };
  return edited(
    upstream.filter(({ kind }) => kind === 'Deployment'),
    container(DEPLOYMENT, 'autoscaler', {
      image: imageName(settings.image, `v${version}`),
      command: flags({ configmap: AUTOSCALER, target: `Deployment/coredns${suffix}`, 'default-params': null }),
      resources: { requests: settings.requests },
      readinessProbe: { httpGet: { path: '/healthz', port: 8080 } },
    }),
    pod(DEPLOYMENT, {
      serviceAccountName: AUTOSCALER,
      securityContext: { seccompProfile: { type: 'RuntimeDefault' } },
      nodeSelector: { 'kubernetes.io/os': 'linux', ...settings.nodeSelector },
      tolerations: appended([
        { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' },
        ...settings.tolerations,
      ]),
      affinity: Object.keys(settings.affinity).length > 0 ? settings.affinity : undefined,
    }),
    object(DEPLOYMENT, {
      metadata: { name, labels },
      // Kubernetes has dropped what the annotations asked for.
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels, annotations: null } } },
    }),
  );
}

/** Its objects get Kubespray's names, which people's dashboards and alerts know. */
export const dnsAutoscaler: Addon<AutoscalerSettings> = {
  title: 'cluster-proportional-autoscaler',
  phase: 'dns',
  defaultVersion: '1.10.3',
  images: ({ settings, version }) => [imageName(settings.image, `v${version}`)],
  // Its releases come with no manifest, so one of Kubernetes' serves them all.
  sources: () => [
    {
      url: '{raw}/kubernetes/kubernetes/f77451e4e879907a21acdc62346dc4af0b875561/cluster/addons/dns-horizontal-autoscaler/dns-horizontal-autoscaler.yaml',
      digest: 'sha256:4e8ae5cff3d67c13de8c3ac0ab68f2722bc8616c55cf7211f50083b5d852d456',
    },
  ],
  reads: () => [{ apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'kube-system', name: AUTOSCALER }],
  running: versionRunning,
  objects(input, upstream) {
    const role = { name: `system:${AUTOSCALER}` };
    const permissions = edited(
      upstream.filter(({ kind }) => kind !== 'Deployment'),
      object('ServiceAccount/kube-dns-autoscaler', { metadata: { name: AUTOSCALER } }),
      object('ClusterRole/system:kube-dns-autoscaler', { metadata: role }),
      object('ClusterRoleBinding/system:kube-dns-autoscaler', {
        metadata: role,
        roleRef: role,
        subjects: () => [{ kind: 'ServiceAccount', name: AUTOSCALER, namespace: 'kube-system' }],
      }),
    );
    const suffixes = input.cluster.dns.secondaryAddress === undefined ? [''] : ['', SECONDARY];
    return [...permissions, parameters(input), ...suffixes.flatMap((suffix) => deployment(input, upstream, suffix))];
  },
};
