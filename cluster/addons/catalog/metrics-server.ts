import semver from 'semver';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import type { Addon, Input, ObjectRef } from '../addon.ts';
import { appended, container, edited, flags, object, patched, pinnedName, pod, type PinnedImage } from '../patch.ts';
import { runningVersion } from '../running.ts';
import { ON_CONTROL_PLANES, selectorOf } from './workload.ts';

export interface MetricsServerSettings {
  image: PinnedImage;
  replicas: number;
  port: number;
  hostNetwork: boolean;
  insecureKubelets: boolean;
  addressTypes: string[];
  resolution: string;
  resources: JsonObject;
  tolerations: JsonObject[];
  affinity: JsonObject;
  nodeSelector: Record<string, string>;
}

/** The release's components.yaml is these files with a label. It has no checksum, whereas their digests are known. */
const FILES = {
  rbac: 'sha256:510be174d47ae7d05ae6908ccb7ca7111008f18b5d1a920ebc6de6582c23b854',
  service: 'sha256:1ce19a57f4769906255c3410a38a01fb0f803e21976ce160f506a90638cbb5c7',
  deployment: 'sha256:18970227f17d0c6cb8e7a4a1cdde847117703afd3b0777badf8a006cfea252c2',
  apiservice: 'sha256:03266df7891b56dfffebb855a031b524ed20c6736846417ccd491dd91c6c0ec3',
};
const SHARING_THOSE_FILES = ['0.8.1', '0.9.0'];

const LABELS = { 'k8s-app': 'metrics-server' };
const ID = 'Deployment/metrics-server';
const DEPLOYMENT: ObjectRef = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  name: 'metrics-server',
  namespace: 'kube-system',
};

function spreading(matchLabels: JsonObject): JsonObject {
  const podAffinityTerm = { labelSelector: { matchLabels }, topologyKey: 'kubernetes.io/hostname' };
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] } };
}

function checkKubernetes({ version, kubernetes }: Input<MetricsServerSettings>): Problem[] {
  if (semver.lt(version, '0.9.0') || semver.gte(kubernetes, '1.34.0')) return [];
  const message = `metrics-server ${version} supports Kubernetes from 1.34, and the cluster has ${kubernetes}.`;
  return [{ severity: 'warning', message, remedy: 'Set metrics_server_version: 0.8.1.' }];
}

export const metricsServer: Addon<MetricsServerSettings> = {
  title: 'metrics-server',
  phase: 'addons',
  defaultVersion: '0.8.1',
  onRemoval: 'Horizontal pod autoscalers that go by CPU or memory stop working without it.',
  images: ({ settings, version }) => [pinnedName(settings.image, `v${version}`)],
  sources: ({ version }) =>
    Object.entries(FILES).map(([file, digest]) => ({
      url: `{raw}/kubernetes-sigs/metrics-server/v${version}/manifests/base/${file}.yaml`,
      digest: SHARING_THOSE_FILES.includes(version) ? digest : undefined,
    })),
  reads: () => [DEPLOYMENT],
  running: runningVersion,
  check: checkKubernetes,
  objects: ({ settings, version, live }, upstream) => {
    const selector = selectorOf(live, DEPLOYMENT, LABELS);
    return edited(
      upstream.map((one) => patched(one, { metadata: { labels: LABELS } })),
      object('Service/metrics-server', { spec: { selector } }),
      object(ID, {
        spec: {
          replicas: settings.replicas,
          selector: { matchLabels: selector },
          // A new pod cannot start beside an old one that holds the host's port.
          strategy: settings.hostNetwork ? { rollingUpdate: { maxUnavailable: 1 } } : undefined,
          template: { metadata: { labels: { ...LABELS, ...selector } } },
        },
      }),
      pod(ID, {
        hostNetwork: settings.hostNetwork || undefined,
        nodeSelector: settings.nodeSelector,
        tolerations: appended([ON_CONTROL_PLANES, ...settings.tolerations]),
        affinity: { ...spreading(selector), ...settings.affinity },
      }),
      container(ID, 'metrics-server', {
        image: pinnedName(settings.image, `v${version}`),
        args: flags({
          'secure-port': settings.port,
          'kubelet-preferred-address-types': settings.addressTypes.join(',') || null,
          'kubelet-insecure-tls': settings.insecureKubelets || null,
          'metric-resolution': settings.resolution,
        }),
        ports: [{ name: 'https', containerPort: settings.port }],
        resources: settings.resources,
      }),
    );
  },
};
