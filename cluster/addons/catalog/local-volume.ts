/** Its makers' manifest is an example for one class. The objects have Kubespray's names, so none is made twice. */
import type { JsonObject } from '../../json.ts';
import { toYaml } from '../../yaml.ts';
import type { Addon, Input, ObjectRef } from '../addon.ts';
import { appended, environment, namespace, patched, pinnedName, type PatchObject, type PinnedImage } from '../patch.ts';
import { runningVersion } from '../running.ts';
import { configurationMark, SALT_SOURCE, selectorOf } from './workload.ts';

export interface LocalVolumeClass {
  name: string;
  hostDir: string;
  mountDir: string;
  reclaimPolicy?: string;
  /** The rest of its entry in the provisioner's `storageClassMap`. */
  options: JsonObject;
}

export interface LocalVolumeSettings {
  namespace: string;
  image: PinnedImage;
  classes: LocalVolumeClass[];
  directoryMode: string;
  nodeLabels: string[];
  useNodeNameOnly: boolean;
  tolerations: JsonObject[];
  logLevel: number;
}

const NAME = 'local-volume-provisioner';
const ROLE = `${NAME}-node-clusterrole`;
const LABELS = { 'k8s-app': NAME };
const RBAC = 'rbac.authorization.k8s.io';

const RULES = [
  { apiGroups: [''], resources: ['nodes'], verbs: ['get'] },
  { apiGroups: [''], resources: ['persistentvolumes'], verbs: ['get', 'list', 'watch', 'create', 'delete'] },
  { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['get', 'list', 'watch'] },
  { apiGroups: ['', 'events.k8s.io'], resources: ['events'], verbs: ['watch', 'create', 'update', 'patch'] },
];

function daemonSetOf({ namespace }: LocalVolumeSettings): ObjectRef {
  return { apiVersion: 'apps/v1', kind: 'DaemonSet', name: NAME, namespace };
}

function configurationOf({ classes, nodeLabels, useNodeNameOnly }: LocalVolumeSettings): JsonObject {
  const entries = classes.map(
    ({ name, hostDir, mountDir, options }) => [name, { hostDir, mountDir, ...options }] as const,
  );
  return {
    storageClassMap: toYaml(Object.fromEntries(entries)),
    ...(nodeLabels.length > 0 && { nodeLabelsForPV: nodeLabels.map((one) => `- ${JSON.stringify(one)}\n`).join('') }),
    ...(useNodeNameOnly && { useNodeNameOnly: 'true' }),
  };
}

function podSpec({ settings, version }: Input<LocalVolumeSettings>): PatchObject {
  const { classes } = settings;
  const common = {
    image: pinnedName(settings.image, `v${version}`),
    imagePullPolicy: 'IfNotPresent',
    securityContext: { privileged: true },
  };
  // A class's name may be longer than a volume's, and have dots.
  const disks = classes.map(({ mountDir }, index) => ({
    name: `disks-${index}`,
    mountPath: mountDir,
    mountPropagation: 'HostToContainer',
  }));
  return {
    serviceAccountName: NAME,
    priorityClassName: 'system-node-critical',
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    tolerations: appended(settings.tolerations),
    // The kubelet makes a missing folder readable by all.
    initContainers: [
      {
        name: 'folders',
        ...common,
        command: ['chmod', settings.directoryMode, ...classes.map(({ mountDir }) => mountDir)],
        volumeMounts: disks,
      },
    ],
    containers: [
      {
        name: 'provisioner',
        ...common,
        args: [`-v=${settings.logLevel}`],
        env: environment({
          MY_NODE_NAME: { fieldRef: { fieldPath: 'spec.nodeName' } },
          MY_NAMESPACE: { fieldRef: { fieldPath: 'metadata.namespace' } },
        }),
        volumeMounts: [
          { name: NAME, mountPath: '/etc/provisioner/config', readOnly: true },
          { name: 'provisioner-dev', mountPath: '/dev' },
          ...disks,
        ],
      },
    ],
    volumes: [
      { name: NAME, configMap: { name: NAME } },
      { name: 'provisioner-dev', hostPath: { path: '/dev' } },
      ...classes.map(({ hostDir }, index) => ({
        name: `disks-${index}`,
        hostPath: { path: hostDir, type: 'DirectoryOrCreate' },
      })),
    ],
  };
}

function objectsOf(input: Input<LocalVolumeSettings>): JsonObject[] {
  const { settings, live } = input;
  const metadata = { name: NAME, namespace: settings.namespace, labels: LABELS };
  const [data, selector] = [configurationOf(settings), selectorOf(live, daemonSetOf(settings), LABELS)];
  const objects: PatchObject[] = [
    ...namespace(settings.namespace),
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: ROLE }, rules: RULES },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: `${NAME}-system-node` },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: ROLE },
      subjects: [{ kind: 'ServiceAccount', name: NAME, namespace: settings.namespace }],
    },
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
    ...settings.classes.map(({ name, reclaimPolicy }) => ({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name },
      provisioner: 'kubernetes.io/no-provisioner',
      volumeBindingMode: 'WaitForFirstConsumer',
      reclaimPolicy,
    })),
    {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata,
      spec: {
        selector: { matchLabels: selector },
        template: { metadata: { labels: selector, annotations: configurationMark(live, data) }, spec: podSpec(input) },
      },
    },
  ];
  return objects.map((one) => patched({}, one));
}

export const localVolume: Addon<LocalVolumeSettings> = {
  title: NAME,
  phase: 'addons',
  defaultVersion: '2.9.0',
  onRemoval: 'Its volumes stay, and nothing cleans a disk that is released.',
  images: ({ settings, version }) => [pinnedName(settings.image, `v${version}`)],
  reads: ({ settings }) => [daemonSetOf(settings), SALT_SOURCE],
  running: runningVersion,
  objects: objectsOf,
};
