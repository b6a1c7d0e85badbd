import semver from 'semver';
import type { JsonObject } from '../../json.ts';
import type { Problem } from '../../problem.ts';
import { at } from '../../settings.ts';
import type { Addon, Input } from '../addon.ts';
import { refOf } from '../objects.ts';
import {
  container,
  edited,
  environment,
  flags,
  listAt,
  moved,
  object,
  patched,
  pinnedName,
  pod,
  without,
  type Edit,
  type PinnedImage,
} from '../patch.ts';
import { runningVersion } from '../running.ts';
import { resourcesOf, type Announcements } from './metallb-resources.ts';
import { placed, type Placement } from './pods.ts';
import { installable } from './running.ts';
import { overlapping, spansOf } from './spans.ts';

interface Component extends Placement {
  image: PinnedImage;
}

export interface MetallbSettings {
  namespace: string;
  logLevel: string;
  metricsPort: number;
  loadBalancerClass?: string;
  controller: Component;
  /** Absent when something else announces the addresses, such as Calico. */
  speaker?: Component & { memberlistPort: number; ignoreExcludeLabel: boolean };
  announcements: Announcements;
}

const MAKERS_NAMESPACE = 'metallb-system';
const MAKERS_MEMBERLIST_PORT = 7946;

const DIGESTS: Record<string, string> = {
  '0.14.9': 'sha256:951065e85692aa106f1bb5d5a487d9306154923a794ab1d82122881cbaf588e4',
  '0.15.3': 'sha256:84b4e102f2b65f5d69085f5816c29362b74641873d8ac3de996e5f86a8219176',
  '0.16.1': 'sha256:bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b',
};

/** Before 0.16 the manifest holds a dummy CA, which the controller replaces with its own. */
const withoutDummyCa: Edit = (objects) =>
  objects.map((one) =>
    at(one, 'spec', 'conversion', 'webhook', 'clientConfig', 'caBundle') === undefined
      ? one
      : patched(one, { spec: { conversion: { webhook: { clientConfig: { caBundle: null } } } } }),
  );

/** Cluster-wide roles have the namespace in their names. */
function rolesNamedFor(namespace: string): Edit {
  return (objects) =>
    objects.map((one) => {
      const name = refOf(one).name.replace(`${MAKERS_NAMESPACE}:`, `${namespace}:`);
      return patched(one, { metadata: { name }, roleRef: one.kind === 'ClusterRoleBinding' ? { name } : undefined });
    });
}

function component(id: string, name: string, own: Component, { settings, version }: Input<MetallbSettings>): Edit {
  const { metricsPort, logLevel, loadBalancerClass } = settings;
  const isMetrics = (port: JsonObject): boolean => port.name === 'monitoring' || port.name === 'metricshttps';
  const annotations = {
    'prometheus.io/port': String(metricsPort),
    'prometheus.io/scheme': semver.gte(version, '0.16.0') ? 'https' : undefined,
  };
  return (objects) =>
    edited(
      objects,
      object(id, { spec: { template: { metadata: { annotations }, spec: placed(own) } } }),
      container(id, name, {
        image: pinnedName(own.image, `v${version}`),
        args: flags({ port: metricsPort, 'log-level': logLevel, 'lb-class': loadBalancerClass }),
        ports: (ports) => listAt(ports).map((one) => (isMetrics(one) ? { ...one, containerPort: metricsPort } : one)),
      }),
    );
}

function speaker(input: Input<MetallbSettings>): Edit[] {
  const own = input.settings.speaker;
  const id = 'DaemonSet/speaker';
  if (!own) {
    const role = `${MAKERS_NAMESPACE}:speaker`;
    return [without(id, 'ServiceAccount/speaker', `ClusterRole/${role}`, `ClusterRoleBinding/${role}`)];
  }
  const containerPort = own.memberlistPort;
  return [
    component(id, 'speaker', own, input),
    container(id, 'speaker', {
      // kubeadm gives control planes that label. Kubespray's MetalLB does not know it, and announces from them.
      args: flags({ 'ignore-exclude-lb': (own.ignoreExcludeLabel && semver.gte(input.version, '0.14.4')) || null }),
      env: environment({ METALLB_ML_BIND_PORT: containerPort === MAKERS_MEMBERLIST_PORT ? undefined : containerPort }),
      ports: ['memberlist-tcp', 'memberlist-udp'].map((name) => ({ name, containerPort })),
    }),
  ];
}

/** The webhook sees one pool at a time, and an old one is pruned only after the new ones are in. */
function takenAddresses({ settings, live }: Input<MetallbSettings>): Problem[] {
  return live
    .filter(({ kind }) => kind === 'IPAddressPool')
    .flatMap((found) => {
      const { name } = refOf(found);
      const taken = spansOf([at(found, 'spec', 'addresses')].flat().map(String));
      return settings.announcements.pools
        .filter((pool) => pool.name !== name && overlapping(spansOf(pool.addresses), taken))
        .map((pool): Problem => ({
          severity: 'error',
          message: `MetalLB's pool ${pool.name} has addresses that its pool ${name} has in the cluster.`,
          remedy: `Keep the name ${name}, or first take them out of that pool, which takes them from their Services.`,
        }));
    });
}

export const metallb: Addon<MetallbSettings> = {
  title: 'MetalLB',
  phase: 'addons',
  defaultVersion: '0.16.1',
  onRemoval: 'The addresses that MetalLB announces stop answering.',
  images: ({ settings, version }) =>
    [settings.controller, settings.speaker].flatMap((one) => (one ? pinnedName(one.image, `v${version}`) : [])),
  sources: ({ version }) => [
    {
      url: `{raw}/metallb/metallb/v${installable(version, 'metallb_version')}/config/manifests/metallb-native.yaml`,
      digest: DIGESTS[version],
    },
  ],
  reads: ({ settings: { namespace } }) => [
    { apiVersion: 'apps/v1', kind: 'Deployment', name: 'controller', namespace },
    { apiVersion: 'metallb.io/v1beta1', kind: 'IPAddressPool', namespace },
  ],
  running: runningVersion,
  check: takenAddresses,
  objects: (input, upstream) =>
    edited(
      upstream,
      withoutDummyCa,
      component('Deployment/controller', 'controller', input.settings.controller, input),
      pod('Deployment/controller', { priorityClassName: 'system-cluster-critical' }),
      ...speaker(input),
      rolesNamedFor(input.settings.namespace),
      moved(MAKERS_NAMESPACE, input.settings.namespace),
    ),
  resources: ({ settings }) => resourcesOf(settings.announcements, settings.namespace),
};
