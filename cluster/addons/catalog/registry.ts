/** Its makers publish an image and no manifest. The objects have Kubespray's names, so a volume claim carries over. */
import { isObject, type JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { toYaml } from '../../yaml.ts';
import type { Addon, Input, ObjectRef } from '../addon.ts';
import { find } from '../objects.ts';
import { environment, namespace, patched, pinnedName, type PatchObject, type PinnedImage } from '../patch.ts';
import { configurationMark, SALT_SOURCE } from './workload.ts';

export interface RegistrySettings {
  namespace: string;
  image: PinnedImage;
  port: number;
  replicas: number;
  config: JsonObject;
  htpasswd?: string;
  tlsSecret?: string;
  claim?: { storageClass: string; accessMode: string; size: string };
  service: { type: string; clusterIP?: string; loadBalancerIP?: string; nodePort?: number; annotations: JsonObject };
  ingress?: { host: string; tlsSecret?: string; annotations: JsonObject };
}

const LABELS = { 'k8s-app': 'registry' };
const [DATA, CONFIG, TLS] = ['/var/lib/registry', '/etc/docker/registry', '/etc/ssl/docker'];

/** Any other key of `storage` names a driver, and the registry does not start with two. */
const KEEPS_IMAGES_IN_VOLUME = ['filesystem', 'cache', 'delete', 'maintenance', 'redirect', 'tag'];

function usesVolume({ config: { storage } }: RegistrySettings): boolean {
  const keys = typeof storage === 'string' ? [storage] : Object.keys(isObject(storage) ? storage : {});
  return keys.every((key) => KEEPS_IMAGES_IN_VOLUME.includes(key));
}

function podSpec({ settings, version }: Input<RegistrySettings>): PatchObject {
  const { port, htpasswd, tlsSecret, claim } = settings;
  const probe = { httpGet: { path: '/', port, scheme: tlsSecret ? 'HTTPS' : 'HTTP' } };
  return {
    serviceAccountName: 'registry',
    automountServiceAccountToken: false,
    // The Service would show up as REGISTRY_PORT and the like, which the registry takes for its own settings.
    enableServiceLinks: false,
    priorityClassName: 'system-cluster-critical',
    securityContext: { runAsUser: 1000, runAsNonRoot: true, fsGroup: 1000, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [
      {
        name: 'registry',
        image: pinnedName(settings.image, version),
        imagePullPolicy: 'IfNotPresent',
        command: ['/bin/registry', 'serve', `${CONFIG}/config.yml`],
        env: environment({
          OTEL_TRACES_EXPORTER: 'none',
          REGISTRY_HTTP_ADDR: `:${port}`,
          REGISTRY_STORAGE_FILESYSTEM_ROOTDIRECTORY: usesVolume(settings) ? DATA : undefined,
          ...(htpasswd && {
            REGISTRY_AUTH: 'htpasswd',
            REGISTRY_AUTH_HTPASSWD_REALM: 'Registry Realm',
            REGISTRY_AUTH_HTPASSWD_PATH: `${CONFIG}/htpasswd`,
          }),
          ...(tlsSecret && {
            REGISTRY_HTTP_TLS_CERTIFICATE: `${TLS}/tls.crt`,
            REGISTRY_HTTP_TLS_KEY: `${TLS}/tls.key`,
          }),
        }),
        ports: [{ name: 'registry', containerPort: port, protocol: 'TCP' }],
        livenessProbe: probe,
        readinessProbe: probe,
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        volumeMounts: [
          { name: 'data', mountPath: DATA },
          { name: 'config', mountPath: CONFIG, readOnly: true },
          ...(tlsSecret ? [{ name: 'tls', mountPath: TLS, readOnly: true }] : []),
        ],
      },
    ],
    volumes: [
      { name: 'data', ...(claim ? { persistentVolumeClaim: { claimName: 'registry-pvc' } } : { emptyDir: {} }) },
      { name: 'config', secret: { secretName: 'registry-secret' } },
      ...(tlsSecret ? [{ name: 'tls', secret: { secretName: tlsSecret } }] : []),
    ],
  };
}

function ingressSpec({ host, tlsSecret }: NonNullable<RegistrySettings['ingress']>, port: number): PatchObject {
  const backend = { service: { name: 'registry', port: { number: port } } };
  return {
    tls: tlsSecret === undefined ? undefined : [{ hosts: [host], secretName: tlsSecret }],
    rules: [{ host, http: { paths: [{ path: '/', pathType: 'Prefix', backend }] } }],
  };
}

function objectsOf(input: Input<RegistrySettings>): JsonObject[] {
  const { namespace: home, port, replicas, config, htpasswd, claim, ingress } = input.settings;
  const { annotations, nodePort, ...service } = input.settings.service;
  const make = (apiVersion: string, kind: string, name: string, rest: PatchObject = {}): JsonObject =>
    patched({ apiVersion, kind, metadata: { name, namespace: home, labels: LABELS } }, rest);
  return [
    ...namespace(home),
    make('v1', 'ServiceAccount', 'registry'),
    // A configuration may hold the keys to a bucket.
    make('v1', 'Secret', 'registry-secret', { stringData: { 'config.yml': toYaml(config), htpasswd } }),
    claim &&
      make('v1', 'PersistentVolumeClaim', 'registry-pvc', {
        spec: {
          accessModes: [claim.accessMode],
          storageClassName: claim.storageClass,
          resources: { requests: { storage: claim.size } },
        },
      }),
    make('v1', 'Service', 'registry', {
      metadata: { annotations },
      spec: { ...service, selector: LABELS, ports: [{ name: 'registry', port, protocol: 'TCP', nodePort }] },
    }),
    make('apps/v1', 'Deployment', 'registry', {
      spec: {
        replicas,
        selector: { matchLabels: LABELS },
        // The old pod goes first, since a new one on another node would wait for its volume for ever.
        strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
        template: {
          metadata: { labels: LABELS, annotations: configurationMark(input.live, config) },
          spec: podSpec(input),
        },
      },
    }),
    ingress &&
      make('networking.k8s.io/v1', 'Ingress', 'registry', {
        metadata: { annotations: ingress.annotations },
        spec: ingressSpec(ingress, port),
      }),
  ].filter(isObject);
}

function kubespraysReplicaSet({ namespace }: RegistrySettings): ObjectRef {
  return { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'registry', namespace };
}

function check({ settings, live }: Input<RegistrySettings>): Problem[] {
  const problems: Problem[] = [];
  if (find(live, kubespraysReplicaSet(settings))) {
    problems.push({
      severity: 'error',
      message: `A registry that Keelson did not install runs as ReplicaSet ${settings.namespace}/registry.`,
      remedy: 'Delete that ReplicaSet. Its images stay only if they are on a volume claim or in a bucket.',
    });
  }
  if (!settings.claim && usesVolume(settings)) {
    const message = 'The registry has no volume, and loses its images whenever its pod is replaced.';
    problems.push({ severity: 'warning', message, remedy: 'Set registry_storage_class.' });
  }
  return problems;
}

export const registry: Addon<RegistrySettings> = {
  title: 'The registry',
  phase: 'addons',
  defaultVersion: '3.1.1',
  onRemoval: 'Its images stay only if they are on a volume claim or in a bucket.',
  images: ({ settings, version }) => [pinnedName(settings.image, version)],
  reads: ({ settings }) => [kubespraysReplicaSet(settings), SALT_SOURCE],
  check,
  objects: objectsOf,
};
